/// Where one process waits, in shared memory, until another lets it through.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace weft::runtime {

/// Whether waiters may yield before they sleep. Among the fabric's own processes a yield is much
/// cheaper than a sleep and a wake-up, but it hands other work a whole time slice. So one slow
/// yield stops everybody's for many times as long as it took.
class YieldPolicy {
 public:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool allows(Clock::time_point now) const {
    return now >= barred_until_.load(std::memory_order_relaxed);
  }
  void on_yield(Clock::time_point start, Clock::time_point end);

 private:
  std::atomic<Clock::time_point> barred_until_{};
};

class Turnstile {
 public:
  /// Once for each `pass`, before or during it. What the caller wrote is then visible to the
  /// waiter.
  void open();
  void pass(YieldPolicy& policy);

 private:
  enum State : std::uint32_t { kShut, kSleeper, kOpen };
  std::atomic<State> state_{kShut};
};

}  // namespace weft::runtime
