#include "topologies/graph.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "core/quantity.h"

namespace weft::topologies {

void Graph::check_size(std::int64_t nodes, std::int64_t links) {
  if (nodes <= kMostNodes && links <= kMostLinks) return;
  throw SettingError(
      "topology", fmt::format("{} nodes and {} links are past the limits of {} and {}; use fewer",
                              nodes, links, kMostNodes, kMostLinks));
}

NodeId Graph::add_host(std::string name) {
  ++hosts_;
  return add_switch(std::move(name));
}

NodeId Graph::add_switch(std::string name) {
  const NodeId id = node_id(size());
  ids_.emplace(lower_case(name), id);
  names_.push_back(std::move(name));
  links_.emplace_back();
  return id;
}

std::vector<NodeId> Graph::add_hosts(std::int64_t count) {
  hosts_ += count;
  return add_switches("h", count);
}

std::vector<NodeId> Graph::add_switches(std::string_view prefix, std::int64_t count) {
  std::vector<NodeId> ids(count);
  for (std::int64_t i = 0; i < count; ++i) ids[i] = add_switch(fmt::format("{}{}", prefix, i));
  return ids;
}

void Graph::connect(NodeId a, NodeId b, LinkSettings link) {
  const auto next_port = [&](NodeId node) {
    if (std::ssize(links(node)) >= kMostPorts) {
      throw SettingError("topology", fmt::format("{} has more than {} links; spread them over "
                                                 "more switches",
                                                 name(node), kMostPorts));
    }
    return static_cast<PortId>(links(node).size());
  };
  const PortId port_a = next_port(a);
  const PortId port_b = next_port(b);
  links_[number(a)].push_back({b, port_b, link.rate, link.delay});
  links_[number(b)].push_back({a, port_a, link.rate, link.delay});
}

std::optional<NodeId> Graph::find(std::string_view name) const {
  const auto found = ids_.find(lower_case(name));
  return found == ids_.end() ? std::nullopt : std::optional{found->second};
}

void Graph::plan_change(NodeId node, PortId port, LinkChange change) {
  LinkPlan& link = links_[number(node)][number(port)];
  link.changes.push_back(change);
  links_[number(link.peer)][number(link.peer_port)].changes.push_back(change);
}

void Graph::set_rate(NodeId node, PortId port, Rate rate) {
  LinkPlan& link = links_[number(node)][number(port)];
  link.rate = links_[number(link.peer)][number(link.peer_port)].rate = rate;
}

LinkChange state_at(const LinkPlan& link, Time time) {
  const auto later = std::ranges::upper_bound(link.changes, time, {}, &LinkChange::at);
  return later == link.changes.begin() ? LinkChange{} : *std::prev(later);
}

std::vector<Reach> reach_to(const Graph& graph, NodeId origin, std::optional<Time> time) {
  std::vector<Reach> reach(graph.size());
  reach[number(origin)] = {0, kUnlimited};
  std::vector queue{origin};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Reach here = reach[number(queue[next])];
    for (const LinkPlan& link : graph.links(queue[next])) {
      Reach& there = reach[number(link.peer)];
      if (there.distance <= here.distance || (time && !state_at(link, *time).up)) continue;
      if (there.distance == kUnreachable && !graph.is_host(link.peer)) queue.push_back(link.peer);
      there = {here.distance + 1, std::max(there.rate, std::min(here.rate, link.rate))};
    }
  }
  return reach;
}

}  // namespace weft::topologies
