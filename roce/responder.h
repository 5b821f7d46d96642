/// The receiving half of a reliable connection: checks packets, places them, and answers.
#pragma once

#include "core/report.h"
#include "roce/connection.h"
#include "roce/work.h"

namespace weft::roce {

class Responder {
 public:
  /// Keeps all of its arguments by reference.
  Responder(const NicSettings& settings, const ConnectionPlan& plan, const MemoryTable& memory,
            CompletionQueue& completions, TransportCounters& counters);

  /// `data` is where `request.local` lies, or null under `payload: none`.
  void post(const ReceiveRequest& request, std::byte* data) {
    receives_.push_back({request, data});
  }

  /// Returns a status other than success if the connection must fail with it. The NAK that tells
  /// the peer is then waiting.
  Status handle_request(Time now, const Packet& packet);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const { return ack_due_; }

  /// One answer waits at most, and it covers all that has arrived when it is polled.
  [[nodiscard]] bool has_answer() const { return answer_.has_value(); }
  void poll_answer(Packet& packet);

  /// Flushes the posted receives.
  void fail();

 private:
  struct Receive {
    ReceiveRequest request;
    std::byte* data;
  };
  /// The message whose first packet has come and whose last has not.
  struct Message {
    bool write = false;
    std::byte* data = nullptr;
    Bytes capacity;
    Bytes received;
  };

  [[nodiscard]] bool is_well_formed(Segment segment, const Packet& packet) const;
  Status place(Segment segment, const Packet& packet);
  void acknowledge(Time now, const Packet& packet);
  void answer(Syndrome syndrome);
  void complete_receive(Status status, Bytes size, std::optional<std::uint32_t> immediate);

  const NicSettings& settings_;
  const ConnectionPlan& plan_;
  const MemoryTable& memory_;
  CompletionQueue& completions_;
  TransportCounters& counters_;

  std::deque<Receive> receives_;
  std::optional<Message> message_;
  Psn expected_;
  std::uint32_t msn_ = 0;

  std::optional<Syndrome> answer_;
  /// A gap gets one NAK. If that or the resent packet is lost, the sender's timeout mends it.
  bool gap_reported_ = false;
  std::int64_t unanswered_ = 0;
  Time ack_due_ = kNever;
};

}  // namespace weft::roce
