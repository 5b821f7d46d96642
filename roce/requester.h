/// The sending half of a queue pair: segments messages, and on RC takes their responses and resends
/// what was lost.
#pragma once

#include "core/prefetch.h"
#include "roce/qp_context.h"
#include "roce/scatter_list.h"
#include "roce/scoreboard.h"

namespace weft::roce {

/// The wait that the five bits of an RNR NAK ask for.
Time rnr_wait(std::uint8_t code);
/// What a NAK other than for a gap or a missing receive makes of its request.
Status status_of(Syndrome nak);

class Requester {
 public:
  /// Keeps `context` by reference.
  explicit Requester(QpContext& context)
      : context_(context),
        selective_(context.dialect.selective ? std::make_unique<Selective>(context) : nullptr) {}

  /// `local` is the request's own memory. With a `fault` other than success, nothing from this
  /// request on is sent.
  void post(const SendRequest& request, ScatterList&& local, Status fault);
  /// Takes back the messages of which no packet has left, but never the connection's first.
  /// They get no completion. Returns their size.
  Bytes retract();
  [[nodiscard]] std::int64_t unsent() const { return posted_ - sent_; }
  /// Makes a fault of each request that has bytes in the region.
  void revoke(MemoryKey key);
  /// Success unless the oldest request has a fault, with which the send queue must fail.
  [[nodiscard]] Status fault() const {
    return faulty_from_ == kNoLimit ? Status::kSuccess : messages_.front().fault;
  }

  /// Follows a change of the attributes. While `draining`, no further message begins.
  void configure(bool draining);
  [[nodiscard]] bool is_drained() const { return acked_ >= drain_at_; }

  [[nodiscard]] bool can_send() const {
    return !waiting_for_receiver_ && (selective_ ? can_send_selectively() : can_send_next());
  }
  /// Needs `can_send`. Fills in the transport fields and the payload.
  void poll_packet(Time now, Packet& packet);
  void poll_packet(Time now, Packet& packet, Annex& annex);

  /// These return a status other than success if the connection must fail with it.
  Status handle_acknowledgement(Time now, const Packet& packet);
  /// To a read or an atomic.
  Status handle_response(Time now, const Packet& packet);
  /// In place of those two, where packets have an annex.
  Status handle_annexed(Time now, const Packet& packet, const Annex& annex);
  Status handle_timer(Time now);
  [[nodiscard]] Time deadline() const {
    if (!selective_) return deadline_;
    return std::min({deadline_, selective_->probe_at, selective_->board.next_loss()});
  }

  /// Completes the oldest request with `status` and flushes the rest.
  void fail(Status status);

  void prefetch_messages() const {
    messages_.prefetch_ends();
    if (current_ < messages_.size()) prefetch(&messages_[current_], sizeof(Message));
  }

 private:
  static constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

  struct Message {
    /// Packets are numbered from 0 for the life of the connection, and never wrap. A read takes
    /// the numbers of its responses.
    std::int64_t first_packet = 0;
    std::int64_t end_packet = 0;
    ScatterList local;
    std::uint64_t id = 0;
    std::uint64_t remote_address = 0;
    MemoryKey remote_key{};
    std::optional<std::uint32_t> immediate;
    Verb verb{};
    Status fault{};
    bool signalled = false;
    bool fence = false;
    bool solicited = false;
    Destination destination;
    std::uint64_t compare_add = 0;
    std::uint64_t swap = 0;
    /// The messages before it that take a receive. It wraps.
    std::uint32_t receives_before = 0;
    /// The payload of all messages before it.
    Bytes bytes_before;
  };

  struct Selective {
    explicit Selective(const QpContext& context) : board(context) {}

    Scoreboard board;
    Time probe_at = kNever;
    bool probe_waiting = false;
    int unanswered_probes = 0;
    /// A NAK that ends the connection once all before packet `refused` is complete.
    std::int64_t refused = kNoLimit;
    Status refusal{};
  };

