/// The part of `StandingFabric` that takes the daemons from idling through a run and back.
#include <fmt/core.h>

#include "containers/fabric_client.h"
#include "containers/rxe_speed.h"
#include "containers/standing_fabric.h"
#include "experiment/experiment_file.h"
#include "runtime/whole_file.h"

namespace weft::containers {
namespace {

using namespace std::chrono_literals;
using runtime::encode;
using runtime::Order;
using runtime::PacedClock;
using runtime::Query;
namespace order = runtime::order;

/// A paced run has no common instant at which to see that only housekeeping is left. It has stalled
/// once nothing has been delivered for longer than any connection keeps trying.
class StallWatch {
 public:
  explicit StallWatch(const experiment::FabricPlan& plan) {
    for (const hostagent::HostPlan& host : plan.hosts) {
      for (const hostagent::TaskPlan& task : host.tasks) {
        active_until_ =
            std::max(active_until_, task.assignment.stop.value_or(task.assignment.start));
        for (const roce::ConnectionPlan& connection : task.assignment.connections) {
          // A device rounds its timeout to a power of two.
          const int rounding = host.kind == hostagent::HostKind::kRxe ? 3 : 2;
          patience_ =
              std::max(patience_, connection.timeout * (host.nic.retries + 2) * rounding / 2);
        }
      }
    }
  }

  bool has_stalled(runtime::Progress progress) {
    const auto wall = DaemonGroup::Clock::now();
    if (std::exchange(delivered_, progress.delivered) != progress.delivered) {
      active_until_ = std::max(active_until_, progress.now);
      last_delivery_ = wall;
    }
    // Nodes that lag behind the clock get some wall time too.
    return progress.now > active_until_ + patience_ && wall > last_delivery_ + 2s;
  }

