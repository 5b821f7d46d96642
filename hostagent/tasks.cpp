#include "hostagent/tasks.h"

#include "roce/endpoint.h"
#include "roce/take_oldest.h"

namespace weft::hostagent {

Tasks::Tasks(const HostPlan& plan, Verbs& verbs, NodeContext& context)
    : plan_(plan), verbs_(verbs), context_(context), reducer_(plan.reduce_rate) {
  if (plan.kind == HostKind::kRxe || !plan.peer_regions.empty()) {
    redirected_ = std::make_unique<RedirectedVerbs>(plan, verbs);
    redirect(plan.peer_regions);
  }
  for (const TaskPlan& task : plan.tasks) {
    const auto index = static_cast<std::uint32_t>(running_.size());
    owners_.insert(owners_.end(), task.assignment.connections.size(), index);
    const TaskContext needs{task.assignment, redirected_ ? *redirected_ : verbs,
                            reducer_,        plan.nic.mtu,
                            plan.payload,    plan.data_seed,
                            plan.data};
    // A flow wakes only to stop, which a fabric that stands still need not wait for.
    const Timer wake{index, kWake, holds_alternative<FlowEnd>(task.role)};
    running_.push_back(
        {std::visit([&](const auto& role) { return role.make(needs); }, task.role), Alarm{wake}});
  }
}

void Tasks::redirect(std::span<const RegionBinding> regions) { redirected_->add(regions); }

void Tasks::start() {
  for (std::uint32_t index = 0; index < running_.size(); ++index) {
    const Assignment& assignment = plan_.tasks[index].assignment;
    if (!assignment.is_held) context_.set_timer(assignment.start, {index, kStart});
    if (assignment.until != kNever) context_.set_timer(assignment.until, {index, kGiveUp});
  }
}

void Tasks::handle_timer(Timer timer) {
  Running& running = running_[timer.index];
  if (running.is_given_up) return;
  if (timer.kind == kGiveUp) {
    running.is_given_up = true;
    for (const auto& each : plan_.tasks[timer.index].assignment.connections) verbs_.close(each.qpn);
    return;
  }
  if (timer.kind == kStart) {
    running.task->start(context_.now());
    running.has_begun = true;
  } else {
    running.alarm.on_ring(context_.now());
    running.task->handle_timer(context_.now());
  }
  settle(timer.index);
}

void Tasks::handle_completion(const roce::Completion& completion) {
  const std::uint32_t index = owners_[roce::index_of(completion.qpn)];
  Running& running = running_[index];
  if (running.is_given_up) return;
  if (completion.status != roce::Status::kSuccess) {
    running.failed = true;
    return;
  }
  latest_ = &running;
  running.task->handle_completion(context_.now(), completion);
  settle(index);
}

std::uint32_t Tasks::place_of(JobId job) const {
  const auto found = std::ranges::lower_bound(
      plan_.tasks, job, {}, [](const TaskPlan& task) { return task.assignment.job; });
  return static_cast<std::uint32_t>(found - plan_.tasks.begin());
}

void Tasks::settle(std::uint32_t index) {
  follow_up(index);
  while (const auto next = roce::take_oldest(unsettled_)) follow_up(*next);
}

void Tasks::follow_up(std::uint32_t index) {
  Running& running = running_[index];
  while (const auto job = running.task->poll_release()) release(place_of(*job));
  running.alarm.ring_by(context_, running.task->deadline());

  const std::optional<Activation>& activation = plan_.tasks[index].assignment.when_done;
  if (!activation || !running.has_begun || !running.task->is_done() ||
      std::exchange(running.has_activated, true)) {
    return;
  }
  unsettled_.push_back(place_of(activation->job));
  running_[unsettled_.back()].task->activate(context_.now(), activation->gate);
}

void Tasks::release(std::uint32_t index) {
  Running& running = running_[index];
  running.started = context_.now();
  if (running.is_given_up) return;
  if (const Time launch = plan_.tasks[index].assignment.launch; launch > Time{}) {
    return context_.set_timer(context_.now() + launch, {index, kStart});
  }
  running.task->start(context_.now());
  running.has_begun = true;
  unsettled_.push_back(index);
}

void Tasks::prefetch_step(int step) {
  constexpr std::size_t kLargestTask = 12 * kCacheLine;
  if (latest_ == nullptr) return;
  if (step == 0) {
    prefetch(latest_);
    prefetch(owners_.data());
  } else if (step == 1) {
    prefetch(std::exchange(latest_, nullptr)->task.get(), kLargestTask);
  }
}

bool Tasks::have_work() const {
  for (std::size_t index = 0; index < running_.size(); ++index) {
    const Running& running = running_[index];
    const bool is_wanted = running.started || !plan_.tasks[index].assignment.is_spare;
    if (is_wanted && !running.is_given_up && !running.failed && !running.task->is_done())
      return true;
  }
  return false;
}

void Tasks::finish(std::span<JobReport> reports) {
  for (std::size_t index = 0; index < running_.size(); ++index) {
    if (running_[index].is_given_up) reports[index].broken_connections.clear();
    reports[index].started = running_[index].started;
    running_[index].task->finish(reports[index]);
  }
}

}  // namespace weft::hostagent
