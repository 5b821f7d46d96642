#include "experiment/static_routes.h"

#include <fmt/core.h>

#include <set>

#include "core/errors.h"
#include "experiment/node_names.h"
#include "experiment/spelling.h"
#include "topologies/paths.h"

namespace weft::experiment {
namespace {

void check_next_hop(const topologies::Graph& graph, NodeId node, const switchd::StaticRoute& route,
                    const std::string& name, const std::string& key) {
  if (ports_to(graph, node, name).empty()) {
    const bool is_common = key.starts_with("switch.") && graph.find(name);
    throw SettingError(key, is_common ? fmt::format("{} has no link to {}; put a route for one "
                                                    "switch under `overrides`",
                                                    graph.name(node), name)
                                      : no_such_neighbour(graph, node, name));
  }
  const NodeId via = *graph.find(name);
  if (relays(graph, via)) return;
  for (const std::string& to : route.to) {
    if (graph.find(to) == via) continue;
    throw SettingError(key, fmt::format("{} passes nothing on to {}; name a switch", name, to));
  }
}

}  // namespace

std::vector<PortId> ports_to(const topologies::Graph& graph, NodeId node, const std::string& name) {
  const std::optional<NodeId> peer = graph.find(name);
  std::vector<PortId> ports;
  for (std::size_t port = 0; port < graph.links(node).size(); ++port) {
    if (graph.links(node)[port].peer == peer) ports.push_back(static_cast<PortId>(port));
  }
  return ports;
}

std::string no_such_neighbour(const topologies::Graph& graph, NodeId node,
                              const std::string& name) {
  std::set<NodeId> seen;
  std::vector<std::string> neighbours;
  for (const LinkPlan& link : graph.links(node)) {
    if (seen.insert(link.peer).second) neighbours.push_back(graph.name(link.peer));
  }
  return fmt::format("{} has no link to '{}'; {}", graph.name(node), excerpt(name),
                     suggestion(name, neighbours));
}

void check_static_routes(const switchd::SwitchPlan& plan, const topologies::Graph& graph,
                         const std::string& key) {
  std::set<NodeId> routed;
  for (std::size_t index = 0; const switchd::StaticRoute& route : plan.settings.routes) {
    const std::string to_key = fmt::format("{}.routes.{}.to", key, index);
    const std::string via_key = fmt::format("{}.routes.{}.via", key, index++);
    if (route.to.empty()) throw SettingError(to_key, "the list is empty; name a destination");
    if (route.via.empty()) throw SettingError(via_key, "the list is empty; name a neighbour");
    for (const std::string& name : route.to) {
      const NodeId to = find_node(graph, name, to_key);
      if (to == plan.node.id) {
        throw SettingError(to_key, fmt::format("{} needs no route to itself; remove it", name));
      }
      if (!routed.insert(to).second) {
        throw SettingError(
            to_key,
            fmt::format("{} has a route already; list all its next hops in one `via`", name));
      }
    }
    for (const std::string& name : route.via) {
      check_next_hop(graph, plan.node.id, route, name, via_key);
    }
  }
}

void add_static_routes(const switchd::SwitchPlan& plan, const topologies::Graph& graph, Time time,
                       topologies::RouteTable& table) {
  const NodeId node = plan.node.id;
  for (const switchd::StaticRoute& route : plan.settings.routes) {
    std::set<PortId> ports;
    for (const std::string& name : route.via) {
      for (const PortId port : ports_to(graph, node, name)) {
        if (is_routed_over(graph, node, graph.links(node)[number(port)], time)) ports.insert(port);
      }
    }
    if (ports.empty()) continue;
    for (const std::string& name : route.to) {
      table.set_static(*graph.find(name), std::vector(ports.begin(), ports.end()));
    }
  }
}

}  // namespace weft::experiment