 private:
  Time active_until_;
  Time patience_;
  Bytes delivered_;
  DaemonGroup::Clock::time_point last_delivery_ = DaemonGroup::Clock::now();
};

}  // namespace

void StandingFabric::hold(Time end) {
  if (!std::exchange(pacing_, false)) return;
  queries_.discard_replies();
  is_silent_.assign(is_silent_.size(), false);
  queries_.send_to_living(encode(Query{runtime::query::Hold{end}}));
  queries_.discard_replies();
}

void StandingFabric::stop_idling() {
  if (!std::exchange(idling_, false)) return;
  hold({});
  orders_.discard_replies();
  idle_clock_.start = idle_clock_.now();
}

void StandingFabric::publish_slowdown(double slowdown) const {
  runtime::write_file(fabric_folder(options_.name) / kSlowdownFile, fmt::format("{}\n", slowdown));
}

void StandingFabric::idle() {
  const std::scoped_lock lock{mutex_};
  idle_clock_.origin_ns = PacedClock::wall_ns();
  idle_clock_.slowdown = idle_slowdown_;
  publish_slowdown(idle_slowdown_);
  orders_.send_to_living(encode(Order{order::Idle{idle_clock_}}));
  pacing_ = idling_ = true;
}

void StandingFabric::begin_run(const RunRequest& request,
                               const experiment::Experiment* experiment) {
  const std::scoped_lock lock{mutex_};
  stop_idling();
  if (experiment != nullptr && request.live_changes != live_.describe(idle_plan_.names)) {
    throw EmulatorError("the fabric was changed as the run began; run it again");
  }
  orders_.send_to_all(encode(Order{order::Drain{}}));
  orders_.collect<runtime::Ready>();

  board_.reset(nodes_of(request.plan));
  for_each_plan(request.plan, [&](const auto& plan) {
    std::optional<runtime::CapturePlan> capture;
    if (std::ranges::count(request.captured, plan.node.id) > 0) capture.emplace();
    orders_.send(number(plan.node.id),
                 encode(Order{order::Load{request.slowdown.has_value(), experiment != nullptr}}));
    orders_.send(number(plan.node.id), encode(plan, capture));
  });
  orders_.collect<runtime::Ready>();
  if (experiment != nullptr) run_ = {*experiment, request.slowdown.has_value()};
  if (request.slowdown) publish_slowdown(*request.slowdown);
}

std::vector<runtime::RunReport> StandingFabric::pace_run(const RunRequest& request,
                                                         runtime::Outcome& outcome,
                                                         const runtime::RunOptions& options) {
  // Time for every daemon and worker to hear of the start.
  const std::chrono::nanoseconds lead =
      20ms + 1ms * std::ssize(graph_.names()) + 10ms * std::ssize(active_rxe_hosts(request.plan));
  const PacedClock clock{PacedClock::wall_ns() + lead.count(), Time{},
                         request.slowdown.value_or(1)};
  {
    const std::scoped_lock lock{mutex_};
    pacing_ = true;
    orders_.send_to_all(encode(Order{order::Go{clock}}));
  }
  workers_.go(clock);
  StallWatch watch{request.plan};
  return orders_.collect<runtime::RunReport>([&] {
    bool work_remains = workers_.have_work();
    const bool stops = options.stops();
    runtime::Progress progress{std::max(Time{}, clock.now())};
    {
      const std::scoped_lock lock{mutex_};
      if (!pacing_) return;
      for (std::size_t node = 0; node < graph_.size(); ++node) {
        const auto work = ask<runtime::Work>(node, runtime::query::Work{});
        work_remains = work_remains || work.remains;
        progress.delivered += work.delivered;
        outcome.end = std::max(outcome.end, work.last_arrival);
      }
      outcome.is_partial = work_remains && stops;
      if (!work_remains || stops || watch.has_stalled(progress)) hold(outcome.end);
    }
    options.on_progress(progress);
  });
}

void StandingFabric::return_to_idle() {
  board_.abort();
  workers_.give_up();
  {
    const std::scoped_lock lock{mutex_};
    stop_idling();
    hold({});
    run_.reset();
  }
  orders_.discard_replies();
  orders_.send_to_living(encode(Order{order::Drain{}}));
  orders_.discard_replies();
  {
    const std::scoped_lock lock{mutex_};
    board_.reset(nodes_of(idle_plan_));
  }
  idle();
}

RunAnswer StandingFabric::run(const RunRequest& request, const runtime::RunOptions& options) {
  {
    const std::scoped_lock lock{mutex_};
    require_ready();
    require_answers();
  }
  if (Wiring{request.plan} != wiring_)
    throw InputError("the experiment has another topology than the fabric");
  for (const NodeId host : request.plan.rxe_hosts()) {
    if (workers_.has(host)) continue;
    throw InputError(fmt::format(
        "hosts: {} is a built-in host in the standing fabric; leave `hosts` out, or bring up a "
        "fabric from this file",
        graph_.name(host)));
  }
  const experiment::ExperimentFile file{
      experiment::parse_document(request.experiment, "the run's experiment")};
  std::unique_lock ordering{run_mutex_, std::defer_lock};
  // A run that was just given up may still be clearing away.
  if (!ordering.try_lock_for(2s))
    throw EmulatorError("another run has the fabric; wait for its end");

  if (active_rxe_hosts(request.plan).empty()) return perform(request, &file.experiment(), options);
  runtime::RxeHosts rxe = forecast(request.plan, options.on_progress);
  RunRequest paced = request;
  paced.slowdown = request.slowdown.value_or(rxe.slowdown);
  RunAnswer answer = perform(std::move(paced), &file.experiment(), options);
  rxe.times = job_times(request.plan, answer.outcome);
  answer.outcome.rxe = std::move(rxe);
  return answer;
}

runtime::RxeHosts StandingFabric::forecast(const experiment::FabricPlan& plan,
                                           const OnProgress& on_progress) {
  if (!rxe_speed_) {
    const Rate speed = measure_rxe_speed(experiment_, [&](const experiment::FabricPlan& trial) {
      const runtime::RunOptions unwatched{.on_progress = [](runtime::Progress) {}};
      return perform({.plan = trial, .slowdown = 1}, nullptr, unwatched).outcome;
    });
    const std::scoped_lock lock{mutex_};
    rxe_speed_ = speed;
  }
  return forecast_for(plan, rxe_speed_.value_or(kUnlimited), on_progress);
}

/// A worker knows when its tasks finished and what they hold, and its host's node what was sent.
void StandingFabric::add_workers_reports(runtime::Outcome& outcome) {
  for (auto& [host, report] : workers_.finish()) {
    std::vector<JobReport>& jobs = outcome.nodes[number(host)].jobs;
    for (std::size_t task = 0; task < jobs.size(); ++task) {
      report.jobs.at(task).transport = jobs[task].transport;
    }
    jobs = std::move(report.jobs);
  }
}

RunAnswer StandingFabric::perform(RunRequest request, const experiment::Experiment* experiment,
                                  const runtime::RunOptions& options) {
  RunAnswer answer{.outcome = {.slowdown = request.slowdown}};
  runtime::Outcome& outcome = answer.outcome;
  try {
    request.plan = workers_.connect(std::move(request.plan), request.slowdown.value_or(1));
    begin_run(request, experiment);
    std::vector<runtime::RunReport> reports;
    if (request.slowdown) {
      reports = pace_run(request, outcome, options);
      outcome.lateness.emplace();
    } else {
      orders_.send_to_all(encode(Order{order::Go{}}));
      reports = orders_.collect<runtime::RunReport>([&] {
        options.on_progress(board_.progress());
        if (options.stops()) board_.stop();
      });
      outcome = board_.outcome();
    }
    for (const NodeId node : request.captured) {
      answer.captures.push_back(std::move(reports.at(number(node)).capture));
    }
    for (runtime::RunReport& report : reports) {
      outcome.nodes.push_back(std::move(report.node));
      if (outcome.lateness) outcome.lateness->merge(report.lateness);
    }
    add_workers_reports(outcome);
    const std::scoped_lock lock{mutex_};
    if (run_) answer.changes = std::exchange(run_, std::nullopt)->changes;
  } catch (...) {
    return_to_idle();
    throw;
  }
  return_to_idle();
  return answer;
}

}  // namespace weft::containers
