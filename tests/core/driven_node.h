/// A runtime for one node: it fires the node's timers in order and keeps what the node sends.
#pragma once

#include <map>
#include <stdexcept>

#include "core/node.h"

namespace weft {

template <class Update>
class DrivenNode : public NodeContext {
 public:
  struct Sent {
    Time at;
    int port;
    FramePtr frame;
  };

  void send(PortId port, FramePtr frame, Time /*arrival*/) override {
    sent.push_back({now(), number(port), std::move(frame)});
  }
  void set_timer(Time at, Timer timer) override { timers_.emplace(at, timer); }

  void run_until(Time end) {
    while (!timers_.empty() && timers_.begin()->first <= end) {
      const auto timer = timers_.extract(timers_.begin());
      set_now(timer.key());
      node->handle_timer(timer.mapped());
    }
    set_now(end);
  }
  void run_for(Time span) { run_until(now() + span); }
  void receive(int port, FramePtr frame) const {
    node->handle_frame(static_cast<PortId>(port), std::move(frame));
  }

  /// The live counters of a lane that has been used.
  [[nodiscard]] LaneReport lane(int port, int priority) const {
    for (const LaneReport& lane : node->counters(now()).lanes) {
      if (number(lane.port) == port && number(lane.priority) == priority) return lane;
    }
    throw std::out_of_range("the lane has no counters");
  }

  std::unique_ptr<LiveNode<Update>> node;
  std::vector<Sent> sent;

 private:
  std::multimap<Time, Timer> timers_;
};

}  // namespace weft
