#include "sharp/tree_manager.h"

#include <fmt/core.h>

#include <set>

namespace weft::sharp {

using topologies::distances_to;

std::variant<Tree, Refusal> TreeManager::place(std::span<const NodeId> ranks) {
  for (const NodeId rank : ranks) {
    const NodeId anchor = graph_.anchor(rank);
    if (graph_.is_host(anchor)) return Refusal{"the fabric has no switch"};
    if (!has_room(anchor)) {
      return Refusal{
          fmt::format("{} has no free group (sharp.groups is {})", graph_.name(anchor), groups_)};
    }
  }
  for (const NodeId root : roots_by_merit(ranks)) {
    if (auto tree = grow(root, ranks)) {
      for (const auto& [node, children] : tree->children) ++used_[number(node)];
      return std::move(*tree);
    }
  }
  return Refusal{fmt::format(
      "no switches with a free group (sharp.groups is {}) join the ranks over links that are up",
      groups_)};
}

std::vector<NodeId> TreeManager::roots_by_merit(std::span<const NodeId> ranks) const {
  std::set<NodeId> anchors;
  for (const NodeId rank : ranks) anchors.insert(graph_.anchor(rank));
  std::vector<int> depths(graph_.size());
  for (const NodeId anchor : anchors) {
    std::ranges::transform(depths, distances_to(graph_, anchor, Time{}), depths.begin(),
                           [](int a, int b) { return std::max(a, b); });
  }
  std::vector<NodeId> roots;
  for (std::size_t index = graph_.hosts(); index < graph_.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    if (depths[index] != topologies::kUnreachable && has_room(node)) roots.push_back(node);
  }
  std::ranges::sort(roots, {}, [&](NodeId node) {
    return std::tuple{depths[number(node)], used_[number(node)], node};
  });
  return roots;
}

std::optional<Tree> TreeManager::grow(NodeId root, std::span<const NodeId> ranks) const {
  const auto distances = distances_to(graph_, root, Time{});
  Tree tree{.root = root};
  for (const NodeId rank : ranks) {
    // Climb from the rank until the path meets the tree.
    for (NodeId node = rank; node != root;) {
      const auto parent = node == rank ? graph_.anchor(rank) : parent_of(node, distances, tree);
      if (!parent) return std::nullopt;
      std::vector<NodeId>& siblings = tree.children[*parent];
      siblings.push_back(node);
      if (siblings.size() > 1) break;
      node = *parent;
    }
  }
  return tree;
}

std::optional<NodeId> TreeManager::parent_of(NodeId node, std::span<const int> distances,
                                             const Tree& tree) const {
  const auto merit = [&](NodeId parent) {
    return std::tuple{!tree.children.contains(parent), used_[number(parent)], parent};
  };
  std::optional<NodeId> best;
  for (const LinkPlan& link : graph_.links(node)) {
    if (distances[number(link.peer)] < distances[number(node)] && has_room(link.peer) &&
        topologies::state_at(link, Time{}).up && (!best || merit(link.peer) < merit(*best))) {
      best = link.peer;
    }
  }
  return best;
}

}  // namespace weft::sharp
