/// Where the threads of a simulation meet between two windows.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "core/prefetch.h"

namespace weft::runtime {

/// The leader waits for all helpers, acts alone, and lets them go on. A window may take only
/// microseconds, and `std::barrier` would spend longer than that on falling asleep and waking.
class Meeting {
 public:
  void arrive_and_wait() {
    const std::uint32_t round = round_.load(std::memory_order_relaxed);
    ++arrived_;
    arrived_.notify_one();
    await(round_, round + 1);
  }

  void await_helpers(std::uint32_t count) { await(arrived_, count); }
  void dismiss() {
    arrived_.store(0, std::memory_order_relaxed);
    ++round_;
    round_.notify_all();
  }

 private:
  static void await(const std::atomic<std::uint32_t>& counter, std::uint32_t wanted) {
    using Clock = std::chrono::steady_clock;
    constexpr int kSpins = 64;
    constexpr std::chrono::milliseconds kAwake{2};
    for (int spin = 0; spin < kSpins; ++spin) {
      if (counter == wanted) return;
      __builtin_ia32_pause();
    }
    // Yielding lets the others on where threads outnumber cores.
    const Clock::time_point sleep_from = Clock::now() + kAwake;
    for (std::uint32_t seen = 0; (seen = counter) != wanted;) {
      if (Clock::now() < sleep_from) {
        std::this_thread::yield();
      } else {
        counter.wait(seen);
      }
    }
  }

  alignas(kCacheLine) std::atomic<std::uint32_t> arrived_{0};
  alignas(kCacheLine) std::atomic<std::uint32_t> round_{0};
};

}  // namespace weft::runtime
