#include "experiment/flow_path.h"

#include <set>

#include "switchd/next_hop.h"

namespace weft::experiment {

std::span<const PortId> ports_towards(const FabricPlan& fabric, NodeId node, NodeId to, Time at) {
  static constexpr std::array kOnlyPort{PortId{}};
  const switchd::SwitchPlan* const plan = forwarder_at(fabric, node);
  if (plan == nullptr) return kOnlyPort;
  const auto later = std::ranges::upper_bound(plan->routes, at, {}, &topologies::RouteTable::from);
  return std::prev(later)->next_hops(to);
}

const switchd::SwitchPlan* forwarder_at(const FabricPlan& fabric, NodeId node) {
  if (number(node) >= fabric.hosts.size())
    return &fabric.switches[number(node) - fabric.hosts.size()];
  const auto& router = fabric.hosts[number(node)].router;
  return router ? &*router : nullptr;
}

FlowPath path_of(const FabricPlan& fabric, NodeId from, const roce::ConnectionPlan& connection,
                 Time at) {
  FlowPath path;
  auto ingress = static_cast<PortId>(fabric.node(from).links.size());
  for (NodeId node = from; node != connection.peer;) {
    std::optional<PortId> port;
    if (const switchd::SwitchPlan* const plan = forwarder_at(fabric, node)) {
      port =
          switchd::ecmp_port(*plan, ingress, from, connection.peer, connection.udp_source_port, at);
      if (plan->settings.routing != switchd::Routing::kEcmp &&
          ports_towards(fabric, node, connection.peer, at).size() > 1) {
        path.fixed = false;
        // With a gap below the packets' spacing, each packet is a flowlet.
        path.sprayed =
            path.sprayed || plan->settings.routing != switchd::Routing::kFlowlet ||
            plan->settings.flowlet_gap < time_to_send(plan->largest_frame, connection.line_rate);
      }
    } else if (node == from) {
      port = PortId{};
    }
    if (!port) {
      path.end = FlowPath::End::kNoRoute;
      break;
    }
    path.hops.push_back({node, *port});
    if (std::ranges::count(path.hops, path.hops.back()) > 1) {
      path.end = FlowPath::End::kLoops;
      break;
    }
    const LinkPlan& link = link_at(fabric, path.hops.back());
    node = link.peer;
    ingress = link.peer_port;
  }
  return path;
}

std::vector<std::vector<Egress>> offered_links(const FabricPlan& fabric, NodeId from, NodeId to,
                                               Time at, std::size_t hops) {
  std::vector<std::vector<Egress>> offered(hops);
  std::set<NodeId> reached{from};
  for (std::vector<Egress>& links : offered) {
    for (const NodeId node : std::exchange(reached, {})) {
      if (node == to) continue;
      for (const PortId port : ports_towards(fabric, node, to, at)) {
        links.push_back({node, port});
        reached.insert(link_at(fabric, links.back()).peer);
      }
    }
  }
  return offered;
}

}  // namespace weft::experiment
