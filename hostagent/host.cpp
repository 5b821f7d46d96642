#include "hostagent/host.h"

#include "hostagent/nic.h"

namespace weft::hostagent {
namespace {

enum TimerKind : std::uint8_t { kTaskStart = Nic::kTimerKinds, kTaskWake };

class Host final : public LiveNode<HostUpdate> {
 public:
  Host(const HostPlan& plan, NodeContext& context)
      : plan_(plan),
        context_(context),
        nic_(plan.node, plan.nic, context),
        reducer_(plan.reduce_rate) {
    for (const TaskPlan& task : plan.tasks) {
      const auto index = static_cast<std::uint32_t>(tasks_.size());
      for (const auto& connection : task.assignment.connections) {
        nic_.endpoint().connect(connection);
        owners_.push_back(index);
      }
      const TaskContext needs{task.assignment, nic_,         reducer_,
                              plan.nic.mtu,    plan.payload, plan.data_seed};
      tasks_.push_back({std::visit([&](const auto& role) { return role.make(needs); }, task.role),
                        Alarm{{index, kTaskWake}}});
    }
  }

  void start() override {
    nic_.start();
    for (std::uint32_t index = 0; index < tasks_.size(); ++index) {
      context_.set_timer(plan_.tasks[index].assignment.start, {index, kTaskStart});
    }
  }

  void handle_frame(PortId /*port*/, FramePtr frame) override {
    nic_.handle_frame(*frame);
    settle();
  }

  void handle_timer(Timer timer) override {
    if (timer.kind < Nic::kTimerKinds) {
      nic_.handle_timer(timer);
    } else {
      Running& running = tasks_[timer.index];
      if (timer.kind == kTaskStart) {
        running.task->start(context_.now());
      } else {
        running.alarm.on_ring(context_.now());
        running.task->handle_timer(context_.now());
      }
      running.alarm.ring_by(context_, running.task->deadline());
    }
    settle();
  }

  void handle_stack_frame(FramePtr frame) override {
    nic_.handle_stack_frame(std::move(frame));
    settle();
  }

  void handle_update(const HostUpdate& update) override {
    for (const LinkUpdate& link : update.links) nic_.handle_update(link);
    settle();
  }

  [[nodiscard]] Bytes delivered() const override { return nic_.delivered(); }
  [[nodiscard]] LiveCounters counters(Time now) const override { return nic_.counters(now); }
  [[nodiscard]] bool has_work() const override {
    return std::ranges::any_of(
        tasks_, [](const Running& running) { return !running.failed && !running.task->is_done(); });
  }

  NodeReport finish(Time end) override {
    NodeReport report;
    nic_.finish(end, report);
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      const Assignment& assignment = plan_.tasks[index].assignment;
      JobReport& job = report.jobs.emplace_back(JobReport{.job = assignment.job});
      for (const auto& connection : assignment.connections) {
        nic_.endpoint().report(connection.qpn, job);
      }
      tasks_[index].task->finish(job);
    }
    return report;
  }

 private:
  struct Running {
    std::unique_ptr<Task> task;
    Alarm alarm;
    bool failed = false;
  };

  /// Hands the completions to their tasks, and lets the NIC send what they post. A task on a failed
  /// connection never finishes, and the NIC reports why.
  void settle() {
    while (const auto completion = nic_.endpoint().poll_completion()) {
      Running& running = tasks_[owners_[roce::index_of(completion->qpn)]];
      if (completion->status != roce::Status::kSuccess) {
        running.failed = true;
        continue;
      }
      running.task->handle_completion(context_.now(), *completion);
      running.alarm.ring_by(context_, running.task->deadline());
    }
    nic_.transmit();
  }

  const HostPlan& plan_;
  NodeContext& context_;
  Nic nic_;
  Reducer reducer_;
  std::vector<Running> tasks_;
  /// By queue pair.
  std::vector<std::uint32_t> owners_;
};

}  // namespace

std::unique_ptr<LiveNode<HostUpdate>> make_host(const HostPlan& plan, NodeContext& context) {
  return std::make_unique<Host>(plan, context);
}

}  // namespace weft::hostagent
