/// In place of a `HostPort`, for a host with several links or with credits: its NIC sits on the
/// internal port of a forwarding element, which also relays for other hosts.
#pragma once

#include "hostagent/host_plan.h"
#include "roce/endpoint.h"
#include "switchd/forwarder.h"

namespace weft::hostagent {

class RoutedPort {
 public:
  /// Keeps both arguments by reference. The plan has a router.
  RoutedPort(const HostPlan& plan, NodeContext& context)
      : context_(context), node_(plan.node.id), forwarder_(*plan.router, context) {}

  void start() { forwarder_.start(); }
  FramePtr receive(PortId port, FramePtr frame);
  void queue_stack_frame(FramePtr frame);
  void handle_update(const HostUpdate& update);
  void hold_peers(PrioritySet priorities) { forwarder_.hold_peers(priorities); }
  bool handle_timer(Timer timer);
  /// Each queue pair has one frame at a time at the port of its route, so that those of one port
  /// take turns, and a port that is held up holds up no other.
  void transmit(roce::Endpoint& endpoint);

  [[nodiscard]] LiveCounters counters(Time now) const { return forwarder_.counters(now); }
  void read(Time at, Readings& readings) { forwarder_.read(at, readings); }
  void prefetch_step(int step) const { forwarder_.prefetch_step(step); }
  void finish(Time end, PrioritySet /*waiting*/, NodeReport& report) {
    forwarder_.finish(end, report);
  }

 private:
  static constexpr std::uint8_t kWork = switchd::Forwarder::kFirstFreeTimerKind;

  /// True if a queue pair may send again.
  bool handle_departures(roce::Endpoint& endpoint);

  void originate(roce::Endpoint& endpoint, FramePtr frame);

  NodeContext& context_;
  NodeId node_;
  switchd::Forwarder forwarder_;
  Alarm work_{{.kind = kWork}};
  int stack_frames_ = 0;
  /// A frame has come straight back, and may have an answer of any priority.
  bool has_looped_ = false;
};

}  // namespace weft::hostagent
