#include "roce/queue_pair.h"

#include <stdexcept>

namespace weft::roce {

QueuePair::QueuePair(NodeId node, const NicSettings& settings, const ConnectionPlan& plan,
                     const MemoryTable& memory, CompletionQueue& completions)
    : address_(address_of(node)),
      plan_(plan),
      memory_(memory),
      congestion_(std::visit([&](const auto& cc) { return cc.make(plan.line_rate); }, settings.cc)),
      requester_(settings, plan_, completions, counters_),
      responder_(settings, plan_, memory, completions, counters_) {}

std::byte* QueuePair::resolve(const Extent& extent) const {
  const auto data = memory_.resolve(extent, Access::kLocal);
  if (!data || extent.size > kLargestMessage) {
    throw std::invalid_argument("a work request is too large or lies outside registered memory");
  }
  return *data;
}

void QueuePair::post_send(const SendRequest& request) {
  requester_.post(request, resolve(request.local));
  if (status_ != Status::kSuccess) requester_.fail(Status::kFlushed);
}

void QueuePair::post_receive(const ReceiveRequest& request) {
  responder_.post(request, resolve(request.local));
  if (status_ != Status::kSuccess) responder_.fail();
}

void QueuePair::handle_packet(Time now, const Packet& packet) {
  if (status_ != Status::kSuccess) return;
  if (packet.opcode == Opcode::kCnp) {
    congestion_->on_cnp(now);
  } else if (packet.opcode == Opcode::kAcknowledge) {
    fail_unless_success(requester_.handle_acknowledgement(now, packet));
  } else if (packet.opcode <= Opcode::kReadRequest || packet.opcode == Opcode::kCompareSwap ||
             packet.opcode == Opcode::kFetchAdd) {
    if (packet.ecn == Ecn::kCongested && congestion_->on_marked_packet(now)) cnp_waiting_ = true;
    fail_unless_success(responder_.handle_request(now, packet));
  }
}

void QueuePair::handle_timer(Time now) {
  responder_.handle_timer(now);
  fail_unless_success(requester_.handle_timer(now));
}

void QueuePair::fail_unless_success(Status status) {
  if (status == Status::kSuccess) return;
  status_ = status;
  requester_.fail(status);
  responder_.fail();
}

Packet QueuePair::addressed(Priority priority, Ecn ecn) const {
  return {.source = address_,
          .destination = address_of(plan_.peer),
          .dscp = dscp_of(priority),
          .ecn = ecn,
          .source_port = plan_.udp_source_port,
          .destination_qp = plan_.peer_qpn};
}

FramePtr QueuePair::emit(const Packet& packet) {
  FramePtr frame = build_frame(packet);
  counters_.wire_bytes += frame->wire_size();
  return frame;
}

FramePtr QueuePair::poll_control() {
  Packet packet = addressed(kControlPriority, Ecn::kNotCapable);
  if (std::exchange(cnp_waiting_, false)) {
    packet.opcode = Opcode::kCnp;
    ++counters_.cnps;
  } else {
    responder_.poll_answer(packet);
  }
  return emit(packet);
}

FramePtr QueuePair::poll_data(Time now) {
  Packet packet = addressed(plan_.priority, Ecn::kCapable0);
  requester_.poll_packet(now, packet);
  FramePtr frame = emit(packet);
  // A packet that waited for the port makes up for one frame time at most. Without that, queue
  // pairs that share a port would fall short of their rates.
  const Time lateness = time_to_send(frame->wire_size(), plan_.line_rate);
  paced_until_ = std::max(paced_until_, now - lateness) +
                 time_to_send(frame->wire_size(), congestion_->rate(now));
  return frame;
}

}  // namespace weft::roce
