/// A queue pair's packets, in and out.
#include "roce/queue_pair.h"

#include "roce/ipv4.h"
#include "roce/pacing.h"

namespace weft::roce {

bool QueuePair::accepts(const Packet& packet) const {
  if (state_ < QpState::kRtr) return false;
  if (service_of(packet.opcode) != context_.service && packet.opcode != Opcode::kCnp) return false;
  return context_.service == Service::kUd || packet.source == attributes().path.peer;
}

bool QueuePair::handle_packet(Time now, const Packet& packet, const Frame& frame) {
  if (!accepts(packet)) {
    ++context_.device.rejections.unknown_qp;
    return false;
  }
  if (state_ == QpState::kError) return true;
  if (packet.opcode == Opcode::kCnp) {
    context_.congestion->on_cnp(now);
    return true;
  }
  if (packet.opcode == Opcode::kAcknowledge) {
    handle_answer(now, packet, frame);
    return true;
  }
  if (context_.service == Service::kUd && packet.queue_key != attributes().queue_key) {
    ++context_.device.rejections.bad_qkey;
    return false;
  }

  if (packet.ecn == Ecn::kCongested || owes_cnp_) notice_mark(now, packet);
  if (context_.service == Service::kUd) {
    const auto ip = find_ipv4(frame.header_bytes());
    if (ip) after_responder(responder_.handle_datagram(packet, ip->header));
  } else if (is_response(packet.opcode)) {
    handle_answer(now, packet, frame);
  } else {
    if (state_ == QpState::kRtr && !std::exchange(established_, true)) {
      context_.raise(AsyncEvent::Kind::kEstablished);
    }
    after_responder(handle_request(now, packet, frame));
  }
  return true;
}

void QueuePair::handle_answer(Time now, const Packet& packet, const Frame& frame) {
  if (context_.dialect.annexed) {
    if (state_ >= QpState::kRts)
      after_requester(requester_.handle_annexed(now, packet, read_annex(frame)));
  } else if (packet.opcode == Opcode::kAcknowledge) {
    after_requester(requester_.handle_acknowledgement(now, packet));
  } else {
    after_requester(requester_.handle_response(now, packet));
  }
}

Status QueuePair::handle_request(Time now, const Packet& packet, const Frame& frame) {
  if (context_.dialect.annexed) return responder_.handle_annexed(now, packet, read_annex(frame));
  return context_.service == Service::kRc ? responder_.handle_request(now, packet)
                                          : responder_.handle_unreliable(packet);
}

void QueuePair::notice_mark(Time now, const Packet& packet) {
  const bool answers = context_.congestion->on_marked_packet(now);
  const bool was_owed = std::exchange(owes_cnp_, context_.congestion->owes_cnp());
  cnp_waiting_ = cnp_waiting_ || answers;
  const bool draws_cnp = answers || (owes_cnp_ && !was_owed);
  if (packet.ecn != Ecn::kCongested || !draws_cnp) return;
  congested_ = {packet.source,
                context_.service == Service::kUd ? packet.source_qp : attributes().path.peer_qpn};
}

void QueuePair::handle_timer(Time now) {
  after_responder(responder_.handle_timer(now));
  after_requester(requester_.handle_timer(now));
}

Packet QueuePair::addressed(Priority priority, Ecn ecn) const {
  return {.source = context_.device.address,
          .destination = attributes().path.peer,
          .dscp = context_.device.settings.dscp_at(priority),
          .ecn = ecn,
          .source_port = attributes().udp_source_port,
          .ttl = static_cast<std::uint8_t>(context_.device.settings.ttl),
          .destination_qp = attributes().path.peer_qpn};
}

FramePtr QueuePair::emit(const Packet& packet, Priority priority, const auto&... annex) {
  FramePtr frame = build_frame(packet);
  (add_annex(*frame, annex), ...);
  frame->priority = priority;
  context_.counters.wire_bytes += frame->wire_size();
  return frame;
}

FramePtr QueuePair::make_control(auto&... annex) {
  Packet packet = addressed(kControlPriority, Ecn::kNotCapable);
  if (std::exchange(cnp_waiting_, false)) {
    packet.opcode = Opcode::kCnp;
    packet.destination = congested_.address;
    packet.destination_qp = congested_.qpn;
    ++context_.counters.cnps;
  } else {
    responder_.poll_answer(packet, annex...);
  }
  return emit(packet, kControlPriority, annex...);
}

FramePtr QueuePair::poll_control() {
  if (!context_.dialect.annexed) return make_control();
  Annex annex;
  return make_control(annex);
}

FramePtr QueuePair::make_data(Time now, auto&... annex) {
  Packet packet = addressed(attributes().path.priority, Ecn::kCapable0);
  responded_last_ = responder_.has_response() && !(responded_last_ && requester_.can_send());
  if (responded_last_) {
    after_responder(responder_.poll_response(packet, annex...));
    if (packet.opcode == Opcode::kAcknowledge) packet.ecn = Ecn::kNotCapable;
  } else {
    requester_.poll_packet(now, packet, annex...);
  }
  FramePtr frame = emit(packet, attributes().path.priority, annex...);
  Bytes paced = frame->wire_size();
  // A pull is paced as the packet that it asks for.
  if (sizeof...(annex) > 0 && packet.opcode == Opcode::kReadRequest)
    paced += Bytes{packet.write_length};
  paced_until_ = pace(*context_.congestion, attributes().path.line_rate, paced_until_, now, paced);
  return frame;
}

FramePtr QueuePair::poll_data(Time now) {
  if (!context_.dialect.annexed) return make_data(now);
  Annex annex;
  return make_data(now, annex);
}

void QueuePair::after_requester(Status status) {
  if (const Status fault = requester_.fault(); fault != Status::kSuccess) status = fault;
  if (status != Status::kSuccess) {
    status_ = status;
    requester_.fail(status);
    if (context_.service == Service::kRc) {
      enter_error();
    } else {
      state_ = QpState::kSqe;
      draining_ = false;
    }
  } else if (draining_ && requester_.is_drained()) {
    draining_ = false;
    context_.raise(AsyncEvent::Kind::kDrained);
  }
}

void QueuePair::after_responder(Status status) {
  if (status == Status::kSuccess || state_ == QpState::kError) return;
  status_ = status;
  enter_error();
}

}  // namespace weft::roce
