/// An endpoint's frames and timers, and whose turn it is.
#include "roce/endpoint.h"

#include "roce/wire.h"

namespace weft::roce {

void Endpoint::handle_frame(Time now, const Frame& frame) {
  if (!deliver(now, frame)) ++discards_;
}

bool Endpoint::deliver(Time now, const Frame& frame) {
  const auto packet = parse_packet(frame);
  if (!packet || packet->destination != device_.address) return false;
  Rejections& rejections = device_.rejections;
  if (!icrc_holds(frame)) {
    ++rejections.bad_icrc;
    return false;
  }
  // A limited member of the partition may talk to a full member.
  constexpr std::uint16_t kFullMember = 0x8000;
  if ((packet->partition_key | kFullMember) != kDefaultPartition) {
    ++rejections.bad_pkey;
    return false;
  }
  Connection* target = find(packet->destination_qp);
  if (target == nullptr) {
    if (packet->destination_qp == kManagementQpn) return deliver_to_cm(now, *packet);
    ++rejections.unknown_qp;
    return false;
  }
  if (cm_ && target->pair.state() == QpState::kRtr) show_to_cm(now, *packet, *target);
  const Bytes before = target->pair.counters().delivered_bytes;
  if (!target->pair.handle_packet(now, *packet, frame)) return false;
  delivered_ += target->pair.counters().delivered_bytes - before;
  reschedule(now, *target);
  return true;
}

void Endpoint::handle_timer(Time now) {
  if (cm_) {
    cm_->handle_timer(now);
    serve_cm(now);
  }
  while (deadline() <= now) {
    const Turn turn = timers_.top();
    timers_.pop();
    if (turn.at != turn.connection->timer_set_for) continue;  // An earlier one replaced it.
    turn.connection->timer_set_for = kNever;
    turn.connection->pair.handle_timer(now);
    reschedule(now, *turn.connection);
  }
}

void Endpoint::reschedule(Time now, Connection& connection) {
  const QueuePair& pair = connection.pair;
  if (index_of(connection.id) < 64) lately_used_ |= std::uint64_t{1} << index_of(connection.id);
  if (pair.has_control() && !std::exchange(connection.in_control_queue, true)) {
    control_.push_back(&connection);
    waiting_.insert(kControlPriority);
  }
  if (pair.has_data() && !connection.awaits_departure &&
      !std::exchange(connection.in_data_queue, true)) {
    const Priority priority = pair.attributes().path.priority;
    data_[number(priority)].push({std::max(now, pair.paced_until()), turns_++, &connection});
    waiting_.insert(priority);
  }
  if (pair.deadline() < connection.timer_set_for) {
    connection.timer_set_for = pair.deadline();
    timers_.push({pair.deadline(), turns_++, &connection});
  }
}

void Endpoint::unschedule(const Connection& connection) {
  const auto remove_from = [&](std::priority_queue<Turn>& turns) {
    std::priority_queue<Turn> kept;
    for (; !turns.empty(); turns.pop()) {
      if (turns.top().connection != &connection) kept.push(turns.top());
    }
    turns = std::move(kept);
  };
  remove_from(timers_);
  for (Connection* const waiting : std::exchange(control_, {})) {
    if (waiting != &connection) control_.push_back(waiting);
  }
  for (const Priority priority : waiting()) {
    remove_from(data_[number(priority)]);
    if (is_idle(priority)) waiting_.erase(priority);
  }
}

Time Endpoint::ready_at(Priority priority) const {
  if (priority == kControlPriority && has_control()) return Time{};
  return data_[number(priority)].top().at;
}

FramePtr Endpoint::poll_frame(Time now, Priority priority, Await await) {
  const bool control = priority == kControlPriority && has_control();
  FramePtr frame = control ? poll_control(now) : poll_data(now, priority, await);
  if (is_idle(priority)) waiting_.erase(priority);
  return frame;
}

FramePtr Endpoint::poll_control(Time now) {
  while (!control_.empty()) {
    Connection& next = *control_.front();
    control_.pop_front();
    next.in_control_queue = false;
    if (!next.pair.has_control()) continue;  // A read's response has taken the ACK's place.
    FramePtr frame = next.pair.poll_control();
    reschedule(now, next);
    return frame;
  }
  return cm_ ? poll_cm_frame() : nullptr;
}

FramePtr Endpoint::poll_data(Time now, Priority priority, Await await) {
  auto& turns = data_[number(priority)];
  while (!turns.empty() && turns.top().at <= now) {
    Connection& next = *turns.top().connection;
    turns.pop();
    next.in_data_queue = false;
    if (!next.pair.has_data()) continue;  // An ACK, an RNR NAK or a failure came while it waited.
    FramePtr frame = next.pair.poll_data(now);
    if (next.source) draw_sends(next);
    if (await == Await::kDeparture) {
      frame->awaited_by = number(next.id);
      next.awaits_departure = true;
    }
    reschedule(now, next);
    return frame;
  }
  return nullptr;
}

void Endpoint::handle_departure(Time now, Qpn qpn) {
  Connection* const sender = find(qpn);
  if (sender == nullptr) return;
  sender->awaits_departure = false;
  reschedule(now, *sender);
}

void Endpoint::prefetch_step(int step) {
  if (step == 0) {
    to_prefetch_ = lately_used_ | used_before_;
    used_before_ = std::exchange(lately_used_, 0);
    prefetch(planned_.data(), std::bit_width(to_prefetch_) * sizeof(Connection*));
    if (!timers_.empty()) prefetch(&timers_.top());
    if (!data_[number(kDataPriority)].empty()) prefetch(&data_[number(kDataPriority)].top());
    return;
  }
  for (std::uint64_t left = to_prefetch_; left != 0; left &= left - 1) {
    const Connection* const connection = planned_[std::countr_zero(left)].get();
    if (step == 1) {
      prefetch(connection, sizeof *connection);
    } else if (connection != nullptr) {
      connection->pair.prefetch_parts();
    }
  }
}

}  // namespace weft::roce
