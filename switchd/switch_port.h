/// One port of a forwarding element: a queue for each of eight priorities, under PFC or credits.
#pragma once

#include <tuple>

#include "core/occupancy.h"
#include "roce/ethernet_port.h"
#include "roce/telemetry.h"
#include "switchd/credits.h"
#include "switchd/ecn_marker.h"
#include "switchd/lane_queues.h"
#include "switchd/switch_plan.h"
#include "switchd/watchdog.h"
#include "switchd/weighted_scheduler.h"

namespace weft::switchd {

/// What a hop touches stands first, and a priority has state only once a frame has waited there.
class alignas(kCacheLine) SwitchPort {
 public:
  /// The switch calls `serve` after any change, and `on_wake` and `serve` when `wake` expires.
  /// Call `configure` first.
  SwitchPort(const SwitchPlan& plan, PortId port, Timer wake);

  [[nodiscard]] roce::EthernetPort& ethernet() { return ethernet_; }
  /// Null on a link with PFC.
  [[nodiscard]] Credits* credits() const { return is_plain_ ? nullptr : credits_.get(); }
  /// Without a host's own frames, which wait in its memory.
  [[nodiscard]] Bytes queued(Priority priority) const {
    return waiting_.contains(priority) ? lanes_[number(priority)]->occupancy.length() : Bytes{};
  }

  /// The switch calls `poll_trips` when `watchdog` expires.
  void configure(const SwitchSettings& settings, Bytes largest_frame, Timer watchdog);

  /// How a frame would fare here. The lesser is the better.
  struct Prospect {
    bool dead;
    bool paused;
    /// Until it has left, behind all that waits.
    Time wait;

    bool operator<(const Prospect& other) const {
      return std::tie(dead, paused, wait) < std::tie(other.dead, other.paused, other.wait);
    }
  };
  [[nodiscard]] Prospect prospect_for(Time now, const Frame& frame) const;
  /// Tells of frames that enter the pipeline on their way here, and with a negative size leave it.
  void expect(Bytes size) { expected_ += size; }

  void enqueue(Time now, FramePtr frame, QueueChoice choice) {
    const Priority priority = frame->priority;
    Lane& lane = lanes_[number(priority)] ? *lanes_[number(priority)] : add_lane(priority);
    waiting_.insert(priority);
    if (!choice.is_own()) lane.occupancy.change(now, frame->size());
    if (takes_turns_) {
      lane.turns->queues.push(choice, std::move(frame));
    } else {
      lane.frames.push(std::move(frame));
    }
  }

  /// Asks the peer to stop sending a priority, for as long as this is refreshed, or to go on.
  void pause_peer(Priority priority);
  void resume_peer(Priority priority);
  [[nodiscard]] PrioritySet peer_paused() const { return peer_paused_; }
  /// Keeps just these paused besides, whatever is resumed.
  void hold_peer(PrioritySet priorities);
  /// Tells the peer again of every pause in force.
  void renew_pauses();
  /// True, once, if the peer's pauses are about to expire.
  bool poll_refresh(Time now);

  /// What a departed frame had been charged to.
  struct Departure {
    PortId ingress;
    Priority priority;
    VirtualLane ingress_lane;
    bool own;
    /// Of a host's own frame.
    std::uint32_t awaited_by;
    Bytes size;

    static Departure of(const Frame& frame, bool is_own) {
      return {frame.ingress,
              frame.priority,
              roce::lane_of(frame),
              is_own,
              is_own ? frame.awaited_by : 0,
              frame.size()};
    }
  };
  /// If the link is idle, starts a pause or a credit, or else the most urgent frame that may go.
  /// True if it was such a frame, and `departure` then tells of it.
  bool serve(NodeContext& context, Random& random, Departure& departure);
  /// Whether it takes no turns and has no watchdog. The next three are for such a port.
  [[nodiscard]] bool is_plain() const { return is_plain_; }
  /// Whether `enqueue` and `serve` would send a frame at once and do nothing else. `pass` then does
  /// that alone.
  [[nodiscard]] bool is_clear(Time now, Priority priority) const {
    return waiting_.empty() && to_announce_.empty() && refresh_at_ == kNever &&
           ethernet_.link().idle_from() <= now && ethernet_.paused_until(priority) <= now;
  }
  void pass(NodeContext& context, FramePtr frame) {
    if (roce::carries_telemetry(*frame)) stamp(context.now(), *frame, Bytes{});
    ethernet_.transmit(context, std::move(frame));
  }
  /// All that `serve` would do while the link is busy.
  void set_alarm(NodeContext& context);

