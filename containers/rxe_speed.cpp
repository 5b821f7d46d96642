#include "containers/rxe_speed.h"

#include <cmath>

#include "containers/supervisor.h"
#include "experiment/planner.h"
#include "experiment/result.h"
#include "experiment/simulated_fabric.h"

namespace weft::containers {
namespace {

/// A machine's speed varies, and a link is full only if its host is ahead of it all the time.
constexpr double kReserve = 2;

/// By the wall clock. A host takes about a millisecond to react, which would outweigh a shorter
/// run.
constexpr Time kShortestRun = milliseconds(500);

/// Neither slow links nor small buffers may be what a trial measures.
void remove_limits(experiment::FabricPlan& plan) {
  const auto widen = [](NodePlan& node) {
    for (LinkPlan& link : node.links)
      link = {link.peer, link.peer_port, gbps(100), microseconds(1)};
  };
  for (hostagent::HostPlan& host : plan.hosts) {
    widen(host.node);
    for_each_connection(host, [](roce::ConnectionPlan& each) { each.line_rate = gbps(100); });
  }
  for (switchd::SwitchPlan& each : plan.switches) {
    widen(each.node);
    each.settings = {};
  }
}

/// Returns whether a flow had a duration. Such a flow may be meant to outlast anyone's patience.
bool make_quick(experiment::FabricPlan& plan) {
  bool shortened = false;
  for (hostagent::HostPlan& host : plan.hosts) {
    host.payload = PayloadMode::kNone;
    for (hostagent::TaskPlan& task : host.tasks) {
      if (!task.assignment.stop) continue;
      task.assignment.stop = task.assignment.start;
      shortened = true;
    }
  }
  for (switchd::SwitchPlan& each : plan.switches) each.engine.payload = PayloadMode::kNone;
  return shortened;
}

/// A host's cost is by the packet, so this is the rate that its packets would make if they were
/// full.
double demand_on(const hostagent::HostPlan& host, const runtime::Outcome& simulated) {
  // Short packets come in bursts at the link's rate, which their mean rate hides.
  constexpr double kBurstiness = 4;
  const NodeReport& report = simulated.nodes[number(host.node.id)];
  std::int64_t sent = 0;
  std::int64_t received = 0;
  Bytes size;
  for (const LaneReport& lane : report.lanes) {
    if (lane.priority == roce::kControlPriority) continue;
    sent += lane.packets;
    size += lane.wire_bytes;
  }
  for (const JobReport& job : report.jobs) {
    received += job.transport.delivered_packets;
    size += job.transport.delivered_bytes;
  }
  Time first = kNever;
  for (const hostagent::TaskPlan& task : host.tasks) first = std::min(first, task.assignment.start);
  if (simulated.end <= first || size == Bytes{}) return 0;

  const auto real = [](auto quantity) { return static_cast<double>(quantity.count()); };
  const double mean =
      8e9 * real(host.nic.mtu * std::max(sent, received)) / in_nanoseconds(simulated.end - first);
  const double peak =
      real(host.node.links.front().rate) * real(host.nic.mtu * (sent + received)) / real(size);
  return std::min(peak, kBurstiness * mean);
}

bool has_faults(const experiment::FabricPlan& plan) {
  return std::ranges::any_of(nodes_of(plan), [](const NodePlan* node) {
    return std::ranges::any_of(node->links,
                               [](const LinkPlan& link) { return !link.changes.empty(); });
  });
}

/// Upwards. They are all that the measurement has.
double to_two_digits(double slowdown) {
  const double allowed = std::clamp(slowdown, kSlowdowns.low, kSlowdowns.high);
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(allowed)) - 1));
  return std::ceil(allowed / unit) * unit;
}

}  // namespace

