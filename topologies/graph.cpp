#include "topologies/graph.h"

#include <fmt/core.h>

#include <cassert>
#include <cmath>

#include "core/errors.h"
#include "core/quantity.h"

namespace weft::topologies {

void Graph::check_size(std::int64_t nodes, std::int64_t links) {
  if (nodes <= kMostNodes && links <= kMostLinks) return;
  throw SettingError(
      "topology", fmt::format("{} nodes and {} links are past the limits of {} and {}; use fewer",
                              nodes, links, kMostNodes, kMostLinks));
}

NodeId Graph::add(std::string name, NodeInfo info) {
  // Ids run through the roles up to kSwitch in their order.
  assert(infos_.empty() || std::min(infos_.back().role, Role::kSwitch) <= info.role);
  const NodeId id = node_id(size());
  hosts_ += info.role == Role::kHost ? 1 : 0;
  endpoints_ += info.role < Role::kSwitch ? 1 : 0;
  ids_.emplace(lower_case(name), id);
  names_.push_back(std::move(name));
  infos_.push_back(info);
  links_.emplace_back();
  return id;
}

std::vector<NodeId> Graph::add_hosts(std::int64_t count) {
  std::vector<NodeId> ids(count);
  for (std::int64_t i = 0; i < count; ++i) ids[i] = add_host(fmt::format("h{}", i));
  return ids;
}

std::uint32_t Graph::add_server(Server server) {
  servers_.push_back(server);
  return static_cast<std::uint32_t>(servers_.size() - 1);
}

std::vector<NodeId> Graph::add_switches(std::string_view prefix, std::int64_t count) {
  std::vector<NodeId> ids(count);
  for (std::int64_t i = 0; i < count; ++i) ids[i] = add_switch(fmt::format("{}{}", prefix, i));
  return ids;
}

PortId Graph::connect(NodeId a, NodeId b, const LinkSettings& link, Wiring wiring) {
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
  LinkPlan plan{.peer = b,
                .peer_port = port_b,
                .rate = link.rate,
                .delay = link.delay,
                .credits = link.credit_buffer(),
                .protocol = link.protocol,
                .precedence = wiring.precedence,
                .width = wiring.width};
  links_[number(a)].push_back(plan);
  plan.peer = a;
  plan.peer_port = port_a;
  links_[number(b)].push_back(plan);
  ports_ += 2;
  return port_a;
}

NodeId Graph::first_memory() const {
  const auto before = [](const NodeInfo& info) { return info.role < Role::kMemory; };
  return node_id(std::ranges::partition_point(infos_, before) - infos_.begin());
}

std::optional<NodeId> Graph::find(std::string_view name) const {
  const auto found = ids_.find(lower_case(name));
  return found == ids_.end() ? std::nullopt : std::optional{found->second};
}

void Graph::plan_change(NodeId node, PortId port, LinkChange change) {
  LinkPlan& link = links_[number(node)][number(port)];
  change.dark = state_at(link, change.at).dark;
  for (auto* changes : {&link.changes, &far_end(link).changes}) {
    auto later = std::ranges::upper_bound(*changes, change.at, {}, &LinkChange::at);
    for (later = changes->insert(later, change); later != changes->end(); ++later) {
      *later = {later->at, change.up, change.loss, change.rate, later->dark, change.corruption};
    }
  }
}

void Graph::plan_circuit(NodeId node, PortId port, Time at, bool lit) {
  LinkPlan& link = links_[number(node)][number(port)];
  link.changes.push_back({.at = at, .dark = !lit});
  far_end(link).changes.push_back(link.changes.back());
}

void Graph::set_rate(NodeId node, PortId port, Rate rate) {
  LinkPlan& link = links_[number(node)][number(port)];
  link.rate = far_end(link).rate = rate;
}

void Graph::apply_scale_up_efficiency() {
  if (scale_up_traits_.efficiency == 1) return;
  for (std::vector<LinkPlan>& links : links_) {
    for (LinkPlan& link : links) {
      if (link.protocol != Protocol::kScaleUp) continue;
      link.rate =
          Rate{std::llround(static_cast<double>(link.rate.count()) * scale_up_traits_.efficiency)};
    }
  }
}

LinkChange state_at(const LinkPlan& link, Time time) {
  const auto later = std::ranges::upper_bound(link.changes, time, {}, &LinkChange::at);
  return later == link.changes.begin() ? LinkChange{} : *std::prev(later);
}

}  // namespace weft::topologies
