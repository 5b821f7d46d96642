/// The forwarding element: it routes frames between ports, through a shared buffer or on credits.
/// Every switch is one, and a host with several links has one inside.
#pragma once

#include "core/fifo.h"
#include "roce/take_oldest.h"
#include "switchd/load_balancer.h"
#include "switchd/next_hop.h"
#include "switchd/shared_buffer.h"
#include "switchd/switch_port.h"

namespace weft::switchd {

class Forwarder {
 public:
  /// Its timers have lower kinds than this.
  static constexpr std::uint8_t kFirstFreeTimerKind = 8;

  /// Keeps both arguments by reference.
  Forwarder(const SwitchPlan& plan, NodeContext& context);

  void start();
  /// The short way for most frames: an IP packet that crosses a switch with PFC, ECMP and no
  /// pipeline. If this is false nothing has changed, and the frame is for `handle_frame`.
  bool forward_plainly(PortId port, FramePtr& frame);
  /// Gives back a frame for the node's own address, which holds no buffer.
  FramePtr handle_frame(PortId port, FramePtr frame);
  void handle_timer(Timer timer);
  void handle_links(std::span<const LinkUpdate> links);
  /// They come into force after the reconvergence delay.
  void handle_routes(const topologies::RouteTable& routes);
  void configure(const SwitchSettings& settings, std::span<const PortOverride> overrides);
  /// Keeps just these paused on every port with PFC, beside those that the buffer pauses.
  void hold_peers(PrioritySet priorities);

  /// Sends a frame of the node's own; null is nothing. A switch's takes room in the buffer.
  void originate(FramePtr frame);
  [[nodiscard]] bool has_room_for_engine(Priority priority) const {
    const std::uint8_t dscp = plan_.engine.nic.dscp_at(priority);
    return buffer_.has_room_for_engine(classify(buffer_.internal_port(), dscp));
  }
  /// On a host, for each of its frames that has begun to leave or is dropped: its `awaited_by`.
  std::optional<std::uint32_t> poll_departure() { return roce::take_oldest(departures_); }
  void count_discard() { ++discards_; }

  void prefetch_step(int step) const;

  [[nodiscard]] LiveCounters counters(Time now) const;
  void read(Time at, Readings& readings) {
    for (SwitchPort& port : ports_) port.read(at, readings);
  }
  void finish(Time end, NodeReport& report);

 private:
  enum TimerKind : std::uint8_t {
    kPortWake,
    kLinkChange,
    kRouteChange,
    kLiveRouteChange,
    kWatchdog,
    kPipeline
  };
  /// A timer of the pipeline holds the lane above the port.
  static constexpr int kLaneShift = 16;

  void take_settings(const SwitchSettings& settings, std::span<const PortOverride> overrides);
  [[nodiscard]] Priority classify(PortId ingress, std::uint8_t dscp) const {
    return dscp_maps_.empty() ? roce::priority_of(dscp) : dscp_maps_[number(ingress)][dscp];
  }
  FramePtr handle_on_credit(SwitchPort& ingress, FramePtr frame, bool lost);
  /// Leaves `frame` as it is unless it has gone into a queue. True if it is for this node.
  bool route(FramePtr& frame);
  void forward(Hop hop, FramePtr& frame);
  void leave_pipeline(Timer timer);
  void handle_arp(const Frame& frame);
  bool admit(const Frame& frame, PortId egress);
  bool admit_otherwise(const Frame& frame, PortId egress);
  [[nodiscard]] bool joins(PortId ingress, PortId egress) const;
  void enqueue(Hop hop, FramePtr frame, bool own = false);
  void serve(SwitchPort& first);
  /// Returns the port that now has something to tell its peer, if one has.
  SwitchPort* release(const SwitchPort::Departure& departure);
  /// True if the port now has a resume to send.
  bool release_from_buffer(PortId ingress, Priority priority, Bytes size);
  void wake(PortId id);
  void review_watchdog(SwitchPort& port);
  void review_pauses(PortId id);
  void follow_link(SwitchPort& port, bool renews_pauses);
  /// Whether the buffer and the credits are charged with just the frames that are here.
  [[nodiscard]] bool accounts_balance() const;

  const SwitchPlan& plan_;
  NodeContext& context_;
  Random random_;
  std::uint64_t ecmp_seed_;
  /// Whether a frame goes from its ingress to its queue in no time.
  bool is_instant_;
  /// Whether `forward_plainly` applies.
  bool is_plain_ = false;
  NodeId id_;
  const topologies::RouteTable* routes_;
  std::vector<SwitchPort> ports_;
  SharedBuffer buffer_;
  /// By ingress, the internal port included. Empty if no port has one.
  std::vector<std::array<Priority, kCodePoints>> dscp_maps_;
  LoadBalancer balancer_;
  FrameQueue pipeline_;
  Time bus_idle_from_;
  Fifo<std::uint32_t> departures_;
  topologies::RouteTable live_routes_;
  Fifo<topologies::RouteTable> coming_routes_;
  std::int64_t discards_ = 0;
};

}  // namespace weft::switchd
