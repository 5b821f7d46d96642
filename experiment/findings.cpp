#include "experiment/findings.h"

#include <fmt/format.h>

#include "core/quantity.h"

namespace weft::experiment {
namespace {

constexpr std::size_t kMostListed = 12;

std::string list_of(std::span<const std::string> items) {
  const auto listed = items.first(std::min(items.size(), kMostListed));
  std::string text = fmt::format("{}", fmt::join(listed, "; "));
  if (listed.size() < items.size())
    text += fmt::format("; and {} more", items.size() - listed.size());
  return text;
}

bool ends_dead(const LinkPlan& link) {
  return !link.changes.empty() && (!link.changes.back().up || link.changes.back().loss == 1);
}

}  // namespace

void Diagnosis::add(const std::string& kind, std::string message) {
  if (++counts_[kind] <= kMostListed) findings_.push_back({kind, std::move(message)});
}

void Diagnosis::examine(const FlowResult& flow, bool data_is_right, const JobShares& shares) {
  const auto job = fmt::format("The flow from {} to {}", flow.from, flow.to);
  if (!data_is_right) add("wrong-result", job + " delivered wrong data. This is a bug in Weft.");
  examine_shares(job, flow.completion_time.has_value(), shares);
}

void Diagnosis::examine(const CollectiveResult& collective, const JobShares& shares) {
  const auto job = fmt::format("The {} all-reduce of {}", name_of(collective.requested),
                               to_text(collective.size));
  if (collective.fallback) {
    add("fallback", fmt::format("{} ran as a {}: {}.", job, name_of(collective.algorithm),
                                *collective.fallback));
  }
  if (collective.wrong > 0) {
    add("wrong-result", fmt::format("{} has {} wrong elements. This is a bug in Weft.", job,
                                    collective.wrong.value_or(0)));
  }
  examine_shares(job, collective.time.has_value(), shares);
}

void Diagnosis::examine_shares(const std::string& job, bool finished, const JobShares& shares) {
  if (!finished) add("stalled", fmt::format("{} did not finish: {}.", job, waits(shares)));
  std::vector<std::string> failures;
  for (const auto& [node, share] : shares) {
    for (const Complaint& failure : share->broken_connections) {
      auto text = fmt::format("{} gave up on {} ({})", fabric_.name(node),
                              fabric_.name(failure.peer), failure.detail);
      if (failures.empty() || failures.back() != text) failures.push_back(std::move(text));
    }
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

std::string Diagnosis::dead_links() const {
  std::vector<std::string> links;
  for (std::size_t index = 0; index < fabric_.names.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    for (const LinkPlan& link : fabric_.node(node).links) {
      if (link.peer < node || !ends_dead(link)) continue;
      links.push_back(fmt::format("{} to {}, since {}", fabric_.name(node), fabric_.name(link.peer),
                                  to_text(link.changes.back().at)));
    }
  }
  return list_of(links);
}

std::vector<Finding> Diagnosis::conclude(const Result& result) {
  for (const auto& [kind, count] : counts_) {
    if (count <= kMostListed) continue;
    findings_.push_back({kind, fmt::format("The same holds for {} more.", count - kMostListed)});
  }
  if (const auto links = dead_links(); !result.succeeded && !links.empty()) {
    add("link-down", fmt::format("These links carry nothing: {}.", links));
  }

  std::vector<std::string> stuck;
  for (const PortResult& port : result.ports) {
    if (!port.lane.stuck) continue;
    stuck.push_back(
        fmt::format("{} to {} at priority {}", port.node, port.peer, number(port.lane.priority)));
  }
  if (!stuck.empty()) {
    add("deadlock", fmt::format("PFC holds these queues for ever: {}.", list_of(stuck)));
  }
  if (result.totals.timeouts > 0 && result.totals.drops() == 0) {
    add("spurious-timeouts",
        fmt::format("Senders timed out {} times and resent {} packets, though nothing was lost: "
                    "queues or pauses outlasted nic.timeout. Raise it.",
                    result.totals.timeouts, result.totals.retransmitted_packets));
  }
  return std::move(findings_);
}

}  // namespace weft::experiment
