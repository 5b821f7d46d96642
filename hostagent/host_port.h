/// A host's Ethernet port: it obeys and sends pauses, and shares the link between a source of RoCE
/// frames and the rest of the host's own IP stack.
#pragma once

#include "hostagent/host_plan.h"
#include "roce/ethernet_port.h"

namespace weft::hostagent {

/// After any call that changes it or its source, call `transmit`.
class HostPort {
 public:
  /// Keeps both arguments by reference.
  HostPort(const HostPlan& plan, NodeContext& context)
      : nic_(plan.nic),
        context_(context),
        random_(plan.node.random_stream()),
        port_(plan.node, PortId{}) {}

  void start() { port_.link().schedule_changes(context_, {.kind = kLinkChange}); }
  /// Null for a frame that the link lost, a pause, or what is not RoCE and the stack has taken.
  FramePtr receive(PortId port, FramePtr frame);
  /// Queues it at the priority of its DSCP, or drops it if that queue is full.
  void queue_stack_frame(FramePtr frame);
  void handle_update(const HostUpdate& update) {
    for (const LinkUpdate& link : update.links) {
      if (port_.handle_update(context_.now(), link)) renew_pauses();
    }
  }
  /// Keeps just these priorities paused at the peer.
  void hold_peers(PrioritySet priorities);
  /// True if the source's deadline may have come.
  bool handle_timer(Timer timer);

  /// Starts a frame if the link is idle and one may go, and sets the timers for what is left. The
  /// source has `waiting`, `ready_at`, `poll_frame` and `deadline`, as `roce::Endpoint` does.
  void transmit(auto& source) {
    const Time now = context_.now();
    if (!to_announce_.empty()) send_pause();
    // The stack has every other turn, or RoCE at line rate would keep a program's TCP out.
    if (port_.link().idle_from() <= now) {
      if (!stack_went_last_ && !stack_waiting_.empty()) send_first_of(stack_waiting_, source);
      send_first_of(with_stack(source.waiting()), source);
    }

    Time next = source.deadline();
    for (const Priority priority : with_stack(source.waiting())) {
      if (port_.paused_until(priority) > now) {
        pause_expiry_.ring_by(context_, port_.paused_until(priority));
      } else {
        const Time ready = stack_waiting_.contains(priority) ? now : source.ready_at(priority);
        next.lower_to(std::max(ready, port_.link().idle_from()));
      }
    }
    work_.ring_by(context_, next);
  }

  [[nodiscard]] LiveCounters counters(Time now) const;
  void read(Time at, Readings& readings) {
    port_.read(at, readings, [](Readings::Lane& /*lane*/) {});
  }
  void prefetch_step(int step) const {
    if (step == 1) port_.prefetch_counters();
  }
  /// `waiting` are the priorities in which the source still has frames.
  void finish(Time end, PrioritySet waiting, NodeReport& report) {
    port_.finish(context_.now(), end, waiting, report);
  }

 private:
  enum TimerKind : std::uint8_t { kWork, kPauseExpiry, kLinkChange, kOwnPause };

  struct StackQueue {
    FrameQueue frames;
    Bytes size;
  };

  [[nodiscard]] PrioritySet with_stack(PrioritySet waiting) const {
    return waiting | stack_waiting_;
  }
  void send_first_of(PrioritySet waiting, auto& source) {
    const Time now = context_.now();
    for (const Priority priority : waiting) {
      if (port_.link().idle_from() > now) break;
      if (port_.paused_until(priority) > now) continue;
      const bool is_stacks = stack_waiting_.contains(priority);
      if (FramePtr frame =
              is_stacks ? pop_stack_frame(priority) : source.poll_frame(now, priority)) {
        stack_went_last_ = is_stacks;
        port_.transmit(context_, std::move(frame));
      }
    }
  }
  FramePtr pop_stack_frame(Priority priority);
  void renew_pauses();
  /// As soon as the link is idle.
  void send_pause();

  const roce::NicSettings& nic_;
  NodeContext& context_;
  Random random_;
  Alarm work_{{.kind = kWork}};
  /// Waiting for a pause to end keeps no run alive.
  Alarm pause_expiry_{{.kind = kPauseExpiry, .housekeeping = true}};
  roce::EthernetPort port_;
  PrioritySet stack_waiting_;
  bool stack_went_last_ = false;
  /// The priorities whose state the peer has yet to be told.
  PrioritySet to_announce_;
  PrioritySet peer_held_;
  Time refresh_at_ = kNever;
  Alarm own_pause_{{.kind = kOwnPause, .housekeeping = true}};
  std::array<StackQueue, kPriorities> stack_queues_;
};

}  // namespace weft::hostagent
