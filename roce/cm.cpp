/// The connection manager's side towards its owner: calls, events and timers.
#include "roce/cm.h"

#include <stdexcept>

#include "roce/take_oldest.h"

namespace weft::roce {

void ConnectionManager::listen(CmId id, ServiceId service, std::optional<IpAddress> only_from,
                               Time timeout) {
  add({.id = id,
       .state = State::kListening,
       .timeout = timeout,
       .service = service,
       .peer = only_from});
}

void ConnectionManager::connect(Time now, CmId id, IpAddress peer, CmMessage request,
                                Time timeout) {
  Exchange& exchange = add({.id = id,
                            .state = State::kReqSent,
                            .active = true,
                            .timeout = timeout,
                            .service = request.service,
                            .peer = peer,
                            .transaction = number(id),
                            .qpn = request.qpn});
  request.guid = guid_;
  request.cm_retries = kRetries;
  request.remote_response_timeout = cm_time_code(timeout * kLongestBackoff);
  // A kernel waits this long for the RTU by the wall clock, however slow the fabric's is. So it is
  // told at least what Linux itself asks for, 4.3 s.
  constexpr std::uint8_t kUsualResponseTimeout = 20;
  request.local_response_timeout = std::max(request.remote_response_timeout, kUsualResponseTimeout);
  send_and_wait(now, exchange, is_looked_up(request.service) ? CmKind::kSidrReq : CmKind::kReq,
                request);
}

void ConnectionManager::accept(Time now, CmId id, CmMessage reply) {
  Exchange* exchange = find(id, {State::kReqReceived});
  if (exchange == nullptr) return;
  if (is_looked_up(exchange->service)) return answer_lookup(*exchange, reply);
  reply.guid = guid_;
  exchange->qpn = reply.qpn;
  enter(*exchange, State::kRepSent);
  send_and_wait(now, *exchange, CmKind::kRep, reply);
}

void ConnectionManager::confirm(CmId id, const PrivateData& data) {
  Exchange* exchange = find(id, {State::kRepReceived});
  if (exchange == nullptr) return;
  send(*exchange, CmKind::kRtu, {.private_data = data});
  enter(*exchange, State::kEstablished, CmEvent::Kind::kEstablished);
}

void ConnectionManager::reject(CmId id, CmMessage rejection) {
  Exchange* exchange =
      find(id, {State::kReqSent, State::kReqReceived, State::kRepSent, State::kRepReceived});
  if (exchange == nullptr) return;
  if (is_looked_up(exchange->service)) {
    rejection.status = LookupStatus::kRejected;
    return exchange->active ? enter(*exchange, State::kClosed)
                            : answer_lookup(*exchange, rejection);
  }
  rejection.subject = CmSubject::kOther;
  if (exchange->state == State::kReqReceived) rejection.subject = CmSubject::kReq;
  if (exchange->state == State::kRepReceived) rejection.subject = CmSubject::kRep;
  // With the peer's id unknown, Linux finds the connection only by the GUID in a timeout's REJ.
  if (exchange->state == State::kReqSent) rejection.reason = RejectReason::kTimeout;
  if (rejection.reason == RejectReason::kTimeout) {
    rejection.reject_info_size =
        static_cast<std::uint8_t>(write_header(rejection.reject_info, 0, Be64{guid_}));
  }
  enter(*exchange, State::kClosed);
  send(*exchange, CmKind::kRej, rejection);
}

void ConnectionManager::answer_lookup(Exchange& exchange, CmMessage reply) {
  reply.service = exchange.service;
  enter(exchange, State::kClosed);
  send(exchange, CmKind::kSidrRep, reply);
}

void ConnectionManager::delay(CmId id, Time span) {
  Exchange* exchange = find(id, {State::kReqReceived, State::kRepReceived});
  if (exchange == nullptr) return;
  send(*exchange, CmKind::kMra,
       {.subject = exchange->active ? CmSubject::kRep : CmSubject::kReq,
        .service_timeout = cm_time_code(span)});
}

void ConnectionManager::disconnect(Time now, CmId id, const PrivateData& data) {
  Exchange* exchange = find(id, {State::kEstablished});
  if (exchange == nullptr) return;
  enter(*exchange, State::kDreqSent);
  exchange->transaction = number(id);
  send_and_wait(now, *exchange, CmKind::kDreq, {.qpn = exchange->remote_qpn, .private_data = data});
}

void ConnectionManager::release(CmId id) {
  const auto found = exchanges_.find(id);
  if (found == exchanges_.end()) return;
  set_deadline(found->second, kNever);
  exchanges_.erase(found);
  std::erase_if(events_, [&](const CmEvent& event) { return event.id == id; });
}

void ConnectionManager::handle_data(CmId id) {
  Exchange* exchange = find(id, {State::kRepSent});
  if (exchange == nullptr) return;
  enter(*exchange, State::kEstablished, CmEvent::Kind::kEstablished);
}

void ConnectionManager::handle_timer(Time now) {
  while (deadline() <= now) {
    Exchange& exchange = exchanges_.at(timers_.begin()->second);
    if (exchange.retries < kRetries) {
      outgoing_.push_back({*exchange.peer, *exchange.last_sent});
      const int backoff = std::min(1 << ++exchange.retries, kLongestBackoff);
      set_deadline(exchange, now + exchange.timeout * backoff);
    } else if (exchange.state == State::kDreqSent) {
      enter(exchange, State::kClosed, CmEvent::Kind::kDisconnected);
    } else {
      reject(exchange.id, {.reason = RejectReason::kTimeout});
      enter(exchange, State::kClosed, CmEvent::Kind::kUnreachable);
    }
  }
}

std::optional<CmDatagram> ConnectionManager::poll_datagram() { return take_oldest(outgoing_); }
std::optional<CmEvent> ConnectionManager::poll_event() { return take_oldest(events_); }

auto ConnectionManager::add(const Exchange& exchange) -> Exchange& {
  if (exchange.id == CmId{} || exchanges_.contains(exchange.id)) {
    throw std::invalid_argument("a connection manager's id must be new, and not 0");
  }
  return exchanges_[exchange.id] = exchange;
}

auto ConnectionManager::find(CmId id, std::initializer_list<State> states) -> Exchange* {
  const auto found = exchanges_.find(id);
  if (found == exchanges_.end()) return nullptr;
  return std::ranges::count(states, found->second.state) > 0 ? &found->second : nullptr;
}

void ConnectionManager::send(Exchange& exchange, CmKind kind, CmMessage message) {
  message.kind = kind;
  message.transaction = exchange.transaction;
  message.local_id = exchange.id;
  message.remote_id = exchange.remote_id;
  exchange.last_sent = message;
  outgoing_.push_back({*exchange.peer, message});
}

void ConnectionManager::send_and_wait(Time now, Exchange& exchange, CmKind kind,
                                      const CmMessage& message) {
  send(exchange, kind, message);
  exchange.retries = 0;
  set_deadline(exchange, now + exchange.timeout);
}

void ConnectionManager::set_deadline(Exchange& exchange, Time at) {
  timers_.erase({exchange.deadline, exchange.id});
  exchange.deadline = at;
  if (at != kNever) timers_.emplace(at, exchange.id);
}

void ConnectionManager::enter(Exchange& exchange, State state) {
  exchange.state = state;
  set_deadline(exchange, kNever);
}

void ConnectionManager::enter(Exchange& exchange, State state, CmEvent::Kind event,
                              std::optional<CmMessage> cause) {
  enter(exchange, state);
  events_.push_back({event, exchange.id, *exchange.peer, cause});
}

}  // namespace weft::roce
