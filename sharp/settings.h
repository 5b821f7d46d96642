/// The settings of in-network reduction, and how a tensor is cut into chunks.
#pragma once

#include <algorithm>

#include "core/setting.h"
#include "core/units.h"

namespace weft::sharp {

struct SharpSettings {
  std::int64_t slots = 256;
  Bytes chunk{4096};
  Rate alu_rate = gbps(51'200);
  std::int64_t groups = 128;

  static void declare(auto& self, auto& visit) {
    visit("slots", self.slots,
          "Chunks that a tree holds in each direction: a rank's credits. To fill the links, slots "
          "times chunk must cover the round trip to the root.",
          Limits{1, 1 << 20});
    visit("chunk", self.chunk, "What the engine reduces at a time. A multiple of 8 bytes.",
          Limits{Bytes{8}, mebibytes(1)});
    visit("alu_rate", self.alu_rate,
          "The operands that one switch's engine takes in, over all of its trees.",
          Limits{mbps(1), kUnlimited});
    visit("groups", self.groups,
          "Trees that a switch holds. Each in-network all-reduce keeps one for the whole run, and "
          "one that gets none falls back to the ring.",
          Limits{0, 1 << 20});
  }
};

struct Chunks {
  Bytes total;
  Bytes chunk;

  [[nodiscard]] std::int64_t count() const { return divide_up(total.count(), chunk.count()); }
  [[nodiscard]] Bytes offset(std::int64_t index) const { return chunk * index; }
  [[nodiscard]] Bytes size(std::int64_t index) const {
    return std::min(chunk, total - offset(index));
  }
};

}  // namespace weft::sharp
