/// The sending half of a reliable connection: segments messages and goes back N after a loss.
#pragma once

#include "core/report.h"
#include "roce/connection.h"
#include "roce/work.h"

namespace weft::roce {

/// The wait that the five bits of an RNR NAK ask for.
Time rnr_wait(std::uint8_t code);

class Requester {
 public:
  /// Keeps all of its arguments by reference.
  Requester(const NicSettings& settings, const ConnectionPlan& plan, CompletionQueue& completions,
            TransportCounters& counters);

  /// `data` is where `request.local` lies, or null under `payload: none`.
  void post(const SendRequest& request, const std::byte* data);
  /// Takes back the messages of which no packet has left, but never the connection's first.
  /// They get no completion. Returns their size.
  Bytes retract();

  [[nodiscard]] bool can_send() const {
    return next_ < posted_ && next_ - acked_ < window_ && !waiting_for_receiver_;
  }
  /// Needs `can_send`. Fills in the transport fields and the payload.
  void poll_packet(Time now, Packet& packet);

  /// These return a status other than success if the connection must fail with it.
  Status handle_acknowledgement(Time now, const Packet& packet);
  Status handle_timer(Time now);
  [[nodiscard]] Time deadline() const { return deadline_; }

  /// Completes the oldest request with `status` and flushes the rest.
  void fail(Status status);

 private:
  struct Message {
    SendRequest request;
    const std::byte* data;
    /// Packets are numbered from 0 for the life of the connection, and never wrap.
    std::int64_t first_packet;
    std::int64_t end_packet;
  };

  void acknowledge(Time now, std::int64_t packets);
  void go_back();
  void complete_oldest(Status status);

  const NicSettings& settings_;
  const ConnectionPlan& plan_;
  CompletionQueue& completions_;
  TransportCounters& counters_;
  std::int64_t window_;

  std::deque<Message> messages_;
  /// The message that holds packet `next_`.
  std::size_t current_ = 0;
  /// acked_ <= next_ <= sent_ <= posted_.
  std::int64_t acked_ = 0;
  std::int64_t next_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t posted_ = 0;
  /// One past the last packet that asked for an ACK. The timeout runs only while that ACK is owed,
  /// so that a slowly paced sender does not time itself out.
  std::int64_t asked_ = 0;

  Time deadline_ = kNever;
  bool waiting_for_receiver_ = false;
  std::int64_t timeouts_in_a_row_ = 0;
  std::int64_t rnr_naks_in_a_row_ = 0;
};

}  // namespace weft::roce
