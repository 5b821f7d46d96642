#include "topologies/distances.h"

namespace weft::topologies {

Distances::Distances(const Graph& graph, Time time, NodeId destination) : nodes_(graph.size()) {
  for (std::size_t index = 0; index < graph.size(); ++index) {
    const NodeId node = node_id(index);
    nodes_[index].relays = relays(graph, node);
    const auto& links = graph.links(node);
    for (std::size_t port = 0; port < links.size(); ++port) {
      const LinkPlan& link = links[port];
      if (!is_routed_over(graph, node, link, time)) continue;
      edges_.push_back({link.peer,
                        static_cast<std::uint32_t>(length_of(graph, node, link, destination)),
                        static_cast<PortId>(port), link.precedence, link.has_credits()});
    }
    starts_.push_back(static_cast<std::uint32_t>(edges_.size()));
  }
}

void Distances::offer(NodeId node, std::int64_t distance) {
  Mark& mark = nodes_[number(node)];
  mark.offered = distance;
  if (distance != mark.distance) queue_.push(std::min(distance, mark.distance), node);
}

void Distances::ask_neighbours(NodeId node) {
  std::int64_t least = kUnreachable;
  for (const Edge& edge : edges(node)) {
    if (leads_on(edge.peer) && of(edge.peer) != kUnreachable) {
      least = std::min(least, of(edge.peer) + edge.length);
    }
  }
  if (least != nodes_[number(node)].offered) offer(node, least);
}

void Distances::spread_from(NodeId node) {
  for (const Edge& edge : edges(node)) {
    const std::int64_t further = of(node) + edge.length;
    if (further < nodes_[number(edge.peer)].offered) offer(edge.peer, further);
  }
}

void Distances::withdraw(NodeId node, std::int64_t old_distance) {
  for (const Edge& edge : edges(node)) {
    if (nodes_[number(edge.peer)].offered == old_distance + edge.length) ask_neighbours(edge.peer);
  }
}

std::span<const NodeId> Distances::move_target(NodeId target) {
  changed_.clear();
  const std::optional<NodeId> old = std::exchange(target_, target);
  if (old == target) return changed_;
  // Each end is settled at once, since one that does not relay changes its offer by that alone.
  nodes_[number(target)].distance = nodes_[number(target)].offered = 0;
  changed_.push_back(target);
  spread_from(target);
  if (old) {
    nodes_[number(*old)].distance = nodes_[number(*old)].offered = kUnreachable;
    changed_.push_back(*old);
    withdraw(*old, 0);
    ask_neighbours(*old);
  }

  while (!queue_.empty()) {
    const auto [key, node] = queue_.pop();
    Mark& mark = nodes_[number(node)];
    if (mark.offered == mark.distance || key != std::min(mark.offered, mark.distance)) continue;
    changed_.push_back(node);
    if (mark.offered < mark.distance) {
      mark.distance = mark.offered;
      if (mark.relays) spread_from(node);
    } else {
      mark.distance = kUnreachable;
      offer(node, mark.offered);
      if (mark.relays) withdraw(node, key);
    }
  }
  return changed_;
}

}  // namespace weft::topologies
