/// One end of a link in a lockstep run: it tells the board of its frames, and makes sure that each
/// one that was sent comes in.
#pragma once

#include <chrono>

#include "runtime/driver.h"
#include "runtime/outbox.h"

namespace weft::runtime {

class LockstepLink {
 public:
  LockstepLink(const NodePlan& node, PortId id, Port& port, Board& board);

  /// In order of arrival.
  void queue(FramePtr frame, Time arrival) { outbox_.queue(std::move(frame), arrival); }
  /// Sends the queued frames for which the link has room, and asks for a flush round if any remain.
  void transmit();
  /// Gives the driver every frame that the peer has counted as sent. Throws `EmulatorError` if one
  /// has not come after `patience`.
  void receive(NodeDriver& driver, std::chrono::milliseconds patience);

 private:
  void accept(NodeDriver& driver, std::span<const std::byte> bytes);

  NodeId node_;
  NodeId peer_;
  PortId id_;
  Port& port_;
  Board& board_;
  Outbox outbox_;
  LinkCounts& inbound_;
  /// The first frame that has not come.
  std::uint32_t expected_ = 0;
  /// Bit n: frame `expected_ + n` has come. The kernel may reorder when a sender changes cores.
  std::uint64_t early_ = 0;
};

}  // namespace weft::runtime