  [[nodiscard]] bool can_send_next() const {
    return next_ < limit_ && next_ - acked_ < window_ && (fetching_ == 0 || may_pass_fetches()) &&
           (congestion_window_ == CongestionControl::kNoWindow || in_flight() < congestion_window_);
  }
  /// What the packets before `index`, which is in `message` or just past it, take of a window.
  [[nodiscard]] Bytes load_before(const Message& message, std::int64_t index) const;
  /// These two likewise. The first needs a packet left to send.
  [[nodiscard]] Bytes in_flight() const;
  [[nodiscard]] Bytes arrived() const;
  [[nodiscard]] Destination destination_of(const SendRequest& request) const;
  [[nodiscard]] bool may_pass_fetches() const;
  void update_limit() { limit_ = std::min({posted_, faulty_from_, drain_at_}); }
  void update_window();
  void fill_segment(const Message& message, std::int64_t index, Packet& packet) const;
  void fill_fetch(const Message& message, std::int64_t index, Packet& packet) const;
  [[nodiscard]] Time timeout_from(Time now) const;

  /// The packet that a PSN names, unless that is acknowledged already or was never sent.
  [[nodiscard]] std::optional<std::int64_t> outstanding(Psn psn) const;
  /// Acknowledges the packets before `packets`, or if a response among them is missing, those
  /// before that one. Then it returns false, having gone back.
  bool acknowledge_answered(Time now, std::int64_t packets);
  [[nodiscard]] Status place_response(const Message& message, std::int64_t index,
                                      const Packet& packet) const;
  /// Starts the wait that an RNR NAK asks for.
  Status wait_for_receiver(Time now, Syndrome nak);
  void report_loss(Time now, Loss loss);
  void acknowledge(Time now, std::int64_t packets);
  void go_back();
  void complete_oldest(Status status);

  [[nodiscard]] bool can_send_selectively() const;
  [[nodiscard]] bool can_resend() const;
  [[nodiscard]] const Message& message_at(std::int64_t index) const;
  [[nodiscard]] std::int64_t index_of(Psn psn) const {
    return acked_ + (psn - (context_.attributes.first_psn + acked_));
  }
  /// Returns the packet's number, or nothing for a probe.
  std::optional<std::int64_t> poll_selective(Time now, Packet& packet);
  [[nodiscard]] std::optional<Placement> placement_of(std::int64_t index) const;
  Status handle_selective(Time now, const Packet& packet, const Annex& annex);
  Status take_selective_response(std::int64_t named, const Packet& packet);
  void take_sack(const SelectiveAck& sack);
  void handle_selective_timer(Time now);
  /// Sets the timers for the ACK that is owed, if one is.
  void await_answer(Time now);

  QpContext& context_;
  /// Null under go-back-N.
  std::unique_ptr<Selective> selective_;
  /// acked_ <= next_ <= sent_ <= posted_.
  std::int64_t acked_ = 0;
  std::int64_t next_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t posted_ = 0;
  /// One past the last packet that asked for an ACK. The timeout runs only while that ACK is owed,
  /// so that a slowly paced sender does not time itself out.
  std::int64_t asked_ = 0;
  /// No packet leaves from here on: the least of `posted_`, `faulty_from_` and `drain_at_`.
  std::int64_t limit_ = 0;
  std::int64_t faulty_from_ = kNoLimit;
  std::int64_t drain_at_ = kNoLimit;
  std::int64_t window_ = 0;
  Bytes congestion_window_ = CongestionControl::kNoWindow;
  /// Of whose arrival the congestion control has been told.
  Bytes reported_;
  Bytes posted_bytes_;
  std::uint32_t receives_ = 0;

  Time deadline_ = kNever;
  /// The reads and atomics among `messages_`, and those of them before `current_`.
  std::int32_t fetches_ = 0;
  std::int32_t fetching_ = 0;
  bool waiting_for_receiver_ = false;
  /// A missing response is asked for once. The responses behind it are still on their way.
  bool gap_handled_ = false;
  std::int64_t timeouts_in_a_row_ = 0;
  std::int64_t rnr_naks_in_a_row_ = 0;

  /// The message that holds packet `next_`.
  std::size_t current_ = 0;
  Fifo<Message> messages_;
};

}  // namespace weft::roce
