#include "topologies/survey.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>

namespace weft::topologies {
namespace {

using Edge =
    boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor;
struct Arc {
  std::int64_t capacity = 0;
  std::int64_t residual = 0;
  Edge reverse;
};
using FlowNetwork =
    boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc>;

double bisection_gbps(const Graph& graph) {
  if (graph.hosts() < 2) return 0;
  // Each half of the hosts is one vertex: that of its first host. Capacities are in kb/s.
  const std::size_t sink = graph.hosts() / 2;
  const auto vertex = [&](NodeId node) -> std::size_t {
    if (!graph.is_host(node)) return number(node);
    return number(node) < sink ? 0 : sink;
  };
  FlowNetwork network{graph.size()};
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const LinkPlan& link : graph.links(node_id(node))) {
      const std::size_t from = vertex(node_id(node));
      const std::size_t to = vertex(link.peer);
      const Edge forward = add_edge(from, to, Arc{link.rate.count() / 1000}, network).first;
      network[forward].reverse = add_edge(to, from, Arc{.reverse = forward}, network).first;
    }
  }
  const std::int64_t flow = boost::push_relabel_max_flow(
      network, 0, sink, get(&Arc::capacity, network), get(&Arc::residual, network),
      get(&Arc::reverse, network), get(boost::vertex_index, network));
  return static_cast<double>(flow) / 1e6;
}

double oversubscription(const Graph& graph) {
  double worst = 0;
  for (std::size_t node = graph.hosts(); node < graph.size(); ++node) {
    double down = 0;
    double up = 0;
    for (const LinkPlan& link : graph.links(node_id(node))) {
      (graph.is_host(link.peer) ? down : up) += in_gbps(link.rate);
    }
    if (up > 0) worst = std::max(worst, down / up);
  }
  return worst > 0 ? worst : 1;
}

}  // namespace

int diameter(const Graph& graph) {
  int farthest = 0;
  std::vector<bool> seen(graph.size());
  for (std::size_t host = 0; host < graph.hosts(); ++host) {
    const auto anchor = number(graph.anchor(node_id(host)));
    if (seen[anchor]) continue;
    seen[anchor] = true;
    const auto reach = reach_to(graph, node_id(host));
    for (const Reach& other : std::span{reach}.first(graph.hosts())) {
      farthest = std::max(farthest, other.distance);
    }
  }
  return farthest;
}

Survey survey(const Graph& graph, const Prices& prices) {
  Survey result{.hosts = static_cast<std::int64_t>(graph.hosts()),
                .switches = static_cast<std::int64_t>(graph.size() - graph.hosts()),
                .diameter = diameter(graph),
                .oversubscription = oversubscription(graph),
                .bisection_gbps = bisection_gbps(graph)};
  for (std::size_t node = 0; node < graph.size(); ++node) {
    result.transceivers += std::ssize(graph.links(node_id(node)));
  }
  result.links = result.transceivers / 2;
  const std::int64_t switch_ports = result.transceivers - result.hosts;
  result.cost_usd = static_cast<double>(switch_ports) * prices.port +
                    static_cast<double>(result.transceivers) * prices.transceiver;
  return result;
}

}  // namespace weft::topologies
