/// A runtime that only remembers what a node asked of it, on a clock that the test sets.
#pragma once

#include <vector>

#include "core/node.h"

namespace weft {

class RecordingContext final : public NodeContext {
 public:
  struct Sent {
    PortId port;
    FramePtr frame;
    Time arrival;
  };

  using NodeContext::set_now;
  void send(PortId port, FramePtr frame, Time arrival) override {
    sent.push_back({port, std::move(frame), arrival});
  }
  void set_timer(Time at, Timer /*timer*/) override { timers.push_back(at); }

  std::vector<Sent> sent;
  std::vector<Time> timers;
};

}  // namespace weft
