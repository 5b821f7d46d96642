#include "topologies/paths.h"

#include <boost/pending/disjoint_sets.hpp>
#include <queue>
#include <unordered_set>

namespace weft::topologies {
namespace {

bool leads_within_pcie_tree(const Graph& graph, const LinkPlan& link) {
  return !is_cable(link.protocol) && graph.role(link.peer) >= Role::kSocket;
}

}  // namespace

std::int64_t length_of(const Graph& graph, NodeId node, const LinkPlan& link, NodeId destination) {
  if (is_cable(link.protocol)) {
    const bool inner = graph.role(node) == Role::kSwitch && graph.role(link.peer) == Role::kSwitch;
    return inner ? 1 : 1'000'000;
  }
  if (link.protocol == Protocol::kScaleUp) {
    return graph.is_endpoint(destination) && !graph.is_host(destination) ? 50'000 : 100;
  }
  return link.protocol == Protocol::kCoherent ? 10 : 10'000;
}

bool has_way_round(const Graph& graph, NodeId node, const LinkPlan& link) {
  return std::ranges::none_of(std::array{node, link.peer}, [&](NodeId end) {
    return graph.is_endpoint(end) && graph.links(end).size() == 1;
  });
}

Rate ethernet_rate(const LinkPlan& link, Bytes payload) {
  if (link.protocol == Protocol::kEthernet) return link.rate;
  // Ethernet, IPv4, UDP, the BTH and the ICRC.
  const Bytes size = payload + Bytes{58};
  return Rate{divide_up(link.rate.count() * (size + kFraming).count(),
                        charge_for(link.protocol, size, payload).count())};
}

std::vector<Reach> reach_to(const Graph& graph, NodeId destination, const Search& search) {
  std::vector<Reach> reach(graph.size());
  reach[number(destination)] = {0, kUnlimited};
  using Entry = std::pair<std::int64_t, NodeId>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  queue.emplace(0, destination);
  const auto passes_on = [&](NodeId node) {
    return search.among ? graph.role(node) == search.among : relays(graph, node);
  };
  while (!queue.empty()) {
    const auto [distance, node] = queue.top();
    queue.pop();
    const Reach here = reach[number(node)];
    if (distance > here.distance) continue;
    if (search.order != nullptr) search.order->push_back(node);
    for (const LinkPlan& link : graph.links(node)) {
      Reach& there = reach[number(link.peer)];
      if (there.distance <= distance) continue;
      const std::int64_t further = distance + length_of(graph, node, link, destination);
      if (further > there.distance ||
          (search.time && !is_routed_over(graph, node, link, *search.time))) {
        continue;
      }
      const Rate rate = std::min(here.rate, ethernet_rate(link, search.payload));
      if (further < there.distance && passes_on(link.peer)) queue.emplace(further, link.peer);
      there = {further, further < there.distance ? rate : std::max(there.rate, rate)};
    }
  }
  return reach;
}

std::vector<std::pair<NodeId, const LinkPlan*>> nearest_in_pcie_tree(
    const Graph& graph, NodeId endpoint, const std::function<bool(const LinkPlan&)>& wanted) {
  std::vector<std::pair<NodeId, const LinkPlan*>> found;
  std::unordered_set seen{endpoint};
  for (std::vector front{endpoint}; found.empty() && !front.empty();) {
    for (const NodeId node : std::exchange(front, {})) {
      for (const LinkPlan& link : graph.links(node)) {
        if (wanted(link)) {
          found.emplace_back(node, &link);
        } else if (leads_within_pcie_tree(graph, link) && seen.insert(link.peer).second) {
          front.push_back(link.peer);
        }
      }
    }
  }
  return found;
}

const LinkPlan* own_cable(const Graph& graph, NodeId endpoint) {
  const auto cables = nearest_in_pcie_tree(
      graph, endpoint, [](const LinkPlan& link) { return is_cable(link.protocol); });
  // As a PCIe switch shares its NICs out.
  return cables.empty() ? nullptr : cables[number(endpoint) % cables.size()].second;
}

std::optional<PortId> port_to_memory(const Graph& graph, NodeId node) {
  // Nearest first, each with the port by which it was reached.
  std::vector<std::pair<NodeId, PortId>> reached{{node, {}}};
  std::unordered_set seen{node};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto [here, first_port] = reached[next];
    const auto& links = graph.links(here);
    for (std::size_t port = 0; port < links.size(); ++port) {
      const NodeId peer = links[port].peer;
      const PortId way = next == 0 ? static_cast<PortId>(port) : first_port;
      if (graph.role(peer) == Role::kMemory) return way;
      if (leads_within_pcie_tree(graph, links[port]) && seen.insert(peer).second) {
        reached.emplace_back(peer, way);
      }
    }
  }
  return std::nullopt;
}

std::vector<NodeId> domains_of_nodes(const Graph& graph) {
  boost::disjoint_sets_with_storage<> joined{graph.size()};
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const LinkPlan& link : graph.links(node_id(node))) {
      if (!is_cable(link.protocol)) joined.union_set(node, std::size_t{number(link.peer)});
    }
  }
  std::unordered_map<std::size_t, NodeId> lowest;
  std::vector<NodeId> domains(graph.size());
  for (std::size_t node = 0; node < graph.size(); ++node) {
    domains[node] = lowest.try_emplace(joined.find_set(node), node_id(node)).first->second;
  }
  return domains;
}

std::vector<NodeId> scale_up_domains(const Graph& graph) {
  // Hosts have the lowest ids.
  std::vector<NodeId> domains = domains_of_nodes(graph);
  domains.resize(graph.hosts());
  return domains;
}

}  // namespace weft::topologies
