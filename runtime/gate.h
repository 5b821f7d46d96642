/// Where the thread that runs a node meets the thread that serves commands.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace weft::runtime {

class Gate {
 public:
  /// Held by the node's thread while it runs events. Visitors go first, or a busy node would keep
  /// them out for ever.
  [[nodiscard]] std::unique_lock<std::mutex> turn() {
    while (visitors_.load(std::memory_order_relaxed) > 0) std::this_thread::yield();
    return std::unique_lock{mutex_};
  }

  [[nodiscard]] std::unique_lock<std::mutex> visit() {
    ++visitors_;
    std::unique_lock lock{mutex_};
    --visitors_;
    return lock;
  }

 private:
  std::mutex mutex_;
  std::atomic<int> visitors_;
};

}  // namespace weft::runtime
