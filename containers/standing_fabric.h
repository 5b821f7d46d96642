/// The daemons of a standing fabric once all have joined, and all that can be asked of them.
#pragma once

#include <mutex>

#include "containers/daemon_group.h"
#include "containers/live_changes.h"
#include "containers/supervisor.h"
#include "containers/verbs_workers.h"
#include "containers/wiring.h"
#include "runtime/board.h"

namespace weft::containers {

/// What a daemon hands over as it joins.
struct Member {
  runtime::Descriptor orders;
  runtime::Descriptor queries;
  runtime::Descriptor space;
  int process = 0;
};

/// Any thread may call it. Until `start` has returned, all but `status` and `counters` refuse.
class StandingFabric {
 public:
  explicit StandingFabric(const SupervisorOptions& options);

  [[nodiscard]] const topologies::Graph& graph() const { return graph_; }

  /// Wires the members, which stand in order of id, and lets them idle.
  void start(std::vector<Member> members);

  FabricStatus status();
  FabricCounters counters(CountersRequest request);
  void change(const LinkRequest& request);
  void change(const SetRequest& request);
  runtime::CaptureChunk read_capture(NodeId node, std::int64_t id);
  void end_capture(NodeId node, std::int64_t id);
  /// One at a time. `options` must have `on_progress`; the captures are those of the request.
  RunAnswer run(const RunRequest& request, const runtime::RunOptions& options);

 private:
  /// These need `mutex_`.
  [[nodiscard]] bool is_alive(std::size_t node) const;
  void require_ready() const;
  /// Throws an `EmulatorError` if the daemon is dead, or takes more than a few seconds to answer.
  template <class Expected>
  Expected ask(std::size_t node, const runtime::Query& query,
               const runtime::OutgoingMessage* more = nullptr) {
    await_answer(node, query, more);
    return queries_.receive<Expected>(node);
  }
  void await_answer(std::size_t node, const runtime::Query& query,
                    const runtime::OutgoingMessage* more);
  /// So that nothing is left half done for a daemon that has been stopped.
  void require_answers();
  void apply(const LiveChange& change);
  void send_updates(const experiment::FabricPlan& plan, const LiveChange& change, bool of_run);
  void hold(Time end);
  /// Needs `run_mutex_` too.
  void stop_idling();

  /// These need `run_mutex_`, and take `mutex_` themselves.
  using OnProgress = std::function<void(runtime::Progress)>;
  /// Measures the rxe hosts, unless that has been done.
  runtime::RxeHosts forecast(const experiment::FabricPlan& plan, const OnProgress& on_progress);
  /// A trial has no experiment. Live changes pass it by, and it leaves no trace in the counters.
  RunAnswer perform(RunRequest request, const experiment::Experiment* experiment,
                    const runtime::RunOptions& options);
  void begin_run(const RunRequest& request, const experiment::Experiment* experiment);
  std::vector<runtime::RunReport> pace_run(const RunRequest& request, runtime::Outcome& outcome,
                                           const runtime::RunOptions& options);
  void add_workers_reports(runtime::Outcome& outcome);
  void return_to_idle();
  void publish_slowdown(double slowdown) const;
  void idle();

  SupervisorOptions options_;
  experiment::Experiment experiment_;
  topologies::Graph graph_;

  /// Guards the live state and the queries.
  std::mutex mutex_;
  experiment::LiveState live_;
  experiment::FabricPlan idle_plan_;
  Wiring wiring_;
  std::vector<Member> members_;
  bool ready_ = false;
  double idle_slowdown_;
  std::optional<Rate> rxe_speed_;
  DaemonGroup queries_;
  /// By node: a query is overdue.
  std::vector<bool> is_silent_;
  /// The daemons run on a clock, and wait for a `Hold`.
  bool pacing_ = false;
  /// That clock is the idle one.
  bool idling_ = false;
  FabricCounters cleared_;
  struct Run {
    experiment::Experiment experiment;
    bool paced;
    std::vector<std::string> changes;
  };
  std::optional<Run> run_;

  /// Guards the orders, the workers and the board.
  std::timed_mutex run_mutex_;
  DaemonGroup orders_;
  VerbsWorkers workers_;
  runtime::Board board_;
  runtime::PacedClock idle_clock_;
};

}  // namespace weft::containers
