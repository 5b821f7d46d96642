/// The lockstep runtime, as one node sees it: real ports, and virtual time shared through a board.
#pragma once

#include <chrono>

#include "runtime/gate.h"
#include "runtime/lockstep_link.h"

namespace weft::runtime {

struct LockstepNode {
  const NodePlan* plan;
  NodeFactory factory;
  /// May be null.
  const CapturePlan* capture = nullptr;
  /// One for each link of the plan.
  std::span<const std::unique_ptr<Port>> ports;
  /// How long a frame may take through the kernel before it counts as lost.
  std::chrono::milliseconds patience{10'000};
};

class LockstepDriver final : public NodeDriver {
 public:
  LockstepDriver(const LockstepNode& node, Board& board);

  /// Takes the gate for each turn. Returns the outlook for `finish`.
  Outlook run(Gate& gate);

 private:
  void send(PortId port, FramePtr frame, Time arrival) override;
  void receive();
  void transmit();

  NodeId id_;
  Board& board_;
  std::chrono::milliseconds patience_;
  std::deque<LockstepLink> links_;
};

/// Runs the node to the end, beside all the others, on a board that has been reset. If it throws,
/// the others wait for ever: whoever started them must end them, or abort the run.
NodeReport run_in_lockstep(const LockstepNode& node, Board& board);

}  // namespace weft::runtime
