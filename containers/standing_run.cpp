/// The part of `StandingFabric` that takes the daemons from idling through a run and back.
#include "containers/standing_fabric.h"
#include "experiment/experiment_file.h"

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
          patience_ = std::max(patience_, connection.timeout * (host.nic.retries + 2));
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

void StandingFabric::idle() {
  const std::scoped_lock lock{mutex_};
  idle_clock_.origin_ns = PacedClock::wall_ns();
  orders_.send_to_living(encode(Order{order::Idle{idle_clock_}}));
  pacing_ = true;
}

void StandingFabric::begin_run(const RunRequest& request,
                               const experiment::Experiment& experiment) {
  const std::scoped_lock lock{mutex_};
  hold({});
  orders_.discard_replies();
  idle_clock_.start = idle_clock_.now();
  if (request.live_changes != live_.describe(idle_plan_.names)) {
    throw EmulatorError("the fabric was changed as the run began; run it again");
  }
  orders_.send_to_all(encode(Order{order::Drain{}}));
  orders_.collect<runtime::Ready>();

  board_.reset(nodes_of(request.plan));
  for_each_plan(request.plan, [&](const auto& plan) {
    std::optional<runtime::CapturePlan> capture;
    if (std::ranges::count(request.captured, plan.node.id) > 0) capture.emplace();
    orders_.send(number(plan.node.id), encode(Order{order::Load{request.slowdown.has_value()}}));
    orders_.send(number(plan.node.id), encode(plan, capture));
  });
  orders_.collect<runtime::Ready>();
  run_ = {experiment, request.slowdown.has_value()};
}

std::vector<runtime::RunReport> StandingFabric::pace_run(
    const RunRequest& request, Time& end,
    const std::function<void(runtime::Progress)>& on_progress) {
  // Time for every daemon to hear of the start.
  const std::chrono::nanoseconds lead = 20ms + 1ms * std::ssize(graph_.names());
  const PacedClock clock{PacedClock::wall_ns() + lead.count(), Time{},
                         request.slowdown.value_or(1)};
  {
    const std::scoped_lock lock{mutex_};
    pacing_ = true;
    orders_.send_to_all(encode(Order{order::Go{clock}}));
  }
  StallWatch watch{request.plan};
  return orders_.collect<runtime::RunReport>([&] {
    runtime::Progress progress{std::max(Time{}, clock.now())};
    {
      const std::scoped_lock lock{mutex_};
      if (!pacing_) return;
      bool work_remains = false;
      for (std::size_t node = 0; node < graph_.size(); ++node) {
        const auto work = ask<runtime::Work>(node, runtime::query::Work{});
        work_remains = work_remains || work.remains;
        progress.delivered += work.delivered;
        end = std::max(end, work.last_arrival);
      }
      if (!work_remains || watch.has_stalled(progress)) hold(end);
    }
    on_progress(progress);
  });
}

void StandingFabric::return_to_idle() {
  board_.abort();
  {
    const std::scoped_lock lock{mutex_};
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

RunAnswer StandingFabric::run(const RunRequest& request,
                              const std::function<void(runtime::Progress)>& on_progress) {
  {
    const std::scoped_lock lock{mutex_};
    require_ready();
    require_answers();
  }
  if (Wiring{request.plan} != wiring_)
    throw InputError("the experiment has another topology than the fabric");
  const experiment::ExperimentFile file{
      experiment::parse_document(request.experiment, "the run's experiment")};
  std::unique_lock ordering{run_mutex_, std::defer_lock};
  // A run that was just given up may still be clearing away.
  if (!ordering.try_lock_for(2s))
    throw EmulatorError("another run has the fabric; wait for its end");

  RunAnswer answer;
  std::vector<runtime::RunReport> reports;
  try {
    begin_run(request, file.experiment());
    if (request.slowdown) {
      reports = pace_run(request, answer.outcome.end, on_progress);
      answer.outcome.lateness.emplace();
    } else {
      orders_.send_to_all(encode(Order{order::Go{}}));
      reports = orders_.collect<runtime::RunReport>([&] { on_progress(board_.progress()); });
      answer.outcome.end = board_.outlook().last_arrival;
    }
    const std::scoped_lock lock{mutex_};
    answer.changes = std::exchange(run_, std::nullopt)->changes;
  } catch (...) {
    return_to_idle();
    throw;
  }
  return_to_idle();

  for (const NodeId node : request.captured) {
    answer.captures.push_back(std::move(reports.at(number(node)).capture));
  }
  for (runtime::RunReport& report : reports) {
    answer.outcome.nodes.push_back(std::move(report.node));
    if (answer.outcome.lateness) answer.outcome.lateness->merge(report.lateness);
  }
  return answer;
}

}  // namespace weft::containers
