/// A host's port, with the receive buffer that a NIC with faults has behind it.
#pragma once

#include <memory>

#include "hostagent/host_plan.h"
#include "hostagent/receive_buffer.h"

namespace weft::hostagent {

/// `Port` is a `HostPort` or a `RoutedPort`. `deliver` is called with each frame for the NIC, as
/// that leaves the buffer or, without one, as it arrives.
template <class Port>
class BufferedPort : private Port {
 public:
  /// Keeps both arguments by reference.
  BufferedPort(const HostPlan& plan, NodeContext& context) : Port(plan, context) {
    if (plan.nic_faults.changes.empty()) return;
    buffer_ = std::make_unique<ReceiveBuffer>(plan.nic_faults, plan.nic, plan.node, context);
  }

  using Port::handle_update;
  using Port::prefetch_step;
  using Port::queue_stack_frame;
  using Port::transmit;

  void start() {
    Port::start();
    if (buffer_) buffer_->start();
  }

  void receive(PortId port, FramePtr&& frame, const auto& deliver) {
    FramePtr own = Port::receive(port, std::move(frame));
    if (own && buffer_) {
      buffer_->admit(std::move(own));
      drain(deliver);
    } else if (own) {
      deliver(*own);
    }
  }

  /// Its timers have kinds up to the buffer's. True if the source's deadline may have come.
  bool handle_timer(Timer timer, const auto& deliver) {
    if (timer.kind != ReceiveBuffer::kTimerKind) return Port::handle_timer(timer);
    buffer_->handle_timer(timer);
    drain(deliver);
    return false;
  }

  [[nodiscard]] LiveCounters counters(Time now) const {
    LiveCounters counters = Port::counters(now);
    if (buffer_) buffer_->add_drops(counters.lanes);
    return counters;
  }
  void read(Time at, Readings& readings) {
    if (buffer_) readings.wants_all = true;
    Port::read(at, readings);
    if (buffer_) buffer_->add_drops(readings.lanes);
  }
  void finish(Time end, PrioritySet waiting, NodeReport& report) {
    Port::finish(end, waiting, report);
    if (buffer_) buffer_->add_drops(report.lanes);
  }

 private:
  void drain(const auto& deliver) {
    while (const FramePtr frame = buffer_->poll_frame()) deliver(*frame);
    if (const auto paused = buffer_->poll_pauses()) Port::hold_peers(*paused);
  }

  /// Null on a NIC without faults.
  std::unique_ptr<ReceiveBuffer> buffer_;
};

}  // namespace weft::hostagent
