/// When each of many nodes has its next event, so that idle nodes cost a window next to nothing.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/units.h"

namespace weft::runtime {

class Agenda {
 public:
  explicit Agenda(std::size_t nodes)
      : nodes_(nodes, kNever), blocks_(divide_up(nodes, kBlock), kNever), due_(nodes + 1) {}

  [[nodiscard]] Time earliest() const { return earliest_; }

  void bring_forward(std::uint32_t node, Time at) {
    nodes_[node].lower_to(at);
    blocks_[node / kBlock].lower_to(at);
    earliest_.lower_to(at);
  }

  /// Lists the nodes with an event before `end`, in order, and forgets their events.
  std::span<const std::uint32_t> take_due(Time end) {
    std::size_t count = 0;
    earliest_ = kNever;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      if (blocks_[block] < end) {
        Time first = kNever;
        const std::size_t last = std::min(nodes_.size(), (block + 1) * kBlock);
        for (std::size_t node = block * kBlock; node < last; ++node) {
          const bool is_due = nodes_[node] < end;
          due_[count] = static_cast<std::uint32_t>(node);
          count += is_due ? 1 : 0;
          nodes_[node] = Time{nodes_[node].count() | (kNever.count() * (is_due ? 1 : 0))};
          first.lower_to(nodes_[node]);
        }
        blocks_[block] = first;
      }
      earliest_.lower_to(blocks_[block]);
    }
    return {due_.data(), count};
  }

 private:
  static constexpr std::size_t kBlock = 32;

  std::vector<Time> nodes_;
  /// The earliest of each `kBlock` nodes.
  std::vector<Time> blocks_;
  Time earliest_ = kNever;
  std::vector<std::uint32_t> due_;
};

}  // namespace weft::runtime
