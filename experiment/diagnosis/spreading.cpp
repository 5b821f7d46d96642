/// Where pauses began, and how far they spread.
#include <fmt/format.h>

#include "experiment/diagnosis/causes.h"
#include "experiment/diagnosis/pause_trail.h"
#include "experiment/diagnosis/remedies.h"

namespace weft::experiment {
namespace {

struct Tree {
  bool from_nic = false;
  /// The ports that were paused for the origin.
  std::vector<const PortResult*> paused;
};
/// By origin.
using Trees = std::map<const PortResult*, Tree>;

Trees find_trees(Evidence& evidence) {
  Trees trees;
  for (const PortResult& port : evidence.result.ports) {
    if (!evidence.is_long(port.lane.paused) ||
        link_at(evidence.fabric, egress_of(port)).has_credits()) {
      continue;
    }
    const PauseTrail trail = trace_pauses(evidence, port, evidence.whole_run());
    if (trail.origin == nullptr) continue;
    Tree& tree = trees[trail.origin];
    tree.from_nic = trail.from_nic;
    if (trail.origin != &port) tree.paused.push_back(&port);
  }
  for (auto& [origin, tree] : trees) {
    std::ranges::stable_sort(tree.paused, std::greater{},
                             [](const PortResult* port) { return port->lane.paused; });
  }
  return trees;
}

std::string reach_of(const Tree& tree) {
  if (tree.paused.empty()) return "";
  std::set<NodeId> switches;
  for (const PortResult* const port : tree.paused) switches.insert(port->peer_id);
  const PortResult& longest = *tree.paused.front();
  return fmt::format(" {} paused {} for it, {} the longest, for {}.",
                     count_of(std::ssize(switches), "switch", "es"),
                     count_of(std::ssize(tree.paused), "port"), label_of(longest),
                     about(longest.lane.paused));
}

/// The most hosts that sent through `port` at one time.
std::int64_t most_senders(Evidence& evidence, const PortResult& port) {
  std::vector<std::tuple<Time, int, NodeId>> changes;
  for (const Stream* const stream : evidence.crossing(port)) {
    if (stream->of_collective) continue;
    changes.emplace_back(stream->span.from, 1, stream->from);
    changes.emplace_back(stream->span.to, -1, stream->from);
  }
  std::ranges::sort(changes);
  std::map<NodeId, int> sending;
  std::int64_t most = 0;
  for (const auto& [at, change, host] : changes) {
    sending[host] += change;
    if (sending[host] == 0) sending.erase(host);
    most = std::max<std::int64_t>(most, std::ssize(sending));
  }
  return most;
}

bool name_incast(Evidence& evidence, const PortResult& port, const Tree& tree, Findings& findings) {
  if (!evidence.is_host(port.peer_id)) return false;
  const std::int64_t senders = most_senders(evidence, port);
  if (senders < 2) return false;
  const std::int64_t drops = port.lane.buffer_drops;
  const auto peak = std::ranges::max_element(port.series, {}, &Sample::queue_peak);
  const Rate rate =
      evidence.rate_at(egress_of(port), evidence.result.step * (peak - port.series.begin()));
  findings.add(
      "incast",
      fmt::format("{} hosts sent to {} at once, and the queue at {} reached {}, which takes {} to "
                  "drain{}.{} Try {}.",
                  senders, port.peer, port.node, about(port.lane.queue_max),
                  about(time_to_send(port.lane.queue_max, rate)),
                  drops > 0 ? ", and dropped " + count_of(drops, "frame") : "", reach_of(tree),
                  congestion_remedy(evidence, port)));
  return true;
}

void name_preempted_ecn(const Evidence& evidence, const PortResult& port, Findings& findings) {
  const auto kmin = unreached_kmin(evidence, port);
  if (!kmin || !evidence.nics_use<roce::DcqcnSettings>()) return;
  findings.add("ecn-preempted",
               fmt::format("PFC kept the queue of {} to {} at most, and marks only begin at {}, so "
                           "DCQCN heard {} of this port's congestion. Try {}, or a larger "
                           "switch.buffer.",
                           label_of(port), about(port.lane.queue_max), about(*kmin),
                           port.lane.queue_max > *kmin ? "little" : "nothing",
                           congestion_remedy(evidence, port)));
}

void name_nic_storm(const Evidence& evidence, const PortResult& port, const Tree& tree,
                    Findings& findings) {
  findings.add(
      "pause-storm",
      fmt::format("The NIC of {} paused {} at priority {} for {}, of a run of {}, and {} waited "
                  "for it there.{} Try {}.",
                  port.peer, port.node, number(port.lane.priority), about(port.lane.paused),
                  about(evidence.result.simulated), about(port.lane.queue_max), reach_of(tree),
                  nic_remedy(port)));
}

void name_origin(Evidence& evidence, const PortResult& port, const Tree& tree, Findings& findings) {
  if (port.lane.stuck) return;
  if (tree.from_nic) return name_nic_storm(evidence, port, tree, findings);
  const bool spread = std::ranges::any_of(
      tree.paused, [&](const PortResult* paused) { return paused->peer_id != port.node_id; });
  name_preempted_ecn(evidence, port, findings);
  if (!name_incast(evidence, port, tree, findings) && spread) {
    findings.add("pause-storm",
                 fmt::format("Pauses began at {}, whose queue reached {}, and spread beyond that "
                             "switch.{} Try {}.",
                             label_of(port), about(port.lane.queue_max), reach_of(tree),
                             congestion_remedy(evidence, port)));
  }
}

void name_watchdogs(const Evidence& evidence, Findings& findings) {
  std::vector<std::string> ports;
  for (const PortResult& port : evidence.result.ports) {
    if (port.lane.watchdog_trips == 0) continue;
    ports.push_back(fmt::format("{} ({}, {})", label_of(port),
                                count_of(port.lane.watchdog_trips, "trip"),
                                count_of(port.lane.buffer_drops, "drop")));
  }
  if (ports.empty()) return;
  findings.add("watchdog", fmt::format("The PFC watchdog gave up on long pauses at {}. Try "
                                       "switch.pfc.watchdog=false, to see what it cut short.",
                                       list_of(ports)));
}

}  // namespace

void find_spreading(Evidence& evidence, Findings& findings) {
  const auto& ports = evidence.result.ports;
  const Trees trees = find_trees(evidence);
  for (const auto& [origin, tree] : trees) name_origin(evidence, *origin, tree, findings);
  for (const PortResult& port : ports) {
    if (port.lane.buffer_drops > 0 && port.lane.paused == Time{} && !trees.contains(&port))
      name_incast(evidence, port, {}, findings);
  }
  name_watchdogs(evidence, findings);
  if (std::ranges::any_of(ports, [](const PortResult& port) { return port.lane.paused > Time{}; }))
    find_victims(evidence, findings);
  const std::int64_t pauses = evidence.result.totals.pause_frames;
  if (evidence.plan.recording.points > 0 || pauses == 0) return;
  findings.add("no-series",
               fmt::format("Without time series, the {} cannot be traced to an origin. "
                           "Try statistics.points=16.",
                           count_of(pauses, "pause frame")));
}

}  // namespace weft::experiment
