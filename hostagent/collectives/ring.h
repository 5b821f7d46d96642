/// The ring all-reduce: a reduce-scatter and an all-gather, pipelined slice by slice.
///
/// Each channel is a ring of its own over a part of the tensor, cut into a segment for each rank.
/// Segment s leaves the rank at position s, gains an operand at each of the next n - 1, and then
/// goes round again as the result. A slice is written straight into the neighbour's output.
#pragma once

#include "hostagent/collectives/stage.h"
#include "hostagent/settings.h"
#include "sharp/reduction.h"

namespace weft::hostagent {

struct RingLayout {
  sharp::Reduction reduction;
  Bytes size;
  std::int64_t ranks = 0;
  std::int64_t channels = 0;
  Bytes slice;

  /// `in_flight` is about what the links between two neighbours hold. The channels are shared
  /// among `orders` orders of the ranks.
  static RingLayout choose(sharp::Reduction reduction, Bytes size, std::int64_t ranks,
                           Bytes in_flight, const CollectiveSettings& settings,
                           const roce::NicSettings& nic, std::int64_t orders = 1);

  /// Empty for some segments of a small tensor.
  [[nodiscard]] Share segment(std::int64_t channel, std::int64_t index) const {
    return share_of(size, Bytes{8}, ranks * channels, index * channels + channel);
  }

  /// Segment `index` of every channel, which lie side by side.
  [[nodiscard]] Share segments(std::int64_t index) const {
    const Bytes start = segment(0, index).offset;
    return {start, segment(channels - 1, index).end() - start};
  }

  WEFT_FIELDS(reduction, size, ranks, channels, slice)
};

/// Its connections are one to the next rank for each channel, then one from the previous for each.
/// A ring of one has none. The channels take the `positions` in turn.
std::unique_ptr<Stage> make_ring_stage(const RingLayout& layout,
                                       std::span<const std::int64_t> positions,
                                       const StageContext& context);

struct RingRank {
  RingLayout layout;
  Rank rank{};
  std::vector<std::int64_t> positions;

  [[nodiscard]] std::unique_ptr<Task> make(const TaskContext& context) const;

  WEFT_FIELDS(layout, rank, positions)
};

}  // namespace weft::hostagent
