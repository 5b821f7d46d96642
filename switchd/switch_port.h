/// One port of a switch: eight queues under strict priority, and the pauses that it sends.
#pragma once

#include "core/occupancy.h"
#include "roce/ethernet_port.h"
#include "switchd/ecn_marker.h"

namespace weft::switchd {

class SwitchPort {
 public:
  /// The switch calls `serve` after any change, and `on_wake` and `serve` when `wake` expires.
  SwitchPort(const NodePlan& node, PortId port, const EcnSettings& ecn, Timer wake)
      : ethernet_(node, port), alarm_(wake), marker_(ecn, ethernet_.link().rate()) {}

  [[nodiscard]] roce::EthernetPort& ethernet() { return ethernet_; }
  [[nodiscard]] Bytes queued(Priority priority) const {
    return lanes_[number(priority)].occupancy.length();
  }

  void configure(const EcnSettings& ecn) { marker_ = {ecn, ethernet_.link().rate()}; }

  void enqueue(Time now, FramePtr frame) {
    Lane& lane = lanes_[number(frame->priority)];
    waiting_.insert(frame->priority);
    lane.occupancy.change(now, frame->size());
    lane.frames.push(std::move(frame));
  }

  /// Asks the peer to stop sending a priority, for as long as this is refreshed, or to go on.
  void pause_peer(Priority priority);
  void resume_peer(Priority priority);
  [[nodiscard]] PrioritySet peer_paused() const { return peer_paused_; }
  /// True, once, if the peer's pauses are about to expire.
  bool poll_refresh(Time now);

  /// What a departed frame had been charged to.
  struct Departure {
    PortId ingress;
    Priority priority;
    Bytes size;
  };
  /// If the link is idle, starts a pause frame or else the most urgent frame that may go.
  std::optional<Departure> serve(NodeContext& context, Random& random);
  void on_wake(Time now) { alarm_.on_ring(now); }

  void report(Time now, LiveCounters& counters) const;
  void finish(Time now, Time end, NodeReport& report);

 private:
  struct Lane {
    FrameQueue frames;
    Occupancy occupancy;
  };
  void send_pause(NodeContext& context);
  Departure send_from(NodeContext& context, Priority priority, Random& random);
  void set_alarm(NodeContext& context);

  roce::EthernetPort ethernet_;
  Alarm alarm_;
  PrioritySet waiting_;
  PrioritySet peer_paused_;
  /// The priorities whose state the peer has yet to be told.
  PrioritySet to_announce_;
  Time refresh_at_ = kNever;
  EcnMarker marker_;
  std::array<Lane, kPriorities> lanes_;
};

}  // namespace weft::switchd
