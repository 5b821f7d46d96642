#include "cli/randomness.h"

#include <set>

#include "experiment/flow_path.h"
#include "switchd/ecn_marker.h"

namespace weft::cli {
namespace {

bool draws_traffic(const experiment::WorkloadItem& item) {
  const auto* const all_to_all = std::get_if<experiment::AllToAll>(&item);
  return std::holds_alternative<experiment::Permutation>(item) ||
         std::holds_alternative<experiment::Poisson>(item) ||
         (all_to_all != nullptr && all_to_all->skew > 0);
}

bool draws_hosts(const experiment::WorkloadItem& item) {
  const auto is_random = [](const auto& kind) {
    if constexpr (requires { kind.placement.policy; }) {
      return kind.placement.policy == experiment::PlacementPolicy::kRandom;
    } else {
      return false;
    }
  };
  return std::visit(is_random, item);
}

bool draws_stragglers(const std::optional<hostagent::StragglerSettings>& stragglers) {
  return stragglers && stragglers->delay > Time{} && stragglers->share > 0 && stragglers->share < 1;
}

bool offers_choice(const topologies::RouteTable& table, const std::set<NodeId>& destinations) {
  const auto has_several = [](const auto& entry) { return entry.count > 1; };
  return std::ranges::any_of(table.entries, has_several) &&
         std::ranges::any_of(destinations,
                             [&](NodeId host) { return table.next_hops(host).size() > 1; });
}

/// Whether a node that sent frames has several next hops to a host that took part.
bool draws_paths(const experiment::FabricPlan& fabric, const experiment::Result& result) {
  std::set<NodeId> senders;
  std::set<NodeId> hosts;
  for (const experiment::FlowResult& flow : result.flows) hosts.insert({flow.from_id, flow.to_id});
  for (const experiment::PortResult& port : result.ports) {
    senders.insert(port.node_id);
    if (number(port.peer_id) < fabric.hosts.size()) hosts.insert(port.peer_id);
  }
  return std::ranges::any_of(senders, [&](NodeId node) {
    const switchd::SwitchPlan* const plan = experiment::forwarder_at(fabric, node);
    return plan != nullptr && !plan->in_pcie_tree &&
           std::ranges::any_of(plan->routes,
                               [&](const auto& table) { return offers_choice(table, hosts); });
  });
}

/// Whether a queue reached the lengths at which a mark is a matter of chance.
bool draws_marks(const experiment::FabricPlan& fabric, const experiment::Result& result) {
  const auto passed_kmin = [&](const experiment::PortResult& port) {
    const switchd::SwitchPlan* const plan = experiment::forwarder_at(fabric, port.node_id);
    if (plan == nullptr) return false;
    const switchd::EcnSettings& ecn = plan->settings_at(port.lane.port).ecn;
    return ecn.enabled && port.lane.queue_max > switchd::EcnMarker{ecn, port.rate}.kmin();
  };
  return result.totals.ecn_marks > 0 || std::ranges::any_of(result.ports, passed_kmin);
}

/// From the plan, since a standing fabric's links may have faults that the experiment lacks.
bool draws_for_links(const experiment::FabricPlan& fabric, double LinkChange::*share) {
  const auto by_chance = [&](const LinkChange& now) { return now.*share > 0 && now.*share < 1; };
  for (std::uint32_t node = 0; node < fabric.names.size(); ++node) {
    for (const LinkPlan& link : fabric.node(NodeId{node}).links) {
      if (std::ranges::any_of(link.changes, by_chance)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> random_parts(const experiment::Experiment& experiment,
                                      const experiment::FabricPlan& fabric,
                                      const experiment::Result& result) {
  std::vector<std::string> parts;
  for (const auto& [name, is_random] :
       {std::pair{"traffic", std::ranges::any_of(experiment.workload, draws_traffic)},
        {"placement", std::ranges::any_of(experiment.workload, draws_hosts)},
        {"stragglers",
         !result.collectives.empty() && draws_stragglers(experiment.collectives.stragglers)},
        {"start jitter",
         !result.collectives.empty() && experiment.collectives.start_jitter > Time{}},
        {"paths", draws_paths(fabric, result)},
        {"ECN marks", draws_marks(fabric, result)},
        {"loss", draws_for_links(fabric, &LinkChange::loss)},
        {"corruption", draws_for_links(fabric, &LinkChange::corruption)},
        {"the machine's timing", result.lateness.has_value()}}) {
    if (is_random) parts.emplace_back(name);
  }
  return parts;
}

}  // namespace weft::cli
