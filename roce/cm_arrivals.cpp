/// What the connection manager does with each message from a peer.
#include "roce/cm.h"

namespace weft::roce {
namespace {

/// The start of an answer that needs no state.
CmMessage cm_answer_to(const CmMessage& message, CmKind kind) {
  return {.kind = kind,
          .transaction = message.transaction,
          .local_id = message.remote_id,
          .remote_id = message.local_id};
}

}  // namespace

void ConnectionManager::handle_datagram(Time now, const CmDatagram& datagram) {
  const CmMessage& message = datagram.message;
  Exchange* known = match(datagram);
  if (message.kind >= CmKind::kSidrReq) return handle_lookup(datagram, known);
  // A lookup knows none of the other messages.
  if (known != nullptr && is_looked_up(known->service)) return;
  if (message.kind == CmKind::kReq) return handle_req(datagram, known);
  if (message.kind == CmKind::kRep) return handle_rep(datagram, known);
  if (message.kind == CmKind::kDreq) return handle_dreq(datagram, known);
  if (known == nullptr || known->state == State::kClosed) return;

  const bool ends = message.kind == CmKind::kRej || message.kind == CmKind::kDrep;
  if (message.kind == CmKind::kMra) {
    handle_mra(now, message, *known);
  } else if (message.kind == CmKind::kRtu && known->state == State::kRepSent) {
    enter(*known, State::kEstablished, CmEvent::Kind::kEstablished, message);
  } else if (ends && known->state == State::kDreqSent) {
    enter(*known, State::kClosed, CmEvent::Kind::kDisconnected, message);
  } else if (message.kind == CmKind::kRej) {
    enter(*known, State::kClosed, CmEvent::Kind::kRejected, message);
  }
}

void ConnectionManager::handle_req(const CmDatagram& datagram, Exchange* known) {
  const CmMessage& request = datagram.message;
  if (request.local_id == CmId{}) return;
  if (known != nullptr) {
    const bool answered = known->state == State::kReqReceived || known->state == State::kRepSent ||
                          (known->last_sent && known->last_sent->kind == CmKind::kRej);
    if (answered && known->last_sent) {
      answer(datagram.peer, *known->last_sent);
    } else if (known->state == State::kClosed) {
      refuse(datagram, RejectReason::kStaleConnection);
    }
    return;
  }
  if (is_stale(datagram)) return refuse(datagram, RejectReason::kStaleConnection);
  if (is_looked_up(request.service) || !give_to_listener(datagram)) {
    refuse(datagram, RejectReason::kInvalidServiceId);
  }
}

bool ConnectionManager::give_to_listener(const CmDatagram& datagram) {
  const CmMessage& request = datagram.message;
  for (auto& [id, exchange] : exchanges_) {
    if (exchange.state != State::kListening || exchange.service != request.service ||
        exchange.peer.value_or(datagram.peer) != datagram.peer) {
      continue;
    }
    exchange.peer = datagram.peer;
    exchange.transaction = request.transaction;
    exchange.remote_id = request.local_id;
    exchange.remote_guid = request.guid;
    exchange.remote_qpn = request.qpn;
    enter(exchange, State::kReqReceived, CmEvent::Kind::kRequest, request);
    return true;
  }
  return false;
}

void ConnectionManager::handle_rep(const CmDatagram& datagram, Exchange* known) {
  const CmMessage& reply = datagram.message;
  if (reply.local_id == CmId{}) return;
  if (known == nullptr || !known->active) return refuse(datagram, RejectReason::kStaleConnection);
  const CmKind last = known->last_sent->kind;
  if (known->state == State::kReqSent) {
    known->remote_id = reply.local_id;
    known->remote_guid = reply.guid;
    known->remote_qpn = reply.qpn;
    enter(*known, State::kRepReceived, CmEvent::Kind::kReply, reply);
  } else if (known->remote_id == CmId{}) {
    // The REQ was rejected or withdrawn, yet a copy of it found a listener.
    refuse(datagram, RejectReason::kStaleConnection);
  } else if (last == CmKind::kRtu || last == CmKind::kMra || last == CmKind::kRej) {
    answer(datagram.peer, *known->last_sent);
  }
}

void ConnectionManager::handle_mra(Time now, const CmMessage& message, Exchange& exchange) {
  const bool awaited = (exchange.state == State::kReqSent && message.subject == CmSubject::kReq) ||
                       (exchange.state == State::kRepSent && message.subject == CmSubject::kRep);
  // Only the first counts, or a peer could keep the exchange open for ever.
  if (!awaited || std::exchange(exchange.was_delayed, true)) return;
  set_deadline(exchange, now + cm_time(message.service_timeout) + exchange.timeout);
}

void ConnectionManager::handle_dreq(const CmDatagram& datagram, Exchange* known) {
  const CmMessage& request = datagram.message;
  if (known != nullptr && known->state != State::kClosed) {
    if (request.qpn != known->qpn) return;
    // A DREQ shows that the peer has sent its RTU.
    handle_data(known->id);
    if (known->state != State::kEstablished && known->state != State::kDreqSent) return;
    enter(*known, State::kClosed, CmEvent::Kind::kDisconnected, request);
  }
  answer(datagram.peer, cm_answer_to(request, CmKind::kDrep));
}

void ConnectionManager::handle_lookup(const CmDatagram& datagram, Exchange* known) {
  const CmMessage& message = datagram.message;
  if (known != nullptr && !is_looked_up(known->service)) return;
  if (message.kind == CmKind::kSidrRep) {
    if (known == nullptr || known->state != State::kReqSent) return;
    const bool is_found = message.status == LookupStatus::kFound;
    return enter(*known, State::kClosed,
                 is_found ? CmEvent::Kind::kFound : CmEvent::Kind::kRejected, message);
  }
  if (message.local_id == CmId{}) return;
  if (known != nullptr) {
    if (known->last_sent) answer(datagram.peer, *known->last_sent);
  } else if (!is_looked_up(message.service) || !give_to_listener(datagram)) {
    answer(datagram.peer, {.kind = CmKind::kSidrRep,
                           .transaction = message.transaction,
                           .remote_id = message.local_id,
                           .service = message.service,
                           .status = LookupStatus::kNoSuchService});
  }
}

auto ConnectionManager::match(const CmDatagram& datagram) -> Exchange* {
  const CmMessage& message = datagram.message;
  const auto belongs = [&](const Exchange& exchange) {
    return exchange.state != State::kListening && exchange.peer == datagram.peer &&
           (exchange.remote_id == CmId{} || exchange.remote_id == message.local_id);
  };
  if (message.remote_id != CmId{}) {
    const auto found = exchanges_.find(message.remote_id);
    return found != exchanges_.end() && belongs(found->second) ? &found->second : nullptr;
  }
  // The sender of a REQ, or of a REJ that withdraws one, has not learnt our id.
  if (message.kind != CmKind::kReq && message.kind != CmKind::kRej &&
      message.kind != CmKind::kSidrReq) {
    return nullptr;
  }
  for (auto& [id, exchange] : exchanges_) {
    if (!exchange.active && belongs(exchange)) return &exchange;
  }
  return nullptr;
}

bool ConnectionManager::is_stale(const CmDatagram& datagram) const {
  return std::ranges::any_of(exchanges_, [&](const auto& entry) {
    const Exchange& exchange = entry.second;
    return exchange.remote_id != CmId{} && exchange.state != State::kClosed &&
           exchange.peer == datagram.peer && exchange.remote_guid == datagram.message.guid &&
           exchange.remote_qpn == datagram.message.qpn;
  });
}

void ConnectionManager::answer(IpAddress peer, const CmMessage& message) {
  if (outgoing_.size() < kLongestQueue) outgoing_.push_back({peer, message});
}

void ConnectionManager::refuse(const CmDatagram& datagram, RejectReason reason) {
  CmMessage rejection = cm_answer_to(datagram.message, CmKind::kRej);
  rejection.subject = datagram.message.kind == CmKind::kReq ? CmSubject::kReq : CmSubject::kRep;
  rejection.reason = reason;
  answer(datagram.peer, rejection);
}

}  // namespace weft::roce
