/// A port whose link is memory. Like a real ring, it loses what does not fit.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "runtime/port.h"

namespace weft::runtime {

class MemoryPort final : public Port {
 public:
  using Frames = std::vector<std::vector<std::byte>>;

  std::span<std::byte> stage(std::size_t size) override { return staged_.emplace_back(size); }

  void send_burst() override {
    const std::scoped_lock lock{peer->mutex_};
    for (auto& frame : std::exchange(staged_, {})) {
      if (peer->ring.size() < kMostInFlight) peer->ring.push_back(std::move(frame));
    }
  }

  void receive_burst(const std::function<void(std::span<const std::byte>)>& on_frame) override {
    const std::scoped_lock lock{mutex_};
    for (const auto& frame : ring) on_frame(frame);
    ring.clear();
  }

  [[nodiscard]] std::string name() const override { return "a port in memory"; }

  MemoryPort* peer = nullptr;
  /// What has come in.
  Frames ring;

 private:
  std::mutex mutex_;
  Frames staged_;
};

}  // namespace weft::runtime
