#include "experiment/faults.h"

#include <fmt/core.h>

#include <numeric>

#include "core/errors.h"
#include "experiment/node_names.h"

namespace weft::experiment {
namespace {

/// True if routes must follow.
bool plan_fault(const Fault& fault, const std::string& key, topologies::Graph& graph) {
  if (!fault.state && !fault.loss) {
    throw SettingError(key, "it changes nothing; add `state: down` or `loss: 0.01`");
  }
  if (fault.link.size() != 2) {
    throw SettingError(key + ".link", "a link has two ends; write it like [leaf0, spine0]");
  }
  const NodeId a = find_node(graph, fault.link[0], key + ".link.0");
  const NodeId b = find_node(graph, fault.link[1], key + ".link.1");
  const std::vector<LinkPlan>& links = graph.links(a);
  if (std::ranges::count(links, b, &LinkPlan::peer) == 0) {
    throw SettingError(key + ".link",
                       fmt::format("no link joins {0} and {1}; name neighbours, such as [{0}, {2}]",
                                   graph.name(a), graph.name(b), graph.name(links.front().peer)));
  }
  for (std::size_t port = 0; port < links.size(); ++port) {
    if (links[port].peer != b) continue;
    const LinkChange before = topologies::state_at(links[port], fault.at);
    const bool up = fault.state ? fault.state == LinkState::kUp : before.up;
    graph.plan_change(a, static_cast<PortId>(port),
                      {fault.at, up, fault.loss.value_or(before.loss)});
  }
  return fault.state && !graph.is_host(a) && !graph.is_host(b);
}

}  // namespace

std::vector<Time> plan_faults(std::span<const Fault> faults, topologies::Graph& graph) {
  std::vector<std::size_t> order(faults.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return faults[index].at; });

  std::vector<Time> changes(1);
  for (const std::size_t index : order) {
    const auto key = fmt::format("faults.{}", index);
    if (!plan_fault(faults[index], key, graph) || faults[index].at == changes.back()) continue;
    if (changes.size() > kMostRouteChanges) {
      throw SettingError(key, fmt::format("routes may change at {} times at most; use fewer faults "
                                          "between switches",
                                          kMostRouteChanges));
    }
    changes.push_back(faults[index].at);
  }
  return changes;
}

}  // namespace weft::experiment
