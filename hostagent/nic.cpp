#include "hostagent/nic.h"

namespace weft::hostagent {

Nic::Nic(const NodePlan& node, const roce::NicSettings& settings, NodeContext& context)
    : context_(context),
      random_(node.random_stream()),
      port_(node, PortId{}),
      endpoint_(node.id, settings) {}

void Nic::start() { port_.link().schedule_changes(context_, {.kind = kLinkChange}); }

void Nic::handle_frame(const Frame& frame) {
  using Arrival = roce::EthernetPort::Arrival;
  const Arrival arrival = port_.receive(context_.now(), frame, random_);
  if (arrival != Arrival::kLost) context_.on_received(PortId{}, frame);
  if (arrival == Arrival::kForTheNode) endpoint_.handle_frame(context_.now(), frame);
}

void Nic::handle_timer(Timer timer) {
  const Time now = context_.now();
  if (timer.kind == kLinkChange) {
    port_.handle_link_change(now);
  } else if (timer.kind == kPauseExpiry) {
    pause_expiry_.on_ring(now);
  } else {
    work_.on_ring(now);
    endpoint_.handle_timer(now);
  }
}

void Nic::transmit() {
  const Time now = context_.now();
  for (const Priority priority : endpoint_.waiting()) {
    if (port_.link().idle_from() > now) break;
    if (port_.paused_until(priority) > now) continue;
    if (FramePtr frame = endpoint_.poll_frame(now, priority)) {
      port_.transmit(context_, std::move(frame));
    }
  }

  Time next = endpoint_.deadline();
  for (const Priority priority : endpoint_.waiting()) {
    if (port_.paused_until(priority) > now) {
      pause_expiry_.ring_by(context_, port_.paused_until(priority));
    } else {
      next = std::min(next, std::max(endpoint_.ready_at(priority), port_.link().idle_from()));
    }
  }
  work_.ring_by(context_, next);
}

void Nic::finish(Time end, NodeReport& report) {
  port_.finish(context_.now(), end, endpoint_.waiting(), report);
  report.discards += endpoint_.discards();
}

}  // namespace weft::hostagent
