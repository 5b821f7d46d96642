#include "hostagent/ibverbs/connection_manager.h"

#include <poll.h>

#include "core/errors.h"

namespace weft::hostagent::ibverbs {
namespace {

constexpr int kResolvePatienceMs = 10'000;

sockaddr socket_address(roce::IpAddress address, std::uint16_t port) {
  return std::bit_cast<sockaddr>(sockaddr_in{AF_INET, htons(port), {htonl(number(address))}});
}

rdma_conn_param parameters_of(const QueuePair& pair) {
  return {.responder_resources = pair.most_fetches(),
          .initiator_depth = pair.most_fetches(),
          .retry_count = roce::kMostRetries,
          .rnr_retry_count = roce::kMostRetries,
          .qp_num = number(pair.qpn())};
}

void make_ready(rdma_cm_id* id, QueuePair& pair) {
  for (const ibv_qp_state state : {IBV_QPS_RTR, IBV_QPS_RTS}) {
    ibv_qp_attr attributes{.qp_state = state};
    int mask = 0;
    check(rdma_init_qp_attr(id, &attributes, &mask), "read what the connection manager agreed");
    pair.modify(attributes, mask);
  }
}

}  // namespace

ConnectionManager::ConnectionManager(roce::IpAddress own)
    : own_(own), channel_(made(rdma_create_event_channel(), "reach the connection manager")) {}

ConnectionManager::Event ConnectionManager::next_event(int patience_ms) const {
  pollfd watched{descriptor(), POLLIN};
  if (::poll(&watched, 1, patience_ms) <= 0) return nullptr;
  rdma_cm_event* event = nullptr;
  check(rdma_get_cm_event(channel_.get(), &event), "hear the connection manager");
  return Event{event};
}

void ConnectionManager::await(rdma_cm_event_type wanted) const {
  const Event event = next_event(2 * kResolvePatienceMs);
  if (!event || event->event != wanted) {
    throw EmulatorError("the connection manager finds no way to a peer");
  }
}

void ConnectionManager::prepare(QueuePair& pair) {
  const roce::ConnectionPlan& plan = pair.plan();
  rdma_cm_id* id = nullptr;
  check(rdma_create_id(channel_.get(), &id, &pair, RDMA_PS_TCP), "make a connection's id");
  ids_.emplace_back(id);
  std::uint8_t tos = roce::tos_of(roce::dscp_of(plan.priority), roce::Ecn::kNotCapable);
  check(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos),
        "set a traffic class");
  if (plan.setup == roce::Setup::kPassive) {
    sockaddr here = socket_address(own_, plan.cm_port);
    check(rdma_bind_addr(id, &here), "take a port of the connection manager");
    check(rdma_listen(id, 1), "listen for a connection");
    return;
  }
  sockaddr here = socket_address(own_, 0);
  sockaddr there = socket_address(roce::address_of(plan.peer), plan.cm_port);
  check(rdma_resolve_addr(id, &here, &there, kResolvePatienceMs), "resolve a peer's address");
  await(RDMA_CM_EVENT_ADDR_RESOLVED);
  check(rdma_resolve_route(id, kResolvePatienceMs), "resolve a route");
  await(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

void ConnectionManager::establish(const QueuePair& pair) {
  for (const Id& id : ids_) {
    if (id->context != &pair) continue;
    rdma_conn_param parameters = parameters_of(pair);
    check(rdma_connect(id.get(), &parameters), "ask for a connection");
  }
}

void ConnectionManager::poll(roce::CompletionQueue& completions) {
  while (const Event event = next_event(0)) {
    QueuePair& pair = *static_cast<QueuePair*>(event->id->context);
    switch (event->event) {
      case RDMA_CM_EVENT_CONNECT_REQUEST: {
        ids_.emplace_back(event->id);
        make_ready(event->id, pair);
        rdma_conn_param parameters = parameters_of(pair);
        check(rdma_accept(event->id, &parameters), "accept a connection");
        break;
      }
      case RDMA_CM_EVENT_CONNECT_RESPONSE:
        make_ready(event->id, pair);
        check(rdma_establish(event->id), "confirm a connection");
        [[fallthrough]];
      case RDMA_CM_EVENT_ESTABLISHED:
        completions.push_back(pair.established(roce::Status::kSuccess));
        break;
      case RDMA_CM_EVENT_CONNECT_ERROR:
      case RDMA_CM_EVENT_UNREACHABLE:
      case RDMA_CM_EVENT_REJECTED:
        completions.push_back(pair.established(roce::Status::kNotConnected));
        break;
      default: break;
    }
  }
}

}  // namespace weft::hostagent::ibverbs
