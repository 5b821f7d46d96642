/// The port that switches and NICs share: it addresses frames, obeys pauses, and counts by
/// priority.
#pragma once

#include <functional>

#include "core/link.h"
#include "core/prefetch.h"
#include "roce/credit.h"
#include "roce/pause.h"

namespace weft::roce {

class EthernetPort {
 public:
  EthernetPort(const NodePlan& node, PortId port);

  [[nodiscard]] const LinkEnd& link() const { return link_; }

  /// In the past if the priority may send.
  [[nodiscard]] Time paused_until(Priority priority) const {
    return flow_control_ ? flow_control_->paused_until[number(priority)] : Time{};
  }

  /// Sends at `frame->priority`, which is not paused, on an idle link.
  void transmit(NodeContext& context, FramePtr frame, VirtualLane virtual_lane = {}) {
    const Priority priority = frame->priority;
    const Bytes charge = link_.charge(*frame);
    write_header(frame->header, 0, addresses_);
    if (virtual_lane != VirtualLane{}) {
      frame->header[kLaneByte] |= std::byte{number(virtual_lane)} << 4;
    }
    LaneReport& counters = lane(priority);
    leaving_ = priority;
    ++counters.packets;
    counters.wire_bytes += charge;
    counters.busy += link_.transmit(context, std::move(frame), charge);
  }

  /// Needs an idle link; no pause holds a pause frame back.
  void transmit(NodeContext& context, const Pause& pause);
  void transmit(NodeContext& context, const Credit& credit);

  enum class Arrival { kForTheNode, kLost, kFlowControl };
  /// After `kFlowControl`, look again at what may be sent. The link may damage the frame.
  /// `classify` is the node's way from a DSCP to the priority under which that is counted.
  Arrival receive(Time now, Frame& frame, Random& random, const auto& classify) {
    if (link_.has_changed()) [[unlikely]] {
      if (!link_.survives(now, frame, random)) return lose(frame, classify);
      if (frame.icrc_state != IcrcState::kAbsent && link_.corrupts(random)) {
        damage(frame, random, classify);
      }
    }
    return is_mac_control(frame) ? obey(now, frame) : Arrival::kForTheNode;
  }

  /// Applies the link's next planned change. True if the peer must be told again of the pauses in
  /// force: a link that comes back up has lifted them, and a pause lasts as long as the rate says.
  bool handle_link_change(Time now);
  /// The same for a change that was not planned.
  bool handle_update(Time now, const LinkUpdate& update);

  /// The counters of one priority, made on first use.
  LaneReport& lane(Priority priority) {
    changed_.insert(priority);
    const std::uint8_t place = lane_places_[number(priority)];
    return place != 0 ? lanes_[place - 1] : add_lane(priority);
  }

  /// The counters of each priority that has been used, with the time paused up to `until`.
  [[nodiscard]] std::vector<LaneReport> lanes(Time until) const;
  /// Adds those of the same lanes that may have changed since the last call, or all if `readings`
  /// wants that, without what has yet to leave of the frame on the link. `amend` may add to each.
  void read(Time at, Readings& readings, auto&& amend) {
    const PrioritySet changed = std::exchange(changed_, {});
    const PrioritySet wanted = readings.wants_all || flow_control_ ? PrioritySet::all() : changed;
    const Time left = link_.idle_from() - at;
    if (leaving_ && left > Time{}) changed_.insert(*leaving_);
    for (const Priority priority : wanted) {
      const std::uint8_t place = lane_places_[number(priority)];
      const Time paused = last_pause(priority, at);
      if (place == 0 && paused == Time{}) continue;
      static constexpr LaneReport kUnused;
      const LaneReport& counts = place != 0 ? lanes_[place - 1] : kUnused;
      Readings::Lane& lane = readings.lanes.emplace_back();
      lane.port = link_.port();
      lane.priority = priority;
      const Time unsent = priority == leaving_ ? std::max(left, Time{}) : Time{};
      lane.busy = counts.busy - unsent;
      lane.total.sent =
          counts.wire_bytes - std::min(counts.wire_bytes, bytes_in(unsent, link_.rate()));
      lane.total.paused = counts.paused + paused;
      lane.total.ecn_marks = static_cast<std::uint32_t>(counts.ecn_marks);
      lane.total.buffer_drops = static_cast<std::uint32_t>(counts.buffer_drops);
      amend(lane);
    }
  }
  /// The counters that sending touches, of the last frame's priority.
  void prefetch_counters() const {
    if (leaving_) prefetch(&lanes_[lane_places_[number(*leaving_)] - 1]);
  }
  /// Adds this port's counters to `report`. `waiting` are the priorities that still have frames.
  void finish(Time now, Time end, PrioritySet waiting, NodeReport& report);

 private:
  using Classifier = std::function<Priority(std::uint8_t)>;

  struct PastPause {
    Priority priority;
    Time since;
    Time until;
  };
  struct FlowControl {
    std::array<Time, kPriorities> paused_until{};
    std::array<Time, kPriorities> paused_since{};
    /// Those that have been counted since the port last sent a packet. A run ends with its last
    /// packet, so they may yet prove to lie beyond its end.
    std::vector<PastPause> latest;
    std::int64_t packets_before_latest = 0;
    /// Those that this port has sent.
    std::int64_t pause_frames = 0;
    std::int64_t resume_frames = 0;
    std::int64_t credit_frames = 0;
  };

  FlowControl& flow_control();
  /// How much of the latest pause lies before `until`. The counters have the earlier ones.
  [[nodiscard]] Time last_pause(Priority priority, Time until) const {
    if (!flow_control_) return Time{};
    return std::max(Time{}, std::min(paused_until(priority), until) -
                                flow_control_->paused_since[number(priority)]);
  }
  [[gnu::cold]] LaneReport& add_lane(Priority priority);
  Arrival lose(const Frame& frame, const Classifier& classify);
  void damage(Frame& frame, Random& random, const Classifier& classify);
  Arrival obey(Time now, const Frame& frame);
  void lift_pauses(Time now);
  void count_pause(PastPause pause);
  void pause_until(Time now, Priority priority, Time until);

  LinkEnd link_;
  /// Destination, then source.
  std::array<MacAddress, 2> addresses_;
  /// Of the last frame, unless that was flow control.
  std::optional<Priority> leaving_;
  std::array<std::uint8_t, kPriorities> lane_places_{};
  /// Null until the first pause or credit.
  std::unique_ptr<FlowControl> flow_control_;
  std::vector<LaneReport> lanes_;
  PrioritySet changed_;
};

}  // namespace weft::roce
