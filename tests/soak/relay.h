/// A node around another, which passes everything in and out. What derives from it watches, or
/// meddles.
#pragma once

#include "runtime/run.h"

namespace weft::soak {

class Relay : public Node, public NodeContext {
 public:
  Relay(NodeContext& outer, const runtime::NodeFactory& factory)
      : outer_(outer), inner_(factory(*this)) {
    set_watching(true);
  }

  void start() override { inner().start(); }
  void handle_frame(PortId port, FramePtr frame) override {
    inner().handle_frame(port, std::move(frame));
  }
  void handle_timer(Timer timer) override { inner().handle_timer(timer); }
  void read(Time at, Readings& readings) override { inner().read(at, readings); }
  NodeReport finish(Time end) override { return inner().finish(end); }
  [[nodiscard]] Bytes delivered() const override { return inner_->delivered(); }
  [[nodiscard]] LiveCounters counters(Time at) const override { return inner_->counters(at); }

  void send(PortId port, FramePtr frame, Time arrival) override {
    outer_.send(port, std::move(frame), arrival);
  }
  void set_timer(Time at, Timer timer) override { outer_.set_timer(at, timer); }

 protected:
  void on_received(PortId port, const Frame& frame) override { outer_.note_arrival(port, frame); }
  /// Brings `now` up to date.
  Node& inner() {
    set_now(outer_.now());
    return *inner_;
  }

 private:
  NodeContext& outer_;
  std::unique_ptr<Node> inner_;
};

}  // namespace weft::soak
