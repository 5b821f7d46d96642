#include "runtime/turnstile.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace weft::runtime {
namespace {

using Clock = YieldPolicy::Clock;

constexpr int kYields = 16;
/// Longer than the fabric's own processes usually run, and shorter than a time slice.
constexpr std::chrono::microseconds kSlowYield{700};
constexpr int kBarFactor = 20;
constexpr Clock::duration kLongestBar = std::chrono::milliseconds{250};

/// `std::atomic::wait` works within one process only.
void futex(void* word, int operation, std::uint32_t value) {
  syscall(SYS_futex, word, operation, value, nullptr, nullptr, 0);
}

}  // namespace

void YieldPolicy::on_yield(Clock::time_point start, Clock::time_point end) {
  if (end - start < kSlowYield) return;
  barred_until_.store(end + std::min((end - start) * kBarFactor, kLongestBar),
                      std::memory_order_relaxed);
}

void Turnstile::open() {
  if (state_.exchange(kOpen) == kSleeper) futex(&state_, FUTEX_WAKE, 1);
}

void Turnstile::pass(YieldPolicy& policy) {
  Clock::time_point now = Clock::now();
  for (int yields = 0; yields < kYields && state_ != kOpen && policy.allows(now); ++yields) {
    sched_yield();
    const Clock::time_point start = std::exchange(now, Clock::now());
    policy.on_yield(start, now);
  }
  State expected = kShut;
  if (state_.compare_exchange_strong(expected, kSleeper)) {
    while (state_ != kOpen) futex(&state_, FUTEX_WAIT, kSleeper);
  }
  state_.store(kShut, std::memory_order_relaxed);
}

}  // namespace weft::runtime
