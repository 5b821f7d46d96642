/// What the requester does where packets have an annex: it gives the congestion control what the
/// answers bring back, and under selective repeat resends only what was lost.
#include <bit>

#include "roce/requester.h"

namespace weft::roce {

void Requester::poll_packet(Time now, Packet& packet, Annex& annex) {
  annex.stamp = stamp_at(now);
  if (selective_) {
    const auto index = poll_selective(now, packet);
    if (!index) return;
    annex.placement = placement_of(*index);
  } else {
    poll_packet(now, packet);
  }
  if (segment_of(packet.opcode)) annex.telemetry = context_.dialect.blank_telemetry();
}

Status Requester::handle_annexed(Time now, const Packet& packet, const Annex& annex) {
  Status status{};
  if (selective_) {
    status = handle_selective(now, packet, annex);
  } else if (packet.opcode == Opcode::kAcknowledge) {
    status = handle_acknowledgement(now, packet);
  } else {
    status = handle_response(now, packet);
  }
  if (!context_.dialect.needs.acks || !annex.stamp) return status;
  const Bytes before = std::exchange(reported_, arrived());
  Feedback feedback{std::max(age_of(*annex.stamp, now), nanoseconds(1)), reported_ - before,
                    annex.telemetry ? &*annex.telemetry : nullptr};
  if (const Route& route = context_.attributes.path.route; !route.reroutings.empty()) {
    // Routes may have changed under the packet.
    feedback.length = std::ranges::max(route.length_at(now - feedback.rtt), route.length_at(now),
                                       {}, &PathLength::base_rtt);
  }
  context_.congestion->on_ack(now, feedback);
  update_window();
  return status;
}

Bytes Requester::load_before(const Message& message, std::int64_t index) const {
  const Bytes within = context_.mtu() * (index - message.first_packet);
  return message.bytes_before + std::min(within, message.local.size()) +
         context_.dialect.overhead * index;
}

Bytes Requester::arrived() const {
  if (selective_) return selective_->board.arrived();
  return messages_.empty() ? posted_bytes_ + context_.dialect.overhead * acked_
                           : load_before(messages_.front(), acked_);
}

Bytes Requester::in_flight() const {
  if (selective_) return selective_->board.in_flight();
  return load_before(messages_[current_], next_) - arrived();
}

bool Requester::can_resend() const {
  return selective_->board.first_lost().value_or(kNoLimit) < faulty_from_ &&
         selective_->board.in_flight() < congestion_window_;
}

bool Requester::can_send_selectively() const {
  if (selective_->probe_waiting || can_resend()) return true;
  if (!can_send_next()) return false;
  // A packet may overtake any other, so a fence waits for writes and sends too.
  const Message& message = messages_[current_];
  return !message.fence || acked_ >= message.first_packet;
}

const Requester::Message& Requester::message_at(std::int64_t index) const {
  return *std::ranges::upper_bound(messages_, index, {}, &Message::end_packet);
}

std::optional<std::int64_t> Requester::poll_selective(Time now, Packet& packet) {
  Selective& selective = *selective_;
  std::optional<std::int64_t> index;
  if (can_resend()) {
    index = selective.board.first_lost();
    const Message& message = message_at(*index);
    if (fetches(message.verb)) {
      fill_fetch(message, *index, packet);
    } else {
      fill_segment(message, *index, packet);
    }
    packet.psn = context_.attributes.first_psn + *index;
    packet.ack_request = true;
    asked_ = std::max(asked_, *index + 1);
    ++context_.counters.retransmitted_packets;
  } else if (selective.probe_waiting) {
    // An empty write that the responder takes for a duplicate, and so only answers.
    packet.opcode = Opcode::kWriteOnly;
    packet.psn = context_.attributes.first_psn + (acked_ - 1);
    packet.ack_request = true;
    ++selective.unanswered_probes;
  } else {
    index = next_;
    poll_packet(now, packet);
  }
  selective.probe_waiting = false;
  if (index) {
    const Message& message = message_at(*index);
    const Bytes size = load_before(message, *index + 1) - load_before(message, *index);
    selective.board.on_sent(now, *index, size, !segment_of(packet.opcode));
  }
  if (packet.ack_request) await_answer(now);
  return index;
}

std::optional<Placement> Requester::placement_of(std::int64_t index) const {
  const Message& message = message_at(index);
  const auto offset =
      static_cast<std::uint64_t>((context_.mtu() * (index - message.first_packet)).count());
  if (message.verb == Verb::kSend) return Placement{Be64{offset}, Be32{message.receives_before}};
  // A write's first packet has its RETH.
  if (message.verb != Verb::kWrite || offset == 0) return std::nullopt;
  return Placement{Be64{message.remote_address + offset}, Be32{number(message.remote_key)}};
}

void Requester::await_answer(Time now) {
  Selective& selective = *selective_;
  selective.probe_at = kNever;
  if (asked_ <= acked_ || waiting_for_receiver_) {
    selective.probe_waiting = false;
    return;
  }
  if (deadline_ == kNever) deadline_ = timeout_from(now);
  // The wait doubles, and a peer that stays silent is left to the timeout.
  constexpr int kMostProbes = 10;
  if (selective.unanswered_probes >= kMostProbes) return;
  selective.probe_at = now + selective.board.probe_wait() * (1 << selective.unanswered_probes);
}

void Requester::handle_selective_timer(Time now) {
  Selective& selective = *selective_;
  if (now >= selective.board.next_loss() && selective.board.find_losses(now)) {
    report_loss(now, Loss::kGap);
  }
  if (now < selective.probe_at) return;
  selective.probe_at = kNever;
  selective.probe_waiting = true;
}

Status Requester::take_selective_response(std::int64_t named, const Packet& packet) {
  // A request whose memory has gone fails in its turn.
  if (!selective_->board.awaits_response(named) || named >= faulty_from_) return Status::kSuccess;
  const Status status = place_response(message_at(named), named, packet);
  if (status == Status::kSuccess) selective_->board.on_response(named);
  return status;
}

void Requester::take_sack(const SelectiveAck& sack) {
  const std::int64_t highest = index_of(Psn{sack.highest.value() & kPsnMask});
  for (std::uint64_t bits = sack.arrived.value(); bits != 0; bits &= bits - 1) {
    selective_->board.on_held(highest - std::countr_zero(bits));
  }
}

Status Requester::handle_selective(Time now, const Packet& packet, const Annex& annex) {
  Selective& selective = *selective_;
  Scoreboard& board = selective.board;
  const std::int64_t named = index_of(packet.psn);
  if (named >= sent_) return Status::kSuccess;
  const bool answers_fetch = packet.opcode != Opcode::kAcknowledge;
  const int kind = kind_of(answers_fetch ? Syndrome::kAck : packet.syndrome);
  const Bytes arrived = board.arrived();
  const std::int64_t executed = board.executed();

  if (answers_fetch) {
    const Status status = take_selective_response(named, packet);
    if (status != Status::kSuccess) return status;
  }
  board.on_executed(now, kind == kind_of(Syndrome::kAck) ? named + 1 : named);
  if (annex.sack) take_sack(*annex.sack);
  if (annex.stamp) board.on_echo(now, age_of(*annex.stamp, now));
  if (board.find_losses(now)) report_loss(now, Loss::kGap);

  const Time receiver_ready = deadline_;
  if (board.executed() > executed) waiting_for_receiver_ = false;
  if (board.arrived() > arrived || board.executed() > executed) {
    timeouts_in_a_row_ = 0;
    deadline_ = kNever;
  }
  acknowledge(now, board.done());
  if (waiting_for_receiver_) deadline_ = receiver_ready;

  Status status = Status::kSuccess;
  if (kind == kind_of(Syndrome::kRnrNak) && named == board.executed() && !waiting_for_receiver_) {
    asked_ = std::max(asked_, named + 1);
    status = wait_for_receiver(now, packet.syndrome);
  } else if (kind == kind_of(Syndrome::kSequenceNak) && packet.syndrome != Syndrome::kSequenceNak &&
             named >= acked_) {
    selective.refused = named;
    selective.refusal = status_of(packet.syndrome);
  }
  selective.unanswered_probes = 0;
  await_answer(now);
  return acked_ >= selective.refused ? selective.refusal : status;
}

}  // namespace weft::roce
