#include "roce/requester.h"

namespace weft::roce {
namespace {

Status status_of(Syndrome nak) {
  switch (nak) {
    case Syndrome::kInvalidRequestNak: return Status::kInvalidRequest;
    case Syndrome::kAccessNak: return Status::kAccessError;
    default: return Status::kRemoteOperationError;
  }
}

}  // namespace

Time rnr_wait(std::uint8_t code) {
  // In units of 10 us the codes from 1 run 1, 2, 3, 4, 6, 8, 12, 16 ..., and 0 stands for 32.
  if (code == 1) return microseconds(10);
  const int step = code == 0 ? 32 : code;
  return microseconds(5) * ((2 + step % 2) << (step / 2));
}

Requester::Requester(const NicSettings& settings, const ConnectionPlan& plan,
                     CompletionQueue& completions, TransportCounters& counters)
    : settings_(settings),
      plan_(plan),
      completions_(completions),
      counters_(counters),
      window_(plan.window / settings.mtu) {}

void Requester::post(const SendRequest& request, const std::byte* data) {
  const std::int64_t packets =
      std::max<std::int64_t>(1, divide_up(request.local.size.count(), settings_.mtu.count()));
  messages_.push_back({request, data, posted_, posted_ + packets});
  posted_ += packets;
}

Bytes Requester::retract() {
  Bytes size;
  while (!messages_.empty() && messages_.back().first_packet >= std::max<std::int64_t>(sent_, 1)) {
    size += messages_.back().request.local.size;
    posted_ = messages_.back().first_packet;
    messages_.pop_back();
  }
  return size;
}

void Requester::poll_packet(Time now, Packet& packet) {
  const Message& message = messages_[current_];
  const SendRequest& request = message.request;
  const Bytes offset = settings_.mtu * (next_ - message.first_packet);
  const bool last = next_ + 1 == message.end_packet;

  packet.opcode = opcode_of({.write = request.remote.has_value(),
                             .first = next_ == message.first_packet,
                             .last = last,
                             .immediate = request.immediate.has_value()});
  packet.psn = plan_.first_psn + next_;
  if (request.remote) {
    packet.remote_address = request.remote->address;
    packet.remote_key = request.remote->key;
    packet.write_length = static_cast<std::uint32_t>(request.local.size.count());
  }
  packet.immediate = request.immediate.value_or(0);
  packet.payload_size =
      static_cast<std::uint32_t>(std::min(settings_.mtu, request.local.size - offset).count());
  packet.payload = message.data == nullptr ? nullptr : message.data + offset.count();

  // After a timeout it may be the ACK that was lost, so the first packet resent asks again.
  const bool probe = timeouts_in_a_row_ > 0 && next_ == acked_;
  if (next_ < sent_) ++counters_.retransmitted_packets;
  ++next_;
  sent_ = std::max(sent_, next_);
  if (last) ++current_;

  packet.ack_request =
      last || probe || next_ - asked_ >= settings_.ack_every || next_ - acked_ == window_;
  if (packet.ack_request) {
    asked_ = next_;
    if (deadline_ == kNever) deadline_ = now + plan_.timeout;
  }
}

Status Requester::handle_acknowledgement(Time now, const Packet& packet) {
  const std::int64_t named = acked_ + (packet.psn - (plan_.first_psn + acked_));
  if (named < acked_ || named >= sent_) return Status::kSuccess;  // Stale, or never sent.

  const std::uint8_t syndrome = number(packet.syndrome);
  switch (syndrome >> 5) {
    case number(Syndrome::kAck) >> 5: acknowledge(now, named + 1); break;
    case number(Syndrome::kRnrNak) >> 5:
      acknowledge(now, named);
      timeouts_in_a_row_ = 0;
      if (settings_.rnr_retries != kEndlessRnrRetries &&
          ++rnr_naks_in_a_row_ > settings_.rnr_retries) {
        return Status::kRnrRetriesExhausted;
      }
      go_back();
      waiting_for_receiver_ = true;
      deadline_ = now + rnr_wait(syndrome & 0x1f);
      break;
    case number(Syndrome::kSequenceNak) >> 5:
      acknowledge(now, named);
      if (packet.syndrome != Syndrome::kSequenceNak) return status_of(packet.syndrome);
      go_back();
      break;
    default: break;
  }
  return Status::kSuccess;
}

Status Requester::handle_timer(Time now) {
  if (now < deadline_) return Status::kSuccess;
  if (!waiting_for_receiver_) {
    ++counters_.timeouts;
    if (++timeouts_in_a_row_ > settings_.retries) return Status::kRetriesExhausted;
  }
  go_back();
  return Status::kSuccess;
}

void Requester::acknowledge(Time now, std::int64_t packets) {
  if (packets == acked_) return;
  acked_ = packets;
  timeouts_in_a_row_ = 0;
  rnr_naks_in_a_row_ = 0;
  while (!messages_.empty() && messages_.front().end_packet <= acked_) {
    complete_oldest(Status::kSuccess);
  }
  if (next_ <= acked_) {
    go_back();
  } else {
    deadline_ = asked_ > acked_ ? now + plan_.timeout : kNever;
  }
}

void Requester::go_back() {
  next_ = asked_ = acked_;
  current_ = 0;
  deadline_ = kNever;
  waiting_for_receiver_ = false;
}

void Requester::complete_oldest(Status status) {
  const SendRequest& request = messages_.front().request;
  completions_.push_back({.qpn = plan_.qpn,
                          .id = request.id,
                          .direction = Direction::kSend,
                          .status = status,
                          .size = request.local.size});
  messages_.pop_front();
  if (current_ > 0) --current_;
}

void Requester::fail(Status status) {
  for (; !messages_.empty(); status = Status::kFlushed) complete_oldest(status);
  acked_ = sent_ = posted_;
  go_back();
}

}  // namespace weft::roce
