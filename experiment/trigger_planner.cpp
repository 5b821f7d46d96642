#include "experiment/trigger_planner.h"

#include "experiment/planner.h"

namespace weft::experiment {

TriggerPlanner::TriggerPlanner(Planner& planner, const FlowList& list)
    : planner_(planner),
      list_(list),
      job_(static_cast<JobId>(number(planner.next_job()) + list.flows.size())),
      homes_(list.triggers.size()) {
  // By trigger and host. The flows that start together on one host share a message.
  std::map<std::pair<std::uint32_t, NodeId>, GatePlace> outposts;
  for (std::uint32_t flow = 0; flow < list.flows.size(); ++flow) {
    const auto index = list.chain(flow).trigger;
    if (!index) continue;
    const NodeId sender = list.flows[flow].from;
    const ListedTrigger& trigger = list.triggers[*index];
    if (!homes_[*index]) homes_[*index] = add_gate(sender, {trigger.count, trigger.one_by_one});
    GatePlace place = *homes_[*index];
    if (place.host != sender) {
      const auto [outpost, is_new] = outposts.try_emplace({*index, sender});
      if (is_new || trigger.one_by_one) {
        outpost->second = add_gate(sender);
        relay(place, outpost->second);
      }
      place = outpost->second;
    }
    add_action(place, {.target = number(planner.next_job()) + flow});
  }
}

TriggerPlanner::GatePlace TriggerPlanner::add_gate(NodeId host, hostagent::Gate gate) {
  std::vector<hostagent::Gate>& gates = hubs_[host].role.gates;
  gates.push_back(std::move(gate));
  return {host, static_cast<std::uint32_t>(gates.size() - 1)};
}

void TriggerPlanner::add_action(GatePlace place, hostagent::Gate::Action action) {
  hubs_[place.host].role.gates[place.gate].actions.push_back(action);
}

std::uint32_t TriggerPlanner::connection(NodeId host, NodeId peer) {
  Hub& hub = hubs_[host];
  const auto [entry, is_new] = hub.places.try_emplace(peer, hub.places.size());
  if (is_new) hub.role.arrivals.push_back(0);
  return entry->second;
}

void TriggerPlanner::relay(GatePlace from, GatePlace to) {
  if (!hubs_[from.host].places.contains(to.host)) pairs_.emplace_back(from.host, to.host);
  add_action(from, {connection(from.host, to.host), to.gate});
  const std::uint32_t back = connection(to.host, from.host);
  ++hubs_[to.host].role.arrivals[back];
}

std::optional<hostagent::Activation> TriggerPlanner::activation(
    NodeId host, std::optional<std::uint32_t> trigger) {
  if (!trigger || !homes_[*trigger]) return std::nullopt;
  const GatePlace home = *homes_[*trigger];
  if (home.host == host) return hostagent::Activation{job_, home.gate};
  const GatePlace own = add_gate(host);
  relay(own, home);
  return hostagent::Activation{job_, own.gate};
}

Chaining TriggerPlanner::chain(std::size_t flow) {
  const ListedFlow& listed = list_.flows[flow];
  const ListedChain ties = list_.chain(flow);
  return {ties.trigger.has_value(), activation(listed.from, ties.when_sent),
          activation(listed.to, ties.when_received)};
}

void TriggerPlanner::finish() {
  if (hubs_.empty()) return;
  std::map<NodeId, std::vector<roce::ConnectionPlan>> connections;
  // At the priority of ACKs, a message waits behind no data.
  const Schedule urgent{.priority = number(roce::kControlPriority)};
  for (const auto& [a, b] : pairs_) {
    const auto [here, there] = planner_.connect(a, b, urgent, Planner::Use::kFlow);
    connections[a].push_back(here);
    connections[b].push_back(there);
  }
  for (auto& [host, hub] : hubs_) {
    planner_.add_task(
        host, {{.job = job_, .connections = std::move(connections[host])}, std::move(hub.role)},
        {});
  }
  planner_.add_job(TriggerJob{});
}

}  // namespace weft::experiment
