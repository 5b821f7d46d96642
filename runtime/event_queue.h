/// One node's pending arrivals and timers, in the one order that every runtime keeps.
///
/// Events run in order of time. At one instant come the timers that were set earlier, in the order
/// of their setting; then the arrivals, ranked by a hash so that no port is favoured; then the
/// timers that were set at this instant.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/fifo.h"
#include "core/node.h"
#include "core/prefetch.h"

namespace weft::runtime {

/// Nothing arrives in the window in which it was sent. So arrivals are only listed as they are
/// announced, and those of a window are sorted together, which is far cheaper than a heap.
class EventQueue {
 public:
  explicit EventQueue(std::uint64_t tie_seed) : tie_seed_(tie_seed) {}
  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;
  ~EventQueue();

  [[nodiscard]] Time next() const { return std::min(next_arrival_, next_timer_); }

  [[gnu::always_inline]] void add_arrival(Time at, PortId port, FramePtr frame) {
    if (listed_ == room_) [[unlikely]]
      widen_inbox();
    Arrival& arrival = inbox_[listed_++];
    arrival.at = at;
    arrival.frame = frame.release();
    arrival.port = port;
    next_arrival_.lower_to(at);
  }
  void add_timer(Time now, Time at, Timer timer) {
    next_timer_.lower_to(at);
    if (at == now || at - now > kSoon || (!soon_.empty() && at < soon_.back().at)) {
      return insert({at, (at == now ? kSetAtItsInstant : 0) | timers_set_++, timer}, now);
    }
    Expiry& expiry = soon_.emplace_back();
    expiry.at = at;
    expiry.order = timers_set_++;
    expiry.timer = timer;
  }

  /// Calls `on_frame(at, port, frame)` and `on_timer(at, timer)` for every event before `end`.
  /// They may add timers, but no arrival before `end`, and may not run another queue.
  void run_until(Time end, auto&& on_frame, auto&& on_timer) {
    for (const Arrival& arrival : next_arrival_ < end ? take_arrivals(end) : listed().first(0)) {
      while (next_timer_ <= arrival.at && (next_timer_ < arrival.at || was_set_earlier())) {
        const Expiry expiry = pop_timer();
        on_timer(expiry.at, expiry.timer);
      }
      on_frame(arrival.at, arrival.port, FramePtr{arrival.frame});
    }
    while (next_timer_ < end) {
      const Expiry expiry = pop_timer();
      on_timer(expiry.at, expiry.timer);
    }
  }

  /// In this order, with time between them.
  void prefetch_lists() const {
    prefetch(inbox_.data(), listed_ * sizeof(Arrival));
    if (!soon_.empty()) prefetch(&soon_.front());
    prefetch(timers_.data());
  }
  void prefetch_frames(std::size_t size) const {
    for (const Arrival& arrival : listed()) prefetch(arrival.frame, size);
  }
  /// The room for the next arrival.
  void prefetch_inbox() const { prefetch(inbox_.data() + listed_); }
  [[nodiscard]] std::size_t listed_arrivals() const { return listed_; }

 private:
  struct Arrival {
    Time at;
    /// Owned.
    Frame* frame = nullptr;
    PortId port{};
  };
  struct Expiry {
    Time at;
    std::uint64_t order;
    Timer timer;

    bool operator>(const Expiry& other) const {
      return at != other.at ? at > other.at : order > other.order;
    }
  };
  static constexpr std::uint64_t kSetAtItsInstant = std::uint64_t{1} << 63;

  /// What is further off than this goes into a heap.
  static constexpr Time kSoon = microseconds(2);

  [[nodiscard]] std::span<const Arrival> listed() const { return {inbox_.data(), listed_}; }
  [[gnu::noinline]] void widen_inbox();
  [[gnu::noinline]] void insert(const Expiry& expiry, Time now);
  /// In order. They hold until the next call on this thread.
  std::span<const Arrival> take_arrivals(Time end);
  [[nodiscard]] std::span<const Arrival> sorted(std::span<Arrival> arrivals, Time end) const;

  [[nodiscard]] bool is_next_in_heap() const {
    return !timers_.empty() && (soon_.empty() || soon_.front() > timers_.front());
  }
  [[nodiscard]] bool was_set_earlier() const {
    return (is_next_in_heap() ? timers_.front() : soon_.front()).order < kSetAtItsInstant;
  }
  Expiry pop_timer() {
    if (next_timer_ == next_in_heap_ && is_next_in_heap()) return pop_heap();
    const Expiry expiry = soon_.front();
    soon_.pop_front();
    note_next_timer();
    return expiry;
  }
  Expiry pop_heap();
  void note_next_timer() {
    next_timer_ = std::min(next_in_heap_, soon_.empty() ? kNever : soon_.front().at);
  }

  /// The first `listed_` of `room_` are arrivals, in no order.
  std::vector<Arrival> inbox_;
  std::uint32_t listed_ = 0;
  std::uint32_t room_ = 0;
  Time next_arrival_ = kNever;
  Time next_timer_ = kNever;
  Time next_in_heap_ = kNever;
  std::uint64_t timers_set_ = 0;
  /// In order. Most timers are for the end of a frame, and so come nearly in order.
  Fifo<Expiry> soon_;
  std::uint64_t tie_seed_;
  /// A heap of the others.
  std::vector<Expiry> timers_;
  /// A heap of the arrivals that are many windows away, as over a long link.
  std::vector<Arrival> distant_;
};

}  // namespace weft::runtime
