/// Under selective repeat, what has become of each packet that was sent, and which are lost.
///
/// Loss is judged by time, as in RACK-TLP (RFC 8985): a packet is lost once one that left after it
/// has been answered, and it is itself overdue by the reorder window. That holds for a packet that
/// was resent too. Where no later packet is under way, a probe without data stands in for one.
#pragma once

#include <deque>
#include <set>

#include "roce/qp_context.h"

namespace weft::roce {

/// Packets are numbered from 0 for the life of the connection, and never wrap. Any number may be
/// given to the `on_` functions, but for `on_sent` and `on_response`.
class Scoreboard {
 public:
  /// Keeps `context` by reference.
  explicit Scoreboard(const QpContext& context) : context_(context) {}

  /// The next new packet, or `first_lost`. A `fetch` is done only when its response has come.
  void on_sent(Time now, std::int64_t index, Bytes size, bool fetch);
  /// The responder has executed all before `end`.
  void on_executed(Time now, std::int64_t end);
  /// The packet waits at the responder for its turn.
  void on_held(std::int64_t index);
  [[nodiscard]] bool awaits_response(std::int64_t index) const;
  /// Needs `awaits_response`.
  void on_response(std::int64_t index);
  /// An answer has come for a packet that left `rtt` ago.
  void on_echo(Time now, Time rtt);
  /// Call it after each answer, and at `next_loss`. True if it found any.
  bool find_losses(Time now);
  [[nodiscard]] Time next_loss() const { return next_loss_; }
  void lose_all();

  /// All before it are done.
  [[nodiscard]] std::int64_t done() const { return first_; }
  [[nodiscard]] std::int64_t executed() const { return executed_; }
  /// What is known to have got through, in all.
  [[nodiscard]] Bytes arrived() const { return arrived_; }
  [[nodiscard]] Bytes in_flight() const { return in_flight_; }
  [[nodiscard]] std::optional<std::int64_t> first_lost() const {
    return lost_.empty() ? std::nullopt : std::optional{*lost_.begin()};
  }
  /// How long an answer may take before a probe is worth sending.
  [[nodiscard]] Time probe_wait() const {
    return smoothed_rtt() * 2 + context_.attributes.ack_delay;
  }

 private:
  enum class State : std::uint8_t { kInFlight, kLost, kHeld, kDone };
  struct Entry {
    Time sent;
    Bytes size;
    State state = State::kLost;
    bool fetch = false;
  };
  struct Flight {
    std::int64_t index;
    Time sent;
  };

  [[nodiscard]] std::int64_t end() const { return first_ + std::ssize(entries_); }
  [[nodiscard]] Entry& entry(std::int64_t index) { return entries_[index - first_]; }
  [[nodiscard]] Time smoothed_rtt() const {
    return smoothed_rtt_.value_or(context_.attributes.path.route.base_rtt);
  }
  [[nodiscard]] Time reorder_window() const;
  void move(std::int64_t index, State state);
  void launch(Time now, std::int64_t index);
  void forget_done();

  const QpContext& context_;
  /// From packet `first_` on.
  std::deque<Entry> entries_;
  std::int64_t first_ = 0;
  std::int64_t executed_ = 0;
  Bytes arrived_;
  Bytes in_flight_;
  /// In the order of leaving. Some have ended since.
  std::deque<Flight> flights_;
  std::set<std::int64_t> lost_;

  /// When the latest packet to have been answered left, and what it took.
  Time newest_sent_;
  Time newest_rtt_;
  std::optional<Time> smoothed_rtt_;
  /// The most by which a packet has lately been slower than one that overtook it.
  Time lateness_;
  Time next_loss_ = kNever;
};

}  // namespace weft::roce
