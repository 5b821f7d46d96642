/// An endpoint's queue pair 1, where the connection manager sets up the planned connections that
/// ask for it. A connection's id is the number of its queue pair.
#include <stdexcept>

#include "roce/endpoint.h"

namespace weft::roce {
namespace {

CmId cm_id_of(Qpn qpn) { return CmId{number(qpn)}; }

CmTransport cm_transport_of(Service service) {
  return service == Service::kRc ? CmTransport::kReliable : CmTransport::kUnreliable;
}

/// What a REQ and a REP both say.
CmMessage cm_offer(Qpn qpn, const QpAttributes& attributes) {
  return {.qpn = qpn,
          .starting_psn = attributes.path.peer_first_psn,
          .responder_resources = attributes.path.peer_fetches,
          .initiator_depth = attributes.fetches,
          .rnr_retries = static_cast<std::uint8_t>(attributes.rnr_retries)};
}

QpAttributes with_cm_offer(QpAttributes attributes, const CmMessage& offer) {
  attributes.path.peer_qpn = offer.qpn;
  attributes.first_psn = offer.starting_psn;
  attributes.path.peer_fetches = std::min(attributes.path.peer_fetches, offer.initiator_depth);
  attributes.fetches = std::min(attributes.fetches, offer.responder_resources);
  if (offer.kind == CmKind::kReq) attributes.path.mtu = mtu_of_code(offer.mtu);
  return attributes;
}

/// The REJ that a request deserves, if any.
std::optional<CmMessage> cm_objection(const CmMessage& request, const Device& device,
                                      Service service) {
  if (request.transport != cm_transport_of(service)) {
    return CmMessage{.reason = RejectReason::kInvalidTransport};
  }
  if (request.path.remote_gid != gid_of(device.address)) {
    return CmMessage{.reason = RejectReason::kInvalidGid};
  }
  const std::uint8_t largest = mtu_code(device.settings.mtu);
  if (request.mtu == 0 || request.mtu > largest) {
    return CmMessage{.reason = RejectReason::kInvalidMtu,
                     .reject_info_size = 1,
                     .reject_info = {static_cast<std::byte>(largest << 4)}};
  }
  const auto header = read_ip_cm_header(request.private_data);
  if (!header || header->destination != device.address) {
    return CmMessage{.reason = RejectReason::kConsumer};
  }
  return std::nullopt;
}

}  // namespace

ConnectionManager& Endpoint::cm() {
  if (!cm_) cm_ = std::make_unique<ConnectionManager>(guid_of(device_.address));
  return *cm_;
}

void Endpoint::prepare_cm(const ConnectionPlan& plan, Connection& connection) {
  if (plan.service == Service::kUd) {
    throw std::invalid_argument("the connection manager connects only RC and UC queue pairs");
  }
  if (plan.setup == Setup::kActive) {
    connection.port_to_call = plan.cm_port;
  } else {
    cm().listen(cm_id_of(plan.qpn), tcp_service(plan.cm_port), address_of(plan.peer), plan.timeout);
  }
}

void Endpoint::establish(Time now, Qpn qpn) {
  Connection& target = connection(qpn);
  if (!target.port_to_call) {
    throw std::invalid_argument(
        "only the active end of a connection establishes it, and only once");
  }
  const QpAttributes& attributes = target.pair.attributes();
  const QpAttributes::Path& path = attributes.path;
  CmMessage request = cm_offer(qpn, attributes);
  request.service = tcp_service(*std::exchange(target.port_to_call, std::nullopt));
  request.transport = cm_transport_of(target.options.service);
  request.retries =
      static_cast<std::uint8_t>(std::min<std::int64_t>(attributes.retries, kMostRetries));
  request.mtu = mtu_code(path.mtu);
  request.path = {.local_gid = gid_of(device_.address),
                  .remote_gid = gid_of(path.peer),
                  // From this label Linux derives the same UDP port for its own packets.
                  .flow_label = attributes.udp_source_port & ~std::uint32_t{kFirstUdpSourcePort},
                  .traffic_class = tos_of(device_.settings.dscp_at(path.priority), Ecn::kCapable0),
                  // 0 would mean never.
                  .ack_timeout = std::max<std::uint8_t>(1, cm_time_code(attributes.timeout))};
  write_ip_cm_header({device_.address, path.peer, attributes.udp_source_port},
                     request.private_data);
  cm().connect(now, cm_id_of(qpn), path.peer, request, attributes.timeout);
  serve_cm(now);
}

bool Endpoint::deliver_to_cm(Time now, const Packet& packet) {
  if (packet.opcode != on_service(Service::kUd, Opcode::kSendOnly)) {
    ++device_.rejections.unknown_qp;
    return false;
  }
  if (packet.queue_key != kManagementQueueKey) {
    ++device_.rejections.bad_qkey;
    return false;
  }
  if (packet.payload == nullptr) return false;
  const auto message = parse_mad({packet.payload, packet.payload_size});
  if (!message) return false;
  cm().handle_datagram(now, {packet.source, *message});
  serve_cm(now);
  return true;
}

void Endpoint::show_to_cm(Time now, const Packet& packet, const Connection& target) {
  if (packet.source != target.pair.attributes().path.peer ||
      service_of(packet.opcode) != target.options.service) {
    return;
  }
  cm_->handle_data(cm_id_of(packet.destination_qp));
  serve_cm(now);
}

void Endpoint::serve_cm(Time now) {
  while (const auto event = cm().poll_event()) handle_cm_event(now, *event);
  if (cm_->has_datagram()) waiting_.insert(kControlPriority);
}

void Endpoint::handle_cm_event(Time now, const CmEvent& event) {
  using enum CmEvent::Kind;
  if (event.id >= kFirstOwnCmId) return own_cm_events_.push_back(event);
  const Qpn qpn{number(event.id)};
  Connection* target = find(qpn);
  if (event.kind == kRequest || event.kind == kReply) {
    // The owner may have destroyed the queue pair, or changed its state.
    if (target == nullptr || target->pair.state() != QpState::kInit) {
      return cm_->reject(event.id, {.reason = RejectReason::kConsumer});
    }
    if (event.kind == kRequest) {
      if (const auto rej = cm_objection(*event.message, device_, target->options.service)) {
        cm_->reject(event.id, *rej);
        return end_connection(now, qpn, kRejected);
      }
    }
    modify_qp(now, qpn, QpState::kRtr, with_cm_offer(attributes(qpn), *event.message));
    if (event.kind == kReply) return cm_->confirm(event.id);
    return cm_->accept(now, event.id, cm_offer(qpn, attributes(qpn)));
  }
  if (target == nullptr) return;
  if (event.kind != kEstablished) return end_connection(now, qpn, event.kind);
  if (target->pair.state() != QpState::kRtr) return;
  modify_qp(now, qpn, QpState::kRts);
  device_.completions.push_back({.qpn = qpn, .direction = Direction::kConnect});
}

void Endpoint::end_connection(Time now, Qpn qpn, CmEvent::Kind how) {
  Connection& target = connection(qpn);
  if (target.pair.state() == QpState::kError) return;
  if (target.pair.state() < QpState::kRts) {
    device_.completions.push_back({qpn, 0, Direction::kConnect, Status::kNotConnected});
  }
  const std::size_t completions = device_.completions.size();
  modify_qp(now, qpn, QpState::kError);
  if (how != CmEvent::Kind::kDisconnected) {
    target.cm_status = Status::kNotConnected;
  } else if (device_.completions.size() > completions) {
    // A peer that leaves when all work is done has broken nothing.
    target.cm_status = Status::kFlushed;
  }
}

FramePtr Endpoint::poll_cm_frame() {
  const auto datagram = cm_->poll_datagram();
  if (!datagram) return nullptr;
  const Mad mad = build_mad(datagram->message);
  FramePtr frame = build_frame({.source = device_.address,
                                .destination = datagram->peer,
                                .dscp = device_.settings.dscp_at(kControlPriority),
                                .source_port = kFirstUdpSourcePort,
                                .ttl = static_cast<std::uint8_t>(device_.settings.ttl),
                                .opcode = on_service(Service::kUd, Opcode::kSendOnly),
                                .destination_qp = kManagementQpn,
                                .psn = std::exchange(cm_psn_, cm_psn_ + 1),
                                .queue_key = kManagementQueueKey,
                                .source_qp = kManagementQpn,
                                .payload_size = sizeof mad,
                                .payload = mad.data()});
  frame->priority = kControlPriority;
  return frame;
}

}  // namespace weft::roce
