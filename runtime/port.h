/// A real port: bursts of bytes out and in, whatever is behind it.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

namespace weft::runtime {

class Port {
 public:
  /// The most frames that may be on their way from one port to the other. None is lost for want of
  /// room while senders keep to it.
  static constexpr std::size_t kMostInFlight = 48;

  virtual ~Port() = default;

  /// Adds a frame to the next burst, and returns its bytes for the caller to fill.
  virtual std::span<std::byte> stage(std::size_t size) = 0;
  virtual void send_burst() = 0;
  /// Hands over some of the frames that have come, without waiting.
  virtual void receive_burst(const std::function<void(std::span<const std::byte>)>& on_frame) = 0;
  /// See `PortSetup::foreign`.
  [[nodiscard]] virtual bool is_foreign() const { return false; }
  /// For messages.
  [[nodiscard]] virtual std::string name() const = 0;
};

}  // namespace weft::runtime
