#include "roce/responder.h"

namespace weft::roce {

Responder::Responder(const NicSettings& settings, const ConnectionPlan& plan,
                     const MemoryTable& memory, CompletionQueue& completions,
                     TransportCounters& counters)
    : settings_(settings),
      plan_(plan),
      memory_(memory),
      completions_(completions),
      counters_(counters),
      expected_(plan.peer_first_psn) {}

Status Responder::handle_request(Time now, const Packet& packet) {
  const std::int32_t ahead = packet.psn - expected_;
  if (ahead < 0) {
    if (packet.ack_request && !answer_) answer(Syndrome::kAck);
    return Status::kSuccess;
  }
  if (ahead > 0) {
    if (!std::exchange(gap_reported_, true)) answer(Syndrome::kSequenceNak);
    return Status::kSuccess;
  }

  const auto segment = segment_of(packet.opcode);
  if (!segment || !is_well_formed(*segment, packet)) {
    answer(Syndrome::kInvalidRequestNak);
    return Status::kInvalidRequest;
  }
  if (receives_.empty() && (segment->write ? segment->immediate : segment->first)) {
    gap_reported_ = true;
    answer(static_cast<Syndrome>(number(Syndrome::kRnrNak) | settings_.rnr_timer));
    return Status::kSuccess;
  }
  const Status status = place(*segment, packet);
  if (status == Status::kSuccess) {
    acknowledge(now, packet);
  } else {
    answer(status == Status::kAccessError ? Syndrome::kAccessNak : Syndrome::kInvalidRequestNak);
  }
  return status;
}

bool Responder::is_well_formed(Segment segment, const Packet& packet) const {
  if (segment.first == message_.has_value()) return false;
  if (message_ && message_->write != segment.write) return false;
  const Bytes size{packet.payload_size};
  if (!segment.last) return size == settings_.mtu;
  return size <= settings_.mtu && (segment.first || size > Bytes{});
}

Status Responder::place(Segment segment, const Packet& packet) {
  Message message = message_.value_or(Message{.write = segment.write});
  if (segment.first && segment.write) {
    message.capacity = Bytes{packet.write_length};
    const auto data = memory_.resolve({packet.remote_key, packet.remote_address, message.capacity},
                                      Access::kRemoteWrite);
    if (!data) return Status::kAccessError;
    message.data = *data;
  } else if (segment.first) {
    message.capacity = receives_.front().request.local.size;
    message.data = receives_.front().data;
  }

  const Bytes size{packet.payload_size};
  const Bytes room = message.capacity - message.received;
  if (size > room || (segment.write && segment.last && size != room))
    return Status::kInvalidRequest;
  if (message.data != nullptr && packet.payload != nullptr) {
    std::memcpy(message.data + message.received.count(), packet.payload, packet.payload_size);
  }
  message.received += size;
  ++counters_.delivered_packets;
  counters_.delivered_bytes += size;

  if (!segment.last) {
    message_ = message;
    return Status::kSuccess;
  }
  message_.reset();
  msn_ = (msn_ + 1) & kPsnMask;
  if (!segment.write || segment.immediate) {
    complete_receive(Status::kSuccess, message.received,
                     segment.immediate ? std::optional{packet.immediate} : std::nullopt);
  }
  return Status::kSuccess;
}

void Responder::acknowledge(Time now, const Packet& packet) {
  expected_ = expected_ + 1;
  gap_reported_ = false;
  ++unanswered_;
  if (answer_) answer_ = Syndrome::kAck;  // A NAK that has not left yet is out of date.
  if (!packet.ack_request) return;
  const bool may_hold = plan_.ack_delay > Time{} && unanswered_ < settings_.ack_every &&
                        settings_.mtu * unanswered_ < plan_.window / 2;
  if (may_hold) {
    ack_due_ = std::min(ack_due_, now + plan_.ack_delay);
  } else {
    answer(Syndrome::kAck);
  }
}

void Responder::handle_timer(Time now) {
  if (now >= ack_due_) answer(Syndrome::kAck);
}

void Responder::answer(Syndrome syndrome) {
  answer_ = syndrome;
  ack_due_ = kNever;
}

void Responder::poll_answer(Packet& packet) {
  packet.opcode = Opcode::kAcknowledge;
  packet.syndrome = answer_.value_or(Syndrome::kAck);
  packet.psn = packet.syndrome == Syndrome::kAck ? expected_ + -1 : expected_;
  packet.msn = msn_;
  answer_.reset();
  unanswered_ = 0;
  ack_due_ = kNever;
}

void Responder::complete_receive(Status status, Bytes size,
                                 std::optional<std::uint32_t> immediate) {
  completions_.push_back(
      {plan_.qpn, receives_.front().request.id, Direction::kReceive, status, size, immediate});
  receives_.pop_front();
}

void Responder::fail() {
  while (!receives_.empty()) complete_receive(Status::kFlushed, Bytes{}, std::nullopt);
  message_.reset();
  ack_due_ = kNever;
}

}  // namespace weft::roce
