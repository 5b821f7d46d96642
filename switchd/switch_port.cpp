#include "switchd/switch_port.h"

#include "roce/ipv4.h"

namespace weft::switchd {

void SwitchPort::pause_peer(Priority priority) {
  peer_paused_.insert(priority);
  to_announce_.insert(priority);
}

void SwitchPort::resume_peer(Priority priority) {
  peer_paused_.erase(priority);
  to_announce_.insert(priority);
}

bool SwitchPort::poll_refresh(Time now) {
  if (now < refresh_at_) return false;
  refresh_at_ = kNever;
  return true;
}

std::optional<SwitchPort::Departure> SwitchPort::serve(NodeContext& context, Random& random) {
  std::optional<Departure> departure;
  if (ethernet_.link().idle_from() <= context.now()) {
    if (!to_announce_.empty()) {
      send_pause(context);
    } else {
      for (const Priority priority : waiting_) {
        if (ethernet_.paused_until(priority) > context.now()) continue;
        departure = send_from(context, priority, random);
        break;
      }
    }
  }
  set_alarm(context);
  return departure;
}

// Each pause frame renews every pause in force, so one deadline serves them all.
void SwitchPort::send_pause(NodeContext& context) {
  roce::Pause pause{.priorities = std::exchange(to_announce_, {})};
  for (const Priority priority : peer_paused_) {
    pause.priorities.insert(priority);
    pause.quanta[number(priority)] = roce::kLongestPause;
  }
  ethernet_.transmit(context, pause);
  const Time lifetime = roce::pause_time(roce::kLongestPause, ethernet_.link().rate());
  refresh_at_ = peer_paused_.empty() ? kNever : context.now() + lifetime / 2;
}

SwitchPort::Departure SwitchPort::send_from(NodeContext& context, Priority priority,
                                            Random& random) {
  Lane& lane = lanes_[number(priority)];
  FramePtr frame = lane.frames.pop();
  if (lane.frames.empty()) waiting_.erase(priority);
  const Departure departure{frame->ingress, priority, frame->size()};
  lane.occupancy.change(context.now(), Bytes{} - departure.size);

  if (marker_.should_mark(lane.occupancy.length(), random)) {
    auto ip = roce::find_ipv4(frame->header_bytes());
    if (ip && ip->ecn() != roce::Ecn::kNotCapable && ip->ecn() != roce::Ecn::kCongested) {
      ip->header.tos |= number(roce::Ecn::kCongested);
      roce::rewrite(*frame, *ip);
      ++ethernet_.lane(priority).ecn_marks;
    }
  }
  ethernet_.transmit(context, std::move(frame));
  return departure;
}

void SwitchPort::set_alarm(NodeContext& context) {
  Time ready = to_announce_.empty() ? refresh_at_ : Time{};
  for (const Priority priority : waiting_) {
    ready = std::min(ready, ethernet_.paused_until(priority));
  }
  alarm_.ring_by(context, std::max(ready, ethernet_.link().idle_from()));
}

void SwitchPort::report(Time now, LiveCounters& counters) const {
  for (LaneReport lane : ethernet_.lanes(now)) {
    lane.queued = queued(lane.priority);
    lane.queue_max = std::max(lane.queued, lanes_[number(lane.priority)].occupancy.peak());
    counters.lanes.push_back(lane);
  }
}

void SwitchPort::finish(Time now, Time end, NodeReport& report) {
  for (std::size_t index = 0; index < kPriorities; ++index) {
    Occupancy& occupancy = lanes_[index].occupancy;
    occupancy.settle(end);
    if (occupancy.peak() == Bytes{}) continue;
    LaneReport& lane = ethernet_.lane(static_cast<Priority>(index));
    lane.queue_p50 = occupancy.percentile(50);
    lane.queue_p99 = occupancy.percentile(99);
    lane.queue_max = occupancy.peak();
  }
  ethernet_.finish(now, end, waiting_, report);
}

}  // namespace weft::switchd
