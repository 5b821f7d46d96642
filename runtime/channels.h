/// One end of any number of control channels, each a stream socket that carries messages.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "runtime/descriptor.h"
#include "runtime/message.h"

namespace weft::runtime {

/// The other end has gone.
class ChannelClosed : public EmulatorError {
 public:
  explicit ChannelClosed(std::size_t channel)
      : EmulatorError("the control channel has closed"), channel_(channel) {}
  [[nodiscard]] std::size_t channel() const { return channel_; }

 private:
  std::size_t channel_;
};

class Channels {
 public:
  Channels();
  Channels(const Channels&) = delete;
  Channels& operator=(const Channels&) = delete;
  ~Channels();

  /// Channels are numbered from zero, in the order of these calls.
  void add(Descriptor socket);
  /// Adds one end of a new socket pair, and returns the other.
  Descriptor add_pair();

  /// From now on SIGINT, SIGTERM and SIGHUP make the calls below throw `Interrupted`. The
  /// destructor puts the old handlers back, and raises a signal that no call has reported.
  void catch_signals();

  void send(std::size_t channel, const OutgoingMessage& message);
  IncomingMessage receive(std::size_t channel);
  /// A channel on which a message has begun, or that has closed. Nothing if the deadline passes.
  std::optional<std::size_t> wait_for_any(std::chrono::steady_clock::time_point deadline);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace weft::runtime
