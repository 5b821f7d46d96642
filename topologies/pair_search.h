/// The nearest paths between two nodes, without a search of the whole fabric.
#pragma once

#include "topologies/nearest_first.h"
#include "topologies/paths.h"

namespace weft::topologies {

/// Searches from both ends until they meet. The search from the destination goes on where it
/// stopped, for as long as the destination stays the same.
class PairSearch {
 public:
  /// Keeps `graph` by reference. `payload` is that of a full packet.
  PairSearch(const Graph& graph, Bytes payload) : graph_(graph), payload_(payload) {}

  /// The `Reach::rate` with every link up. Nothing if there is no way.
  std::optional<Rate> rate_between(NodeId node, NodeId destination);
  /// The nodes on the nearest paths, each behind its distance to `destination`, the nearest first.
  /// Empty if there is no way. `time` is as in `Search`.
  std::vector<std::pair<std::int64_t, NodeId>> nodes_between(NodeId node, NodeId destination,
                                                             std::optional<Time> time);

 private:
  struct Front {
    struct Mark {
      Reach reach;
      bool is_settled = false;
    };

    std::optional<NodeId> root;
    std::vector<Mark> marks;
    std::vector<NodeId> touched;
    NearestFirst queue;
    /// Links followed for the present question.
    std::size_t work = 0;
    /// Its ends of the links at which the nearest paths so far pass to the other front.
    std::vector<NodeId> meetings;
  };

  void search(NodeId node, NodeId destination, std::optional<Time> time);
  void restart(Front& front, NodeId root) const;
  /// Settles the nearest node of `front`, and notes where that meets `other`.
  void advance(Front& front, Front& other);
  /// Nothing for a link that is not routed over.
  [[nodiscard]] std::optional<std::int64_t> length(NodeId node, const LinkPlan& link) const;
  /// The nodes on the ways from its meetings back to its root.
  [[nodiscard]] std::vector<NodeId> trace_back(const Front& front) const;
  /// The rate of all cables, if no path between two scale-up domains can have another.
  std::optional<Rate> even_rate_between(NodeId node, NodeId destination);

  const Graph& graph_;
  Bytes payload_;
  std::optional<Time> time_;
  Front from_destination_;
  Front from_node_;
  Reach best_;

  /// By node, one name for all that it reaches without a cable. Empty until the first question.
  std::vector<NodeId> domains_;
  std::optional<Rate> even_rate_;
};

}  // namespace weft::topologies
