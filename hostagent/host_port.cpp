#include "hostagent/host_port.h"

#include "roce/ipv4.h"

namespace weft::hostagent {

FramePtr HostPort::receive(PortId port, FramePtr frame) {
  using Arrival = roce::EthernetPort::Arrival;
  const Arrival arrival = port_.receive(context_.now(), *frame, random_,
                                        [&](std::uint8_t dscp) { return nic_.priority_at(dscp); });
  if (arrival != Arrival::kLost) context_.note_arrival(port, *frame);
  if (arrival != Arrival::kForTheNode) return nullptr;
  frame->ingress = port;
  if (frame->icrc_state == IcrcState::kAbsent && context_.pass_to_stack(*frame)) return nullptr;
  return frame;
}

void HostPort::queue_stack_frame(FramePtr frame) {
  constexpr Bytes kLongestQueue = mebibytes(1);
  const auto ip = roce::find_ipv4(frame->header_bytes());
  frame->priority = ip ? nic_.priority_at(ip->dscp()) : Priority{};
  StackQueue& queue = stack_queues_[number(frame->priority)];
  if (queue.size >= kLongestQueue) {
    ++port_.lane(frame->priority).buffer_drops;
    return;
  }
  stack_waiting_.insert(frame->priority);
  queue.size += frame->size();
  queue.frames.push(std::move(frame));
}

FramePtr HostPort::pop_stack_frame(Priority priority) {
  StackQueue& queue = stack_queues_[number(priority)];
  FramePtr frame = queue.frames.pop();
  queue.size -= frame->size();
  if (queue.frames.empty()) stack_waiting_.erase(priority);
  return frame;
}

void HostPort::hold_peers(PrioritySet priorities) {
  renew_pauses();
  peer_held_ = priorities;
  renew_pauses();
}

void HostPort::renew_pauses() {
  for (const Priority priority : peer_held_) to_announce_.insert(priority);
}

void HostPort::send_pause() {
  const LinkEnd& link = port_.link();
  if (link.idle_from() > context_.now()) return own_pause_.ring_by(context_, link.idle_from());
  port_.transmit(context_, roce::pause_for(peer_held_, std::exchange(to_announce_, {})));
  refresh_at_ =
      peer_held_.empty() ? kNever : context_.now() + roce::pause_refresh_period(link.rate());
  own_pause_.ring_by(context_, refresh_at_);
}

bool HostPort::handle_timer(Timer timer) {
  const Time now = context_.now();
  if (timer.kind == kLinkChange) {
    if (port_.handle_link_change(now)) renew_pauses();
  } else if (timer.kind == kOwnPause) {
    own_pause_.on_ring(now);
    if (now >= refresh_at_) {
      renew_pauses();
    } else {
      own_pause_.ring_by(context_, refresh_at_);
    }
  } else {
    (timer.kind == kWork ? work_ : pause_expiry_).on_ring(now);
  }
  return timer.kind == kWork;
}

LiveCounters HostPort::counters(Time now) const {
  std::vector<LaneReport> lanes = port_.lanes(now);
  for (LaneReport& lane : lanes) lane.queued = stack_queues_[number(lane.priority)].size;
  return {.lanes = std::move(lanes)};
}

}  // namespace weft::hostagent
