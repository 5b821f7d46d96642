/// The commands that librdmacm writes. It has no `AF_IB` here, so it uses their first forms.
#include <netinet/in.h>

#include "hostagent/device/cm_ids.h"

namespace weft::device {
namespace {

constexpr std::uint16_t kFirstEphemeralPort = 32'768;
constexpr std::uint32_t kUdpQueueKey = 0x0123'4567;
/// 67 ms, as Linux sets it for RoCE.
constexpr std::uint8_t kUsualAckTimeout = 14;

template <class Command>
Command body_of(const CmCommand& command) {
  static_assert(sizeof(rdma_ucm_cmd_hdr) + sizeof(Command) <= sizeof command);
  Command body{};
  std::memcpy(&body, command.data() + sizeof(rdma_ucm_cmd_hdr), sizeof body);
  return body;
}

struct Socket {
  /// Nothing for any address.
  std::optional<roce::IpAddress> address;
  std::uint16_t port = 0;
};

/// Loopback stands for `own`.
Socket socket_in(const sockaddr_in6& given, roce::IpAddress own) {
  Socket socket{.port = be16toh(given.sin6_port)};
  if (given.sin6_family == AF_INET6) {
    require(IN6_IS_ADDR_UNSPECIFIED(&given.sin6_addr), EADDRNOTAVAIL);
    return socket;
  }
  require(given.sin6_family == AF_INET || given.sin6_family == AF_UNSPEC, EAFNOSUPPORT);
  sockaddr_in narrow{};
  std::memcpy(&narrow, &given, sizeof narrow);
  const std::uint32_t address = be32toh(narrow.sin_addr.s_addr);
  if (address != INADDR_ANY)
    socket.address = address == INADDR_LOOPBACK ? own : roce::IpAddress{address};
  return socket;
}

sockaddr_in6 socket_address(roce::IpAddress address, std::uint16_t port) {
  const sockaddr_in narrow{AF_INET, htobe16(port), {htobe32(number(address))}};
  sockaddr_in6 wide{};
  std::memcpy(&wide, &narrow, sizeof narrow);
  return wide;
}

void put_offer(const rdma_ucm_conn_param& offer, std::size_t offset, std::size_t room,
               roce::CmMessage& message) {
  require(offer.valid != 0 && offer.private_data_len <= room);
  message.qpn = roce::Qpn{offer.qp_num & roce::kPsnMask};
  message.responder_resources = offer.responder_resources;
  message.initiator_depth = offer.initiator_depth;
  message.rnr_retries = std::min(offer.rnr_retry_count, roce::kMostRetries);
  message.flow_control = offer.flow_control != 0;
  message.shared_receive_queue = offer.srq != 0;
  std::memcpy(message.private_data.data() + offset, offer.private_data, offer.private_data_len);
}

}  // namespace

void CmIds::obey(Handle file, const CmCommand& command) {
  rdma_ucm_cmd_hdr header{};
  std::memcpy(&header, command.data(), sizeof header);
  const auto id_in = [&](const auto& body) -> Id& { return entry_of(ids_, body.id); };
  switch (header.cmd) {
    case RDMA_USER_CM_CMD_CREATE_ID: return create_id(file, body_of<rdma_ucm_create_id>(command));
    case RDMA_USER_CM_CMD_DESTROY_ID: {
      const auto body = body_of<rdma_ucm_destroy_id>(command);
      respond(body.response, rdma_ucm_destroy_id_resp{id_in(body).events_reported});
      return destroy_id(body.id);
    }
    case RDMA_USER_CM_CMD_BIND_IP: {
      const auto body = body_of<rdma_ucm_bind_ip>(command);
      return bind(id_in(body), body.addr);
    }
    case RDMA_USER_CM_CMD_RESOLVE_IP: return resolve_address(body_of<rdma_ucm_resolve_ip>(command));
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
      return resolve_route(body_of<rdma_ucm_resolve_route>(command).id);
    case RDMA_USER_CM_CMD_QUERY_ROUTE: return query_route(body_of<rdma_ucm_query>(command));
    case RDMA_USER_CM_CMD_LISTEN: return listen(id_in(body_of<rdma_ucm_listen>(command)));
    case RDMA_USER_CM_CMD_CONNECT: return connect(body_of<rdma_ucm_connect>(command));
    case RDMA_USER_CM_CMD_ACCEPT: return accept(body_of<rdma_ucm_accept>(command));
    case RDMA_USER_CM_CMD_REJECT: return reject(body_of<rdma_ucm_reject>(command));
    case RDMA_USER_CM_CMD_DISCONNECT: {
      const Id& id = id_in(body_of<rdma_ucm_disconnect>(command));
      require(id.theirs.has_value());
      adapter_.cm().handle_data(id.exchange());
      return adapter_.cm().disconnect(adapter_.now, id.exchange());
    }
    case RDMA_USER_CM_CMD_NOTIFY: {
      const Id& id = id_in(body_of<rdma_ucm_notify>(command));
      require(id.theirs.has_value());
      return adapter_.cm().handle_data(id.exchange());
    }
    case RDMA_USER_CM_CMD_INIT_QP_ATTR:
      return give_qp_attributes(body_of<rdma_ucm_init_qp_attr>(command));
    case RDMA_USER_CM_CMD_GET_EVENT:
      return give_event(files_.at(file), body_of<rdma_ucm_get_event>(command).response);
    case RDMA_USER_CM_CMD_SET_OPTION: return set_option(body_of<rdma_ucm_set_option>(command));
    case RDMA_USER_CM_CMD_MIGRATE_ID: return migrate(file, body_of<rdma_ucm_migrate_id>(command));
    default: throw Refusal{EOPNOTSUPP};
  }
}

void CmIds::create_id(Handle file, const rdma_ucm_create_id& command) {
  require(command.ps == RDMA_PS_TCP || command.ps == RDMA_PS_UDP, EOPNOTSUPP);
  const Handle handle = add_id({.file = file, .user_id = command.uid, .port_space = command.ps});
  respond(command.response, rdma_ucm_create_id_resp{handle});
}

void CmIds::bind(Id& id, const sockaddr_in6& address) {
  require(id.state == Id::State::kIdle);
  Socket socket = socket_in(address, adapter_.address());
  require(socket.address.value_or(adapter_.address()) == adapter_.address(), ENODEV);
  if (socket.port == 0) {
    socket.port = kFirstEphemeralPort;
    while (socket.port != 0 && ports_.contains({id.port_space, socket.port})) ++socket.port;
  }
  require(socket.port != 0 && ports_.emplace(id.port_space, socket.port).second, EADDRINUSE);
  id.state = Id::State::kBound;
  id.has_device = socket.address.has_value();
  id.owns_port = true;
  id.port = socket.port;
}

void CmIds::resolve_address(const rdma_ucm_resolve_ip& command) {
  Id& id = entry_of(ids_, command.id);
  const Socket peer = socket_in(command.dst_addr, adapter_.address());
  if (id.state == Id::State::kIdle) bind(id, command.src_addr);
  require(id.state == Id::State::kBound);
  try {
    id.peer = roce::address_of(adapter_.path_to(peer.address.value_or(adapter_.address())).peer);
  } catch (const Refusal& refusal) {
    return tell(command.id, {.id = command.id,
                             .event = kAddressError,
                             .status = static_cast<std::uint32_t>(-refusal.error)});
  }
  id.state = Id::State::kResolved;
  id.has_device = true;
  id.peer_port = peer.port;
  tell(command.id, {.id = command.id, .event = kAddressResolved});
}

void CmIds::resolve_route(Handle handle) {
  Id& id = entry_of(ids_, handle);
  require(id.state == Id::State::kResolved);
  const roce::NicSettings& nic = adapter_.settings();
  id.state = Id::State::kRouted;
  id.request.mtu = roce::mtu_code(nic.mtu);
  id.request.path = {
      .local_gid = roce::gid_of(adapter_.address()),
      .remote_gid = roce::gid_of(*id.peer),
      .flow_label =
          static_cast<std::uint32_t>(hash(id.port, id.peer_port, *id.peer)) & IB_GRH_FLOWLABEL_MASK,
      // A peer on soft-RoCE takes its own from this.
      .traffic_class = id.traffic_class.value_or(
          roce::tos_of(nic.dscp_at(roce::kDataPriority), roce::Ecn::kCapable0)),
      .ack_timeout = kUsualAckTimeout};
  tell(handle, {.id = handle, .event = kRouteResolved});
}

void CmIds::query_route(const rdma_ucm_query& command) {
  const Id& id = entry_of(ids_, command.id);
  rdma_ucm_query_route_resp response{};
  const roce::IpAddress own = adapter_.address();
  response.src_addr = socket_address(id.has_device ? own : roce::IpAddress{}, id.port);
  if (id.peer) response.dst_addr = socket_address(*id.peer, id.peer_port);
  if (id.has_device) {
    response.node_guid = htobe64(roce::guid_of(own));
    response.port_num = kPort;
  }
  ib_user_path_rec& path = response.ib_route[0];
  std::memcpy(path.sgid, roce::gid_of(own).data(), sizeof path.sgid);
  if (id.peer) std::memcpy(path.dgid, roce::gid_of(*id.peer).data(), sizeof path.dgid);
  path.pkey = htobe16(roce::kDefaultPartition);
  if (id.state >= Id::State::kRouted) {
    response.num_paths = path.numb_path = path.reversible = 1;
    path.mtu = id.request.mtu;
    path.flow_label = htobe32(id.request.path.flow_label);
    path.hop_limit = id.request.path.hop_limit;
    path.traffic_class = id.request.path.traffic_class;
  }
  respond(command.response, response);
}

void CmIds::listen(Id& id) {
  if (id.state == Id::State::kIdle) bind(id, {});
  require(id.state == Id::State::kBound || id.state == Id::State::kListening);
  id.state = Id::State::kListening;
  // Each is replaced as it is taken. Requests may come at one instant over several links.
  while (id.exchanges.size() < adapter_.host().plan().node.links.size() + 3) await_request(id);
}

void CmIds::connect(const rdma_ucm_connect& command) {
  Id& id = entry_of(ids_, command.id);
  require(id.state == Id::State::kRouted);
  roce::CmMessage& request = id.request;
  put_offer(command.conn_param, roce::IpCmHeader::kSize,
            id.is_udp() ? kDataInLookup : kDataInRequest, request);
  request.service = id.service_at(id.peer_port);
  request.retries = std::min(command.conn_param.retry_count, roce::kMostRetries);
  request.path.ack_timeout = id.ack_timeout.value_or(kUsualAckTimeout);
  roce::write_ip_cm_header({adapter_.address(), *id.peer, id.port}, request.private_data);
  id.own = request;
  id.state = Id::State::kAsking;
  id.is_active = true;
  adapter_.cm().connect(adapter_.now, add_exchange(id), *id.peer, request, kCmTimeout);
}

void CmIds::accept(const rdma_ucm_accept& command) {
  Id& id = entry_of(ids_, command.id);
  require(id.theirs && (id.state == Id::State::kAsking || id.state == Id::State::kAsked));
  if (id.is_active) return adapter_.cm().confirm(id.exchange());
  put_offer(command.conn_param, 0, id.is_udp() ? kDataInLookupAnswer : kDataInReply, id.own);
  if (id.is_udp()) id.own.queue_key = roce::QueueKey{kUdpQueueKey};
  id.user_id = command.uid;
  adapter_.cm().accept(adapter_.now, id.exchange(), id.own);
}

void CmIds::reject(const rdma_ucm_reject& command) {
  const Id& id = entry_of(ids_, command.id);
  require(id.theirs && command.private_data_len <= kDataInRejection);
  roce::CmMessage rejection{.reason = command.reason != 0 ? roce::RejectReason{command.reason}
                                                          : roce::RejectReason::kConsumer};
  std::memcpy(rejection.private_data.data(), command.private_data, command.private_data_len);
  adapter_.cm().reject(id.exchange(), rejection);
}

void CmIds::give_qp_attributes(const rdma_ucm_init_qp_attr& command) {
  const Id& id = entry_of(ids_, command.id);
  require(id.has_device);
  ib_uverbs_qp_attr qp{
      .qp_attr_mask = IBV_QP_STATE, .qp_state = command.qp_state, .port_num = kPort};
  if (command.qp_state == IBV_QPS_INIT) {
    qp.qkey = kUdpQueueKey;
    qp.qp_access_flags =
        IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    qp.qp_attr_mask |=
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | (id.is_udp() ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    return respond(command.response, qp);
  }
  if (id.is_udp()) {
    if (command.qp_state == IBV_QPS_RTS) qp.qp_attr_mask |= IBV_QP_SQ_PSN;
    return respond(command.response, qp);
  }
  require(id.theirs && (command.qp_state == IBV_QPS_RTR || command.qp_state == IBV_QPS_RTS));
  const roce::CmPath& path = id.request.path;
  if (command.qp_state == IBV_QPS_RTR) {
    qp.qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    qp.ah_attr = id.way_to_peer();
    qp.path_mtu = id.request.mtu;
    qp.dest_qp_num = number(id.theirs->qpn);
    qp.rq_psn = number(id.own.starting_psn);
    qp.max_dest_rd_atomic = std::min(id.theirs->initiator_depth, kMostFetches);
    qp.min_rnr_timer = static_cast<std::uint8_t>(adapter_.settings().rnr_timer);
  } else {
    qp.qp_attr_mask |= IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                       IBV_QP_MAX_QP_RD_ATOMIC;
    qp.sq_psn = number(id.theirs->starting_psn);
    qp.timeout = id.ack_timeout.value_or(path.ack_timeout);
    qp.retry_cnt = id.request.retries;
    qp.rnr_retry = id.theirs->rnr_retries;
    qp.max_rd_atomic = std::min(id.theirs->responder_resources, kMostFetches);
  }
  respond(command.response, qp);
}

void CmIds::set_option(const rdma_ucm_set_option& command) {
  Id& id = entry_of(ids_, command.id);
  require(command.level == RDMA_OPTION_ID && command.optname <= RDMA_OPTION_ID_ACK_TIMEOUT, ENOSYS);
  // A port is free again at once and there is no IPv6, so the other two change nothing.
  const bool is_class = command.optname == RDMA_OPTION_ID_TOS;
  if (!is_class && command.optname != RDMA_OPTION_ID_ACK_TIMEOUT) return;
  std::uint8_t value = 0;
  require(command.optlen == sizeof value);
  process_.read(command.optval, std::as_writable_bytes(std::span{&value, 1}));
  (is_class ? id.traffic_class : id.ack_timeout) = value;
}

void CmIds::migrate(Handle file, const rdma_ucm_migrate_id& command) {
  Id& id = entry_of(ids_, command.id);
  const std::vector<Event> events = withdraw_events(command.id);
  id.file = file;
  for (const Event& event : events) {
    if (ids_.contains(event.body.id)) ids_.at(event.body.id).file = file;
    tell(command.id, event.body);
  }
  respond(command.response, rdma_ucm_migrate_resp{id.events_reported});
}

}  // namespace weft::device
