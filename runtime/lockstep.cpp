#include "runtime/lockstep.h"

#include <cassert>

namespace weft::runtime {

LockstepDriver::LockstepDriver(const LockstepNode& node, Board& board)
    : NodeDriver(*node.plan, node.factory, node.capture),
      id_(node.plan->id),
      board_(board),
      patience_(node.patience) {
  assert(node.ports.size() == node.plan->links.size());
  for (const auto& port : node.ports) {
    links_.emplace_back(*node.plan, static_cast<PortId>(links_.size()), *port, board);
  }
}

void LockstepDriver::receive() {
  for (LockstepLink& link : links_) link.receive(*this, patience_);
}

void LockstepDriver::transmit() {
  for (LockstepLink& link : links_) link.transmit();
}

void LockstepDriver::send(PortId port, FramePtr frame, Time arrival) {
  note_departure(port, *frame, arrival);
  links_[number(port)].queue(std::move(frame), arrival);
}

Outlook LockstepDriver::run(Gate& gate) {
  {
    const auto turn = gate.turn();
    start();
    transmit();
  }
  while (const auto end = board_.next_turn(id_, outlook(), delivered())) {
    const auto turn = gate.turn();
    receive();
    // Only at an event of this window can a change send frames without breaking the windows.
    if (next_event() < *end) apply_updates(next_event());
    advance_until(*end);
    transmit();
  }
  // Pause frames may still be in flight, and the next run needs empty ports.
  receive();
  return board_.outlook();
}

NodeReport run_in_lockstep(const LockstepNode& node, Board& board) {
  LockstepDriver driver{node, board};
  Gate unvisited;
  return driver.finish(driver.run(unvisited));
}

}  // namespace weft::runtime