Rate measure_rxe_speed(experiment::Experiment fabric, const TrialRunner& run) {
  constexpr Time kLongEnough = milliseconds(250);
  constexpr Bytes kLargestTrial = mebibytes(32);
  fabric.payload = PayloadMode::kReal;
  fabric.faults.clear();
  fabric.workload.clear();
  fabric.nic = {.mtu = fabric.nic.mtu, .cc = roce::LineRateSettings{}, .timeout = seconds(2)};
  fabric.collectives = {.slice = fabric.nic.mtu};

  const experiment::FabricPlan idle = make_plan(fabric).fabric;
  std::vector<NodeId> hosts = idle.rxe_hosts();
  if (idle.hosts.size() < 2) return kUnlimited;
  if (hosts.size() < 2) hosts.push_back(NodeId{hosts.front() == NodeId{0} ? 1U : 0U});
  experiment::AllReduce trial;
  trial.ranks.emplace();
  for (const NodeId host : hosts) trial.ranks->push_back(idle.name(host));

  // The first trial only warms the hosts up.
  const Bytes first = fabric.nic.mtu * 64;
  for (trial.size = first;; trial.size = trial.size * 4) {
    fabric.workload = {trial};
    experiment::Plan plan = make_plan(fabric);
    remove_limits(plan.fabric);
    const experiment::Result result = collect(plan, run(plan.fabric));
    if (!result.succeeded) {
      throw EmulatorError("the rxe hosts failed a trial all-reduce: " +
                          (result.findings.empty() ? "" : result.findings.front().message));
    }
    const experiment::CollectiveResult& ring = result.collectives.front();
    const Time time = ring.time.value_or(kNever);
    if (trial.size == first || (time < kLongEnough && trial.size * 4 <= kLargestTrial)) continue;
    const double bits = 8.0 * static_cast<double>((ring.wire_bytes / ring.ranks).count());
    return Rate{std::llround(bits / in_nanoseconds(time) * 1e9)};
  }
}

std::vector<Time> job_times(const experiment::FabricPlan& plan, const runtime::Outcome& outcome) {
  std::vector<Time> times;
  for (const hostagent::HostPlan& host : plan.hosts) {
    for (std::size_t task = 0; task < host.tasks.size(); ++task) {
      const hostagent::Assignment& assignment = host.tasks[task].assignment;
      const auto finished = outcome.nodes[number(host.node.id)].jobs[task].finished;
      times.resize(std::max<std::size_t>(times.size(), number(assignment.job) + 1));
      Time& time = times[number(assignment.job)];
      time = std::max(time, finished.value_or(Time{}) - assignment.start);
    }
  }
  return times;
}

runtime::RxeHosts forecast_for(const experiment::FabricPlan& plan, Rate speed,
                               const std::function<void(runtime::Progress)>& on_progress) {
  experiment::FabricPlan quick = plan;
  const bool shortened = make_quick(quick);
  const runtime::Outcome simulated =
      simulate(quick, {.on_progress = [&](runtime::Progress /*its own*/) { on_progress({}); }});
  runtime::RxeHosts forecast{.speed = speed};
  if (!shortened) forecast.builtin_times = job_times(plan, simulated);
  double demand = 0;
  for (const NodeId id : plan.rxe_hosts()) {
    const hostagent::HostPlan& host = plan.hosts[number(id)];
    if (!host.tasks.empty()) forecast.names.push_back(plan.name(id));
    demand = std::max({demand, static_cast<double>(host.node.links.front().rate.count()),
                       demand_on(host, simulated)});
  }
  const double least = demand / static_cast<double>(speed.count());
  forecast.least_slowdown = to_two_digits(least);
  // After a fault a run may wait for timeouts, which such stretching would turn into hours.
  const bool may_stretch = !shortened && simulated.end > Time{} && !has_faults(plan);
  const double stretched =
      may_stretch ? in_nanoseconds(kShortestRun) / in_nanoseconds(simulated.end) : 1;
  forecast.slowdown = to_two_digits(std::max(least * kReserve, stretched));
  return forecast;
}

}  // namespace weft::containers
