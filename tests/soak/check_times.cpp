/// Bounds on the times of flows and collectives, from the links' rates and delays alone.
#include "tests/soak/checks.h"

namespace weft::soak {
namespace {

/// By node, the least delay from `source` (Bellman and Ford).
std::vector<Time> delays_from(const experiment::FabricPlan& fabric, NodeId source) {
  std::vector<Time> delays(fabric.names.size(), kNever);
  delays[number(source)] = Time{};
  for (std::vector open{source}; !open.empty();) {
    for (const NodeId node : std::exchange(open, {})) {
      for (const LinkPlan& link : fabric.node(node).links) {
        const Time delay = delays[number(node)] + link.delay;
        if (delay >= delays[number(link.peer)]) continue;
        delays[number(link.peer)] = delay;
        open.push_back(link.peer);
      }
    }
  }
  return delays;
}

/// For bare payload, on all of the node's links at once.
Time time_through(const experiment::FabricPlan& fabric, NodeId node, Bytes size) {
  Rate all;
  for (const LinkPlan& link : fabric.node(node).links) all += link.rate;
  return time_to_send(size, all);
}

void expect_no_sooner(Trial& trial, Invariant invariant, const std::string& job, Time time,
                      Time least) {
  trial.verdict.note_tested(invariant);
  trial.verdict.expect(invariant, time >= least, "{} took {} ps, and needs {}", job, time.count(),
                       least.count());
}

void check_flow_time(Trial& trial, const experiment::FlowResult& flow, bool links_change) {
  const experiment::FabricPlan& fabric = trial.plan.fabric;
  const std::string name =
      fmt::format("flow {} from {} to {}", number(flow.job), flow.from, flow.to);
  const std::int64_t crossings = flow.service == roce::Service::kRc ? 2 : 1;
  const Time least = delays_from(fabric, flow.from_id)[number(flow.to_id)] * crossings +
                     std::max(time_through(fabric, flow.from_id, flow.size),
                              time_through(fabric, flow.to_id, flow.size));
  expect_no_sooner(trial, Invariant::kJobsKeepRate, name, *flow.completion_time, least);
  // A detour may be better than the ideal's path, and flowlets may take several.
  const bool has_flowlets = trial.experiment.switches.routing == switchd::Routing::kFlowlet;
  if (flow.ideal_time && !links_change && !has_flowlets) {
    expect_no_sooner(trial, Invariant::kIdealIsLeast, name, *flow.completion_time,
                     *flow.ideal_time);
  }
}

/// What must cross the links of a rank, in one direction or the other.
Bytes least_traffic(const experiment::CollectiveJob& job, Rank rank) {
  using enum sharp::Operation;
  if (job.operation == kBarrier || job.operation == kAllToAll) return Bytes{};
  if (job.operation == kAllGather || job.operation == kReduceScatter) {
    return job.size - job.shape().block(rank).size;
  }
  return job.size;
}

void check_collective_time(Trial& trial, const experiment::CollectiveJob& job,
                           const experiment::CollectiveResult& collective) {
  using enum sharp::Operation;
  const experiment::FabricPlan& fabric = trial.plan.fabric;
  // With blocks, a small tensor leaves some pairs of ranks nothing to tell each other.
  const bool all_meet_root = job.operation == kAllReduce || job.operation == kBarrier ||
                             job.operation == kReduce || job.operation == kBroadcast;
  const std::vector<Time> delays = delays_from(fabric, job.ranks[number(job.root)]);
  Time least;
  for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
    const NodeId host = job.ranks[rank];
    least.raise_to(time_through(fabric, host, least_traffic(job, static_cast<Rank>(rank))));
    if (all_meet_root) least.raise_to(delays[number(host)]);
  }
  expect_no_sooner(trial, Invariant::kJobsKeepRate,
                   fmt::format("the {} of {} bytes", name_of(job.operation), job.size.count()),
                   *collective.time, least);
}

}  // namespace

void check_times(Trial& trial) {
  const bool links_change = std::ranges::any_of(nodes_of(trial.plan.fabric), [](const auto* node) {
    return std::ranges::any_of(node->links, [](const auto& link) { return !link.changes.empty(); });
  });
  for (const experiment::FlowResult& flow : trial.result.flows) {
    if (flow.completion_time) check_flow_time(trial, flow, links_change);
  }
  auto collective = trial.result.collectives.begin();
  for (const experiment::Job& any : trial.plan.jobs) {
    const auto* const job = std::get_if<experiment::CollectiveJob>(&any);
    if (job == nullptr) continue;
    if (collective->time && job->ranks.size() > 1) check_collective_time(trial, *job, *collective);
    ++collective;
  }
}

}  // namespace weft::soak
