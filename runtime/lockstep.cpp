#include "runtime/lockstep.h"

#include <cassert>

#include "runtime/lockstep_link.h"

namespace weft::runtime {
namespace {

class LockstepDriver final : public NodeDriver {
 public:
  LockstepDriver(const LockstepNode& node, Board& board)
      : NodeDriver(*node.plan, node.factory, node.capture), patience_(node.patience) {
    assert(node.ports.size() == node.plan->links.size());
    for (const auto& port : node.ports) {
      links_.emplace_back(*node.plan, static_cast<PortId>(links_.size()), *port, board);
    }
  }

  void receive() {
    for (LockstepLink& link : links_) link.receive(*this, patience_);
  }
  void transmit() {
    for (LockstepLink& link : links_) link.transmit();
  }

 private:
  void carry(PortId port, FramePtr frame, Time arrival) override {
    links_[number(port)].queue(std::move(frame), arrival);
  }

  std::chrono::milliseconds patience_;
  std::deque<LockstepLink> links_;
};

}  // namespace

NodeReport run_in_lockstep(const LockstepNode& node, Board& board) {
  LockstepDriver driver{node, board};
  driver.start();
  driver.transmit();
  while (const auto end = board.next_turn(node.plan->id, driver.outlook(), driver.delivered())) {
    driver.receive();
    driver.advance_until(*end);
    driver.transmit();
  }
  // Pause frames may still be in flight, and the next run needs empty ports.
  driver.receive();
  return driver.finish(board.outlook());
}

}  // namespace weft::runtime
