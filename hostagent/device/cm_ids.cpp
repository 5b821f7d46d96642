/// The lives of the files and ids, and what the peers' messages do to them.
#include "hostagent/device/cm_ids.h"

namespace weft::device {
namespace {

constexpr std::size_t kMostIds = 4096;

/// What the peer has said, as this end's program sees it.
rdma_ucm_conn_param offer_in(const roce::CmMessage& message, std::size_t offset, std::size_t size) {
  rdma_ucm_conn_param offer{.qp_num = number(message.qpn),
                            .private_data_len = static_cast<std::uint8_t>(size),
                            .srq = static_cast<std::uint8_t>(message.shared_receive_queue),
                            .responder_resources = message.initiator_depth,
                            .initiator_depth = message.responder_resources,
                            .flow_control = static_cast<std::uint8_t>(message.flow_control),
                            .retry_count = message.retries,
                            .rnr_retry_count = message.rnr_retries};
  std::memcpy(offer.private_data, message.private_data.data() + offset, size);
  return offer;
}

rdma_ucm_ud_param lookup_in(const roce::CmMessage& message, std::size_t offset, std::size_t size) {
  rdma_ucm_ud_param lookup{.qp_num = number(message.qpn),
                           .qkey = number(message.queue_key),
                           .private_data_len = static_cast<std::uint8_t>(size)};
  std::memcpy(lookup.private_data, message.private_data.data() + offset, size);
  return lookup;
}

}  // namespace

ib_uverbs_ah_attr CmIds::Id::way_to_peer() const {
  ib_uverbs_ah_attr way{.grh = {.flow_label = request.path.flow_label,
                                .hop_limit = request.path.hop_limit,
                                .traffic_class = request.path.traffic_class},
                        .is_global = 1,
                        .port_num = kPort};
  std::memcpy(way.grh.dgid, roce::gid_of(*peer).data(), sizeof way.grh.dgid);
  return way;
}

CmIds::~CmIds() {
  while (!files_.empty()) close_file(files_.begin()->first);
}

void CmIds::answer(const Call& call, Answer& answer,
                   std::vector<runtime::Descriptor>& for_program) {
  if (call.op == Op::kOpenCmFile) {
    require(files_.size() < kMostChannels, EMFILE);
    answer.value = adapter_.fresh_number();
    files_.emplace(answer.value, File{EventPipe{for_program}});
    return;
  }
  File& file = entry_of(files_, call.handle);
  if (call.op == Op::kCloseCmFile) return close_file(call.handle);
  obey(call.handle, call.cm);
  adapter_.endpoint().serve_cm(adapter_.now);
  answer.value = std::exchange(file.stale, 0);
}

void CmIds::close_file(Handle file) {
  const auto is_its = [&](const auto& entry) { return entry.second.file == file; };
  // A listener takes other ids with it.
  for (auto id = std::ranges::find_if(ids_, is_its); id != ids_.end();
       id = std::ranges::find_if(ids_, is_its)) {
    destroy_id(id->first);
  }
  files_.erase(file);
}

CmIds::Handle CmIds::add_id(Id id) {
  require(ids_.size() < kMostIds, ENOMEM);
  return ids_.emplace(adapter_.fresh_number(), std::move(id)).first->first;
}

roce::CmId CmIds::add_exchange(Id& id) {
  return *id.exchanges.insert(roce::CmId{number(roce::kFirstOwnCmId) + adapter_.fresh_number()})
              .first;
}

std::vector<CmIds::Event> CmIds::withdraw_events(Handle handle) {
  File& file = files_.at(ids_.at(handle).file);
  std::vector<Event> withdrawn;
  const auto is_its = [&](const Event& event) { return event.owner == handle; };
  std::ranges::copy_if(file.events, std::back_inserter(withdrawn), is_its);
  file.stale += std::erase_if(file.events, is_its);
  return withdrawn;
}

void CmIds::destroy_id(Handle handle) {
  for (const Event& event : withdraw_events(handle)) {
    if (event.body.id != handle && ids_.contains(event.body.id)) destroy_id(event.body.id);
  }
  const Id& id = ids_.at(handle);
  roce::ConnectionManager& cm = adapter_.cm();
  for (const roce::CmId exchange : id.exchanges) {
    // The peer hears of the end once, whichever of these applies.
    cm.reject(exchange, {.reason = roce::RejectReason::kConsumer});
    cm.disconnect(adapter_.now, exchange);
    cm.release(exchange);
  }
  adapter_.endpoint().serve_cm(adapter_.now);
  if (id.owns_port) ports_.erase({id.port_space, id.port});
  ids_.erase(handle);
}

void CmIds::await_request(Id& listener) {
  adapter_.cm().listen(add_exchange(listener), listener.service_at(listener.port), std::nullopt,
                       kCmTimeout);
}

void CmIds::take_request(Handle listener, const roce::CmEvent& event) {
  using enum roce::RejectReason;
  Id& listening = ids_.at(listener);
  listening.exchanges.erase(event.id);
  await_request(listening);
  const roce::CmMessage& request = *event.message;
  const auto header = roce::read_ip_cm_header(request.private_data);
  const auto refuse = [&](roce::RejectReason reason) {
    adapter_.cm().reject(event.id, {.reason = reason});
    adapter_.cm().release(event.id);
    adapter_.endpoint().serve_cm(adapter_.now);
  };
  if (request.transport != roce::CmTransport::kReliable) return refuse(kInvalidTransport);
  const bool is_udp = listening.is_udp();
  if (!is_udp && (request.mtu == 0 || request.mtu > roce::mtu_code(adapter_.settings().mtu)))
    return refuse(kInvalidMtu);
  if (!header || ids_.size() >= kMostIds) return refuse(kConsumer);
  const Handle handle = add_id({.file = listening.file,
                                .port_space = listening.port_space,
                                .state = Id::State::kAsked,
                                .has_device = true,
                                .port = listening.port,
                                .peer = event.peer,
                                .peer_port = header->source_port,
                                .exchanges = {event.id},
                                .request = request,
                                .own = {.responder_resources = request.initiator_depth,
                                        .initiator_depth = request.responder_resources},
                                .theirs = request});
  rdma_ucm_event_resp body{.id = handle, .event = kConnectRequest};
  if (is_udp) {
    body.param.ud = lookup_in(request, roce::IpCmHeader::kSize, kDataInLookup);
  } else {
    body.param.conn = offer_in(request, roce::IpCmHeader::kSize, kDataInRequest);
  }
  tell(listener, body);
}

void CmIds::take_lookup_answer(Handle handle, const roce::CmEvent& event) {
  Id& id = ids_.at(handle);
  id.state = Id::State::kEnded;
  rdma_ucm_event_resp body{
      .id = handle,
      .event = event.kind == roce::CmEvent::Kind::kFound ? kEstablished : kUnreachable,
      .status = number(event.message->status),
      .param = {.ud = lookup_in(*event.message, 0, kDataInLookupAnswer)}};
  body.param.ud.ah_attr = id.way_to_peer();
  tell(handle, body);
}

void CmIds::deliver(const roce::CmEvent& event) {
  using Kind = roce::CmEvent::Kind;
  const auto found = std::ranges::find_if(
      ids_, [&](const auto& entry) { return entry.second.exchanges.contains(event.id); });
  if (found == ids_.end()) return;
  auto& [handle, id] = *found;
  if (event.kind == Kind::kRequest) return take_request(handle, event);
  if (id.is_udp() && event.message) return take_lookup_answer(handle, event);
  rdma_ucm_event_resp body{.id = handle, .event = kDisconnected};
  if (event.kind == Kind::kReply) {
    id.theirs = event.message;
    body.event = kConnectResponse;
    body.param.conn = offer_in(*event.message, 0, kDataInReply);
  } else if (event.kind == Kind::kEstablished) {
    id.state = Id::State::kConnected;
    body.event = kEstablished;
    // At the active end librdmacm makes this event of the response.
    if (id.is_active) return;
  } else {
    id.state = Id::State::kEnded;
  }
  if (event.kind == Kind::kRejected) {
    body.event = kRejected;
    body.status = number(event.message->reason);
    body.param.conn = offer_in(*event.message, 0, kDataInRejection);
  } else if (event.kind == Kind::kUnreachable) {
    body.event = kUnreachable;
    body.status = -ETIMEDOUT;
  }
  // The program names an id that a request has made only when it accepts.
  if (id.user_id != 0) tell(handle, body);
}

void CmIds::tell(Handle owner, rdma_ucm_event_resp body) {
  const Id& id = ids_.at(owner);
  File& file = files_.at(id.file);
  body.uid = id.user_id;
  time_.note_activity();
  time_.stir(adapter_.now);
  if (file.pipe.send(std::byte{})) file.events.push_back({owner, body});
}

void CmIds::give_event(File& file, std::uint64_t address) {
  if (file.events.empty()) {
    // The library has read a byte that stood for no event.
    file.stale -= std::min(file.stale, 1U);
    throw Refusal{EAGAIN};
  }
  const Event event = file.events.front();
  file.events.pop_front();
  Id& owner = ids_.at(event.owner);
  ++owner.events_reported;
  const auto requested = ids_.find(event.body.id);
  if (requested != ids_.end()) requested->second.file = owner.file;
  respond(address, event.body);
}

}  // namespace weft::device
