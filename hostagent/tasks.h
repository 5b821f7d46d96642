/// The tasks of a host's plan, on any backend of the verbs.
#pragma once

#include "hostagent/redirected_verbs.h"

namespace weft::hostagent {

class Tasks {
 public:
  /// Their timers have this kind and the next two. Lower ones are free for the backend.
  static constexpr std::uint8_t kFirstTimerKind = 16;

  /// Keeps all of its arguments by reference. The plan's queue pairs exist already.
  Tasks(const HostPlan& plan, Verbs& verbs, NodeContext& context);

  /// For a host on a verbs device, which learns its plan's `peer_regions` only after its tasks have
  /// registered their own.
  void redirect(std::span<const RegionBinding> regions);
  void start();
  void handle_timer(Timer timer);
  /// A task on a failed connection never finishes, and the backend reports why.
  void handle_completion(const roce::Completion& completion);

  /// As `Node::prefetch_step`, for the task that had a completion in the last turn.
  void prefetch_step(int step);

  [[nodiscard]] bool have_work() const;
  /// In the order of the plan. Called last.
  void finish(std::span<JobReport> reports);

 private:
  enum TimerKind : std::uint8_t { kStart = kFirstTimerKind, kWake, kGiveUp };

  struct Running {
    std::unique_ptr<Task> task;
    Alarm alarm;
    bool failed = false;
    bool is_given_up = false;
    bool has_begun = false;
    bool has_activated = false;
    /// When another task let it go.
    std::optional<Time> started;
  };

  [[nodiscard]] std::uint32_t place_of(JobId job) const;
  /// Follows each call of a task: starts what it lets go, and tells of its end, and so on.
  void settle(std::uint32_t index);
  void follow_up(std::uint32_t index);
  void release(std::uint32_t index);

  const HostPlan& plan_;
  Verbs& verbs_;
  NodeContext& context_;
  /// Null where every peer's regions lie as planned.
  std::unique_ptr<RedirectedVerbs> redirected_;
  Reducer reducer_;
  std::vector<Running> running_;
  Fifo<std::uint32_t> unsettled_;
  /// By queue pair.
  std::vector<std::uint32_t> owners_;
  const Running* latest_ = nullptr;
};

}  // namespace weft::hostagent
