/// Every node's distance to a target that moves.
#pragma once

#include "topologies/nearest_first.h"
#include "topologies/paths.h"

namespace weft::topologies {

/// When the target moves to a neighbouring leaf or server, few distances change. This revisits only
/// those (Ramalingam and Reps, 1996), so the routes of a fabric cost about as much as its links,
/// where a search for each target would cost their square.
class Distances {
 public:
  /// A link that is routed over.
  struct Edge {
    NodeId peer{};
    std::uint32_t length = 0;
    PortId port{};
    std::uint8_t precedence = 0;
    bool has_credits = false;
  };

  /// Over the links that are routed over at `time`, with the lengths that they have on the way to
  /// `destination` and to others of its kind. There is no target yet.
  Distances(const Graph& graph, Time time, NodeId destination);

  /// Returns, perhaps more than once, each node that now offers its neighbours another distance,
  /// and each other that has another itself.
  std::span<const NodeId> move_target(NodeId target);

  [[nodiscard]] std::int64_t of(NodeId node) const { return nodes_[number(node)].distance; }
  /// Whether `node` takes frames for the target from its neighbours.
  [[nodiscard]] bool leads_on(NodeId node) const {
    return nodes_[number(node)].relays || node == target_;
  }
  /// In order of port.
  [[nodiscard]] std::span<const Edge> edges(NodeId node) const {
    return {edges_.data() + starts_[number(node)], edges_.data() + starts_[number(node) + 1]};
  }

 private:
  struct Mark {
    std::int64_t distance = kUnreachable;
    /// The least that its neighbours offer. Where that differs, the node is in the queue.
    std::int64_t offered = kUnreachable;
    bool relays = false;
  };

  void offer(NodeId node, std::int64_t distance);
  /// After an offer that it had taken is gone.
  void ask_neighbours(NodeId node);
  void spread_from(NodeId node);
  void withdraw(NodeId node, std::int64_t old_distance);

  std::vector<Mark> nodes_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> starts_{0};
  std::optional<NodeId> target_;
  NearestFirst queue_;
  std::vector<NodeId> changed_;
};

}  // namespace weft::topologies