  void on_wake(Time now) { alarm_.on_ring(now); }

  /// The priorities at which the watchdog trips now.
  PrioritySet poll_trips(NodeContext& context);
  /// Whether the watchdog drops the priority's frames, to the peer and from it.
  [[nodiscard]] bool drops(Time now, Priority priority) const {
    return !is_plain_ && watchdog_ && watchdog_->drops(now, priority);
  }
  /// Takes a waiting frame out unsent, if there is one.
  std::optional<Departure> drop_waiting(Time now, Priority priority);

  void prefetch_step(int step) const;

  void report(Time now, LiveCounters& counters) const;
  void read(Time at, Readings& readings);
  void finish(Time now, Time end, NodeReport& report);

 private:
  struct Turns {
    LaneQueues queues;
    /// Since when the link has been free for this priority, and no queue has had credit.
    Time starved_since = kNever;
  };
  struct Lane {
    FrameQueue frames;
    Occupancy occupancy;
    /// In place of `frames`, on a link with credits and on a host.
    std::unique_ptr<Turns> turns;
  };

  [[gnu::cold]] Lane& add_lane(Priority priority);
  /// These two are for a priority at which a frame has waited.
  [[nodiscard]] Lane& lane_at(Priority priority) const { return *lanes_[number(priority)]; }
  [[nodiscard]] Turns& turns_at(Priority priority) const { return *lane_at(priority).turns; }
  [[nodiscard]] Time starved_since(Priority priority) const {
    return credits_ && lanes_[number(priority)] ? turns_at(priority).starved_since : kNever;
  }
  void mark(Frame& frame);
  void stamp(Time now, Frame& frame, Bytes queued);
  [[nodiscard]] Time refresh_period() const;
  [[nodiscard]] PrioritySet pauses_in_force() const;
  /// In the past if no pause holds the priority back.
  [[nodiscard]] Time held_until(Time now, Priority priority) const {
    const Time until = ethernet_.paused_until(priority);
    return until > now && watchdog_ && watchdog_->in_storm(now, priority) ? Time{} : until;
  }
  void send_pause(NodeContext& context);
  /// Like `serve`. The last two are false if the priority, which has frames, may send none.
  bool send_most_urgent(NodeContext& context, Random& random, Departure& departure);
  bool send_by_weight(NodeContext& context, Random& random, Departure& departure);
  bool send_from(NodeContext& context, Priority priority, Random& random, Departure& departure);
  bool send_in_turn(NodeContext& context, Priority priority, Random& random, Departure& departure);
  void send(NodeContext& context, FramePtr frame, QueueChoice choice, Random& random,
            Departure& departure);
  void report_blockages(Time now, NodeReport& report) const;

  roce::EthernetPort ethernet_;
  /// When to renew the peer's pauses, or to ask it for credit.
  Time refresh_at_ = kNever;
  PrioritySet waiting_;
  /// The priorities whose state the peer has yet to be told.
  PrioritySet to_announce_;
  bool takes_turns_;
  bool is_plain_ = false;
  Alarm alarm_;
  EcnMarker marker_;
  std::array<std::unique_ptr<Lane>, kPriorities> lanes_;
  std::unique_ptr<Credits> credits_;
  std::unique_ptr<Watchdog> watchdog_;
  /// Null under strict scheduling.
  std::unique_ptr<WeightedScheduler> weights_;
  PrioritySet peer_paused_;
  PrioritySet peer_held_;
  Bytes expected_;
  /// The end of the warm-up, once that has passed.
  Time counted_from_;
};

}  // namespace weft::switchd
