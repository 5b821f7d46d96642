#include "experiment/diagnosis/diagnosis.h"

#include <fmt/format.h>

#include "core/quantity.h"
#include "experiment/diagnosis/causes.h"

namespace weft::experiment {
namespace {

/// Every connection has the same.
Time timeout_in(const FabricPlan& fabric) {
  for (const hostagent::HostPlan& host : fabric.hosts) {
    for (const hostagent::TaskPlan& task : host.tasks) {
      if (!task.assignment.connections.empty()) return task.assignment.connections.front().timeout;
    }
  }
  return kNever;
}

/// Such as "from 10us to 50ms" and "since 1s".
std::vector<std::string> outages_of(const LinkPlan& link) {
  std::vector<std::string> spans;
  const LinkChange* start = nullptr;
  for (const LinkChange& change : link.changes) {
    const bool dead = !change.carries() || change.loss == 1;
    if (dead == (start != nullptr)) continue;
    if (!dead)
      spans.push_back(fmt::format("from {} to {}", to_text(start->at), to_text(change.at)));
    start = dead ? &change : nullptr;
  }
  if (start != nullptr) spans.push_back("since " + to_text(start->at));
  return spans;
}

}  // namespace

void Diagnosis::examine(const FlowResult& flow, bool data_is_right, const JobShares& shares) {
  const auto job = fmt::format("The flow from {} to {}", flow.from, flow.to);
  if (!data_is_right) add("wrong-result", job + " delivered wrong data. This is a bug in Weft.");
  if (!flow.started) return add("stalled", job + " never started: its trigger did not fire.");
  examine_shares(job, flow.completion_time, shares);
}

void Diagnosis::examine(const FlowResult& transfer, const TransferVerdict& verdict,
                        const JobShares& shares) {
  const auto job = fmt::format("The {} transfer from {} to {}", name_of(transfer.verb),
                               transfer.from, transfer.to);
  if (!verdict.right) add("wrong-result", job + " delivered wrong data. This is a bug in Weft.");
  if (!verdict.lost) {
    examine_shares(job, transfer.completion_time, shares);
    return;
  }
  const std::string missing = waits(shares);
  add("lost-messages",
      fmt::format("{} did not finish: {}. All were sent, but {} does not resend what is lost; "
                  "service rc does.",
                  job, missing.empty() ? "some messages did not arrive whole" : missing,
                  name_of(transfer.service)));
}

void Diagnosis::examine(const CollectiveResult& collective, const JobShares& shares) {
  auto job =
      fmt::format("The {} {}", name_of(collective.requested), spelt_out(collective.operation));
  if (collective.size > Bytes{}) job += " of " + to_text(collective.size);
  if (collective.fallback) {
    add("fallback", fmt::format("{} ran as {}{}: {}.", job,
                                collective.algorithm == Algorithm::kRing ? "a " : "",
                                name_of(collective.algorithm), *collective.fallback));
  }
  if (!collective.restarts.empty()) {
    add("restart",
        fmt::format("{} lost its tree and started again from its inputs: {}. Each time it waited "
                    "for switch.reconvergence and sharp.rebuild_time.",
                    job, list_of(collective.restarts)));
  }
  if (collective.wrong > 0) {
    add("wrong-result", fmt::format("{} has {} wrong elements. This is a bug in Weft.", job,
                                    collective.wrong.value_or(0)));
  }
  examine_shares(job, collective.time, shares);
  if (collective.time) examine_engines(job, shares);
}

void Diagnosis::examine_shares(const std::string& job, std::optional<Time> time,
                               const JobShares& shares) {
  if (!time) add("stalled", fmt::format("{} did not finish: {}.", job, waits(shares)));
  std::vector<std::string> failures;
  std::int64_t timeouts = 0;
  for (const auto& [node, share] : shares) {
    timeouts += share->transport.timeouts;
    for (const Complaint& failure : share->broken_connections) {
      auto text = fmt::format("{} gave up on {} ({})", fabric_.name(node),
                              fabric_.name(failure.peer), failure.detail);
      if (failures.empty() || failures.back() != text) failures.push_back(std::move(text));
    }
  }
  // A shorter job timed out only over its last ACKs, after it had finished.
  if (timeouts > 0 && time > timeout_in(fabric_)) {
    const double waited = static_cast<double>(timeouts) * in_nanoseconds(timeout_in(fabric_));
    timeout_share_ = std::max(timeout_share_, waited / in_nanoseconds(*time));
  }
  if (failures.empty()) return;
  add("retries-exhausted",
      fmt::format("{} lost connections: {}. nic.timeout and nic.retries set the patience.", job,
                  list_of(failures)));
}

/// Those who wait for a node with a failed connection come first: they are nearest to the cause.
std::string Diagnosis::waits(const JobShares& shares) const {
  std::vector<std::string> near;
  std::vector<std::string> far;
  for (const auto& [node, share] : shares) {
    for (const Complaint& wait : share->waits) {
      const bool peer_failed = !shares.at(wait.peer)->broken_connections.empty();
      (peer_failed ? near : far)
          .push_back(fmt::format("{} waits for {} ({})", fabric_.name(node),
                                 fabric_.name(wait.peer), wait.detail));
    }
  }
  near.insert(near.end(), far.begin(), far.end());
  return list_of(near);
}

std::string Diagnosis::outages() const {
  std::vector<std::string> links;
  for (std::size_t index = 0; index < fabric_.names.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    for (const LinkPlan& link : fabric_.node(node).links) {
      if (link.peer < node) continue;
      for (const std::string& span : outages_of(link)) {
        auto text = fmt::format("{} to {}, {}", fabric_.name(node), fabric_.name(link.peer), span);
        if (links.empty() || links.back() != text) links.push_back(std::move(text));
      }
    }
  }
  return list_of(links);
}

void Diagnosis::examine_timeouts(const Result& result) {
  const Totals& totals = result.totals;
  if (totals.timeouts == 0) return;
  const Time timeout = timeout_in(fabric_);
  const auto what =
      fmt::format("Senders timed out {} time{} and resent {} packets", totals.timeouts,
                  totals.timeouts == 1 ? "" : "s", totals.retransmitted_packets);
  const auto hog = std::ranges::find_if(result.ports, [&](const PortResult& port) {
    return port.lane.priority > roce::kControlPriority && port.lane.busy >= timeout / 2;
  });
  if (hog != result.ports.end()) {
    add("starved-acks",
        fmt::format("{}. Data at priority {} goes before ACKs, which have priority {}, and kept "
                    "links such as {} to {} busy. Give the workload a lower priority.",
                    what, number(hog->lane.priority), number(roce::kControlPriority), hog->node,
                    hog->peer));
  } else if (totals.drops() == 0) {
    add("spurious-timeouts", what +
                                 ", though nothing was lost: queues or pauses outlasted "
                                 "nic.timeout. Raise it.");
  }
  if (totals.drops() == 0 || timeout_share_ == 0) return;
  add("timeouts",
      fmt::format("{}. The time is {} the wait for nic.timeout ({}), and depends on "
                  "which frames the seed loses. Compare several seeds.",
                  what, timeout_share_ >= 0.5 ? "largely" : "partly", to_text(timeout)));
}

std::vector<Finding> Diagnosis::conclude(const Plan& plan, const runtime::Outcome& outcome,
                                         const Result& result) {
  Evidence evidence{plan, outcome, result};
  Findings causes;
  if (const auto links = outages(); !result.succeeded && !links.empty()) {
    causes.add("link-down", fmt::format("These links carried nothing: {}.", links));
  }
  for (const auto find : {find_standstills, find_slow_links, find_short_headroom, find_spreading,
                          find_resending, find_collisions, find_unfairness, find_stragglers}) {
    find(evidence, causes);
  }
  // No patience would have helped a sender behind a port that is held for ever.
  if (std::ranges::none_of(result.ports, [](const PortResult& port) { return port.lane.stuck; }))
    examine_timeouts(result);
  if (result.warm_up > Time{} && result.warm_up >= result.simulated) {
    add("long-warm-up",
        fmt::format("The run ended after {}, within statistics.warm_up ({}), so the "
                    "ports have no statistics. Shorten the warm-up.",
                    about(result.simulated), to_text(result.warm_up)));
  }
  std::vector<Finding> all = causes.list();
  std::ranges::move(findings_.list(), std::back_inserter(all));
  return all;
}

std::vector<Finding> Diagnosis::conclude_partial(const Result& result) {
  std::vector<Finding> all = findings_.list();
  all.insert(all.begin(),
             {"interrupted",
              fmt::format("The run was interrupted after {} of fabric time, so this result is "
                          "partial. The times of what finished stand, but leave out all that "
                          "takes longer. Totals go up to then, and the ports were not examined.",
                          about(result.simulated))});
  return all;
}

}  // namespace weft::experiment
