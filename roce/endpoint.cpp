#include "roce/endpoint.h"

#include <stdexcept>

#include "roce/wire.h"

namespace weft::roce {

void Endpoint::connect(const ConnectionPlan& plan) {
  if (index_of(plan.qpn) != connections_.size()) {
    throw std::invalid_argument("queue pairs must be connected in the order of their numbers");
  }
  connections_.push_back(
      std::make_unique<Connection>(node_, settings_, plan, memory_, completions_));
}

void Endpoint::post_send(Time now, Qpn qpn, const SendRequest& request) {
  connection(qpn).pair.post_send(request);
  reschedule(now, connection(qpn));
}

void Endpoint::post_receive(Qpn qpn, const ReceiveRequest& request) {
  connection(qpn).pair.post_receive(request);
}

std::optional<Completion> Endpoint::poll_completion() {
  if (completions_.empty()) return std::nullopt;
  const Completion completion = completions_.front();
  completions_.pop_front();
  return completion;
}

void Endpoint::handle_frame(Time now, const Frame& frame) {
  const auto packet = parse_packet(frame);
  if (!packet || packet->destination != address_of(node_) ||
      index_of(packet->destination_qp) >= connections_.size() ||
      packet->source != address_of(connection(packet->destination_qp).pair.plan().peer) ||
      !icrc_holds(frame)) {
    ++discards_;
    return;
  }
  Connection& target = connection(packet->destination_qp);
  const Bytes before = target.pair.counters().delivered_bytes;
  target.pair.handle_packet(now, *packet);
  delivered_ += target.pair.counters().delivered_bytes - before;
  reschedule(now, target);
}

void Endpoint::handle_timer(Time now) {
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
  if (pair.has_control() && !std::exchange(connection.in_control_queue, true)) {
    control_.push_back(&connection);
    waiting_.insert(kControlPriority);
  }
  if (pair.has_data() && !std::exchange(connection.in_data_queue, true)) {
    const Priority priority = pair.plan().priority;
    data_[number(priority)].push({std::max(now, pair.paced_until()), turns_++, &connection});
    waiting_.insert(priority);
  }
  if (pair.deadline() < connection.timer_set_for) {
    connection.timer_set_for = pair.deadline();
    timers_.push({pair.deadline(), turns_++, &connection});
  }
}

Time Endpoint::ready_at(Priority priority) const {
  if (priority == kControlPriority && !control_.empty()) return Time{};
  return data_[number(priority)].top().at;
}

FramePtr Endpoint::poll_frame(Time now, Priority priority) {
  const bool control = priority == kControlPriority && !control_.empty();
  FramePtr frame = control ? poll_control(now) : poll_data(now, priority);
  if (data_[number(priority)].empty() && (priority != kControlPriority || control_.empty())) {
    waiting_.erase(priority);
  }
  return frame;
}

FramePtr Endpoint::poll_control(Time now) {
  Connection& next = *control_.front();
  control_.pop_front();
  next.in_control_queue = false;
  FramePtr frame = next.pair.poll_control();
  reschedule(now, next);
  return frame;
}

FramePtr Endpoint::poll_data(Time now, Priority priority) {
  auto& turns = data_[number(priority)];
  while (!turns.empty() && turns.top().at <= now) {
    Connection& next = *turns.top().connection;
    turns.pop();
    next.in_data_queue = false;
    if (!next.pair.has_data()) continue;  // An ACK, an RNR NAK or a failure came while it waited.
    FramePtr frame = next.pair.poll_data(now);
    reschedule(now, next);
    return frame;
  }
  return nullptr;
}

void Endpoint::report(Qpn qpn, JobReport& job) const {
  const QueuePair& pair = connection(qpn).pair;
  job.transport += pair.counters();
  if (pair.status() != Status::kSuccess) {
    job.broken_connections.push_back({pair.plan().peer, std::string{describe(pair.status())}});
  }
}

}  // namespace weft::roce
