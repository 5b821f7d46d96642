/// Nodes by distance. A fabric has few different distances, so a list for each beats a heap.
#pragma once

#include <algorithm>
#include <vector>

#include "core/ids.h"

namespace weft::topologies {

class NearestFirst {
 public:
  [[nodiscard]] bool empty() const { return lists_.empty(); }
  [[nodiscard]] std::int64_t nearest() const { return lists_.back().distance; }

  void push(std::int64_t distance, NodeId node) {
    auto list = std::ranges::lower_bound(lists_, distance, std::greater{}, &List::distance);
    if (list == lists_.end() || list->distance != distance) list = lists_.insert(list, {distance});
    list->nodes.push_back(node);
  }
  std::pair<std::int64_t, NodeId> pop() {
    List& list = lists_.back();
    const std::pair first{list.distance, list.nodes[list.taken++]};
    if (list.taken == list.nodes.size()) lists_.pop_back();
    return first;
  }

 private:
  struct List {
    std::int64_t distance = 0;
    std::vector<NodeId> nodes;
    std::size_t taken = 0;
  };

  /// The farthest first.
  std::vector<List> lists_;
};

}  // namespace weft::topologies
