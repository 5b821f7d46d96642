/// Finds, node by node, the priorities that flow control protects, and expects no drop there.
#include "tests/soak/checks.h"

namespace weft::soak {
namespace {

/// An outage also lifts pauses, and a dead link takes frames without credit.
bool may_lose_flow_control(const LinkPlan& link) {
  return std::ranges::any_of(
      link.changes, [](const LinkChange& change) { return !change.carries() || change.loss > 0; });
}

bool has_tripped(const Trial& trial, NodeId node) {
  return std::ranges::any_of(trial.seen.outcome.nodes[number(node)].lanes,
                             [](const LaneReport& lane) { return lane.watchdog_trips > 0; });
}

/// A pause names a priority, so both ends of a link must give a packet the same.
bool maps_priorities(const experiment::FabricPlan& fabric, NodeId node) {
  const switchd::SwitchPlan* const plan = forwarder_at(fabric, node);
  return plan != nullptr && (!plan->settings.dscp_map.empty() ||
                             std::ranges::any_of(plan->ports, [](const auto& port) {
                               return !port.settings.dscp_map.empty();
                             }));
}

bool is_heeded(const Trial& trial, const NodePlan& node) {
  const auto is_odd = [&](NodeId id) {
    return has_tripped(trial, id) || maps_priorities(trial.plan.fabric, id);
  };
  return !is_odd(node.id) && std::ranges::none_of(node.links, [&](const LinkPlan& link) {
    return may_lose_flow_control(link) || is_odd(link.peer);
  });
}

/// By every way in. The headroom that is enough is the automatic one.
bool is_lossless(const Trial& trial, const NodePlan& node, Priority priority) {
  const experiment::FabricPlan& fabric = trial.plan.fabric;
  if (number(node.id) < fabric.hosts.size()) {
    const hostagent::NicFaults& faults = fabric.hosts[number(node.id)].nic_faults;
    // A buffer that shrinks may be past its headroom at once.
    if (!std::ranges::is_sorted(faults.changes, {}, &hostagent::NicChange::buffer)) return false;
    if (!faults.changes.empty() && std::ranges::count(faults.lossless, priority) == 0) {
      return false;
    }
  }
  const switchd::SwitchPlan* const plan = forwarder_at(fabric, node.id);
  for (std::size_t port = 0; plan != nullptr && port < node.links.size(); ++port) {
    if (node.links[port].has_credits()) continue;
    const switchd::PfcSettings& pfc = plan->settings_at(static_cast<PortId>(port)).pfc;
    if (!pfc.enabled || pfc.headroom || std::ranges::count(pfc.priorities, number(priority)) == 0) {
      return false;
    }
  }
  return true;
}

bool made_a_peer_wait(const Trial& trial, const NodePlan& node, Priority priority) {
  return std::ranges::any_of(node.links, [&](const LinkPlan& link) {
    return std::ranges::any_of(
        trial.seen.outcome.nodes[number(link.peer)].lanes, [&](const LaneReport& lane) {
          return lane.port == link.peer_port && lane.priority == priority && lane.paused > Time{};
        });
  });
}

}  // namespace

void check_losslessness(Trial& trial) {
  for (const NodePlan* node : nodes_of(trial.plan.fabric)) {
    if (!is_heeded(trial, *node)) continue;
    const Invariant invariant = std::ranges::all_of(node->links, &LinkPlan::has_credits)
                                    ? Invariant::kCreditsLossless
                                    : Invariant::kPfcLossless;
    for (const LaneReport& lane : trial.seen.outcome.nodes[number(node->id)].lanes) {
      if (!is_lossless(trial, *node, lane.priority)) continue;
      if (made_a_peer_wait(trial, *node, lane.priority)) trial.verdict.note_tested(invariant);
      trial.verdict.expect(invariant, lane.buffer_drops == 0,
                           "{} dropped {} packets of priority {}", trial.plan.fabric.name(node->id),
                           lane.buffer_drops, number(lane.priority));
    }
  }
}

}  // namespace weft::soak
