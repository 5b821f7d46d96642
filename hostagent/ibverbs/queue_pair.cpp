#include "hostagent/ibverbs/queue_pair.h"

#include <endian.h>

#include <cmath>

namespace weft::hostagent::ibverbs {
namespace {

using roce::Service;
using roce::Status;
using roce::Verb;

constexpr int kMostSends = 256;
/// What a device holds cannot be taken back when a flow's time is up. So it gets one message more
/// than this, which is what rdma_rxe has in flight at most.
constexpr Bytes kMostInFlight = kibibytes(512);
constexpr int kMostSegments = 32;
/// A completion with an error tells nothing else of its request.
enum WorkId : std::uint64_t { kSendId, kReceiveId };

ibv_qp_type type_of(Service service) {
  if (service == Service::kRc) return IBV_QPT_RC;
  return service == Service::kUc ? IBV_QPT_UC : IBV_QPT_UD;
}

ibv_wr_opcode opcode_of(const roce::SendRequest& request) {
  switch (request.operation()) {
    case Verb::kSend: return request.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    case Verb::kWrite: return request.immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    case Verb::kRead: return IBV_WR_RDMA_READ;
    case Verb::kFetchAdd: return IBV_WR_ATOMIC_FETCH_AND_ADD;
    default: return IBV_WR_ATOMIC_CMP_AND_SWP;
  }
}

Status status_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_SUCCESS: return Status::kSuccess;
    case IBV_WC_RETRY_EXC_ERR: return Status::kRetriesExhausted;
    case IBV_WC_RNR_RETRY_EXC_ERR: return Status::kRnrRetriesExhausted;
    case IBV_WC_REM_INV_REQ_ERR: return Status::kInvalidRequest;
    case IBV_WC_REM_ACCESS_ERR: return Status::kAccessError;
    case IBV_WC_WR_FLUSH_ERR: return Status::kFlushed;
    case IBV_WC_LOC_LEN_ERR: return Status::kLocalLengthError;
    case IBV_WC_LOC_PROT_ERR: return Status::kLocalProtectionError;
    case IBV_WC_BAD_RESP_ERR: return Status::kBadResponse;
    default: return Status::kRemoteOperationError;
  }
}

/// A device waits 4.096 us times two to this power. Zero would mean for ever.
std::uint8_t timeout_code(Time timeout, double slowdown) {
  const double power = std::round(std::log2(in_nanoseconds(timeout) * slowdown / 4096));
  return static_cast<std::uint8_t>(std::clamp(power, 1.0, 31.0));
}

}  // namespace

QueuePair::QueuePair(const Device& device, const roce::NicSettings& settings,
                     const roce::ConnectionPlan& plan, const Registrations& memory)
    : device_(device),
      settings_(settings),
      plan_(plan),
      memory_(memory),
      completions_(made(
          ibv_create_cq(device.context(), kMostSends + kMostReceives, this, device.channel(), 0),
          "make a completion queue")) {
  const auto segments =
      static_cast<std::uint32_t>(std::min(kMostSegments, device.limits().max_sge));
  ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                          .recv_cq = completions_.get(),
                          .cap = {kMostSends, kMostReceives, segments, segments},
                          .qp_type = type_of(plan.service),
                          .sq_sig_all = 1};
  pair_.reset(made(ibv_create_qp(device.domain(), &wanted), "make a queue pair"));
  check(ibv_req_notify_cq(completions_.get(), 0), "ask for completion events");

  constexpr unsigned kFetching = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
  modify(
      {.qp_state = IBV_QPS_INIT,
       .qkey = number(roce::kPlannedQueueKey),
       .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | (plan.service == Service::kRc ? kFetching : 0),
       .port_num = device.port()},
      IBV_QP_PKEY_INDEX | IBV_QP_PORT |
          (plan.service == Service::kUd ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

/// Destroying it would first wait for the end of a read that it is answering.
QueuePair::~QueuePair() {
  ibv_qp_attr failed{.qp_state = IBV_QPS_ERR};
  ibv_modify_qp(pair_.get(), &failed, IBV_QP_STATE);
}

std::uint8_t QueuePair::most_fetches() const {
  const ibv_device_attr& limits = device_.limits();
  return static_cast<std::uint8_t>(
      std::min({int{roce::kDefaultFetches}, limits.max_qp_rd_atom, limits.max_qp_init_rd_atom}));
}

void QueuePair::modify(ibv_qp_attr attributes, int mask) {
  attributes.min_rnr_timer = static_cast<std::uint8_t>(settings_.rnr_timer);
  attributes.timeout = timeout_code(plan_.timeout, slowdown_);
  attributes.retry_cnt =
      static_cast<std::uint8_t>(std::min<std::int64_t>(settings_.retries, roce::kMostRetries));
  attributes.rnr_retry = static_cast<std::uint8_t>(settings_.rnr_retries);
  check(ibv_modify_qp(pair_.get(), &attributes, mask | IBV_QP_STATE), "connect a queue pair");
  may_send_ = attributes.qp_state == IBV_QPS_RTS;
}

void QueuePair::connect() {
  ibv_qp_attr attributes{.qp_state = IBV_QPS_RTR,
                         .path_mtu = device_.mtu(),
                         .rq_psn = number(plan_.peer_first_psn),
                         .sq_psn = number(plan_.first_psn),
                         .dest_qp_num = number(plan_.peer_qpn),
                         .ah_attr = device_.path(plan_),
                         .max_rd_atomic = most_fetches(),
                         .max_dest_rd_atomic = most_fetches()};
  int to_receive = 0;
  int to_send = IBV_QP_SQ_PSN;
  if (plan_.service == Service::kUd) {
    peer_.reset(made(ibv_create_ah(device_.domain(), &attributes.ah_attr), "address a peer"));
  } else {
    to_receive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  }
  if (plan_.service == Service::kRc) {
    to_receive |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  }
  modify(attributes, to_receive);
  attributes.qp_state = IBV_QPS_RTS;
  modify(attributes, to_send);
}

roce::Completion QueuePair::established(Status status) {
  if (status_ == Status::kSuccess) status_ = status;
  return {.qpn = plan_.qpn, .direction = roce::Direction::kConnect, .status = status};
}

std::vector<ibv_sge> QueuePair::segments_of(const auto& request) const {
  std::vector<ibv_sge> segments;
  const auto add = [&](const roce::Extent& extent) {
    if (extent.size == Bytes{}) return;
    const auto& [planned, region] = memory_.at(extent.key);
    segments.push_back(
        {reinterpret_cast<std::uintptr_t>(region->addr) + (extent.address - planned.address),
         static_cast<std::uint32_t>(extent.size.count()), region->lkey});
  };
  add(request.local);
  for (const roce::Extent& extent : request.more) add(extent);
  return segments;
}

Bytes QueuePair::retract_sends() {
  // As on the built-in NIC, a connection's first message stays.
  const std::size_t kept = std::max<std::size_t>(posted_sends_, has_sent_ ? 0 : 1);
  Bytes size;
  for (; sends_.size() > kept; sends_.pop_back()) size += sends_.back().size();
  return size;
}

void QueuePair::post_receives() {
  for (; posted_receives_ < std::min<std::size_t>(receives_.size(), kMostReceives);
       ++posted_receives_) {
    std::vector<ibv_sge> segments = segments_of(receives_[posted_receives_]);
    ibv_recv_wr work{.wr_id = kReceiveId,
                     .sg_list = segments.data(),
                     .num_sge = static_cast<int>(segments.size())};
    ibv_recv_wr* refused = nullptr;
    check(ibv_post_recv(pair_.get(), &work, &refused), "post a receive");
  }
}

void QueuePair::address(const roce::SendRequest& request, ibv_send_wr& work) const {
  const roce::Extent remote = request.remote.value_or(roce::Extent{});
  if (peer_) {
    work.wr.ud = {peer_.get(), number(plan_.peer_qpn), number(roce::kPlannedQueueKey)};
  } else if (is_atomic(request.verb)) {
    work.wr.atomic = {remote.address, request.compare_add, request.swap, number(remote.key)};
  } else {
    work.wr.rdma = {remote.address, number(remote.key)};
  }
}

bool QueuePair::post_next_send() {
  if (!may_send_ || status_ != Status::kSuccess || posted_sends_ == sends_.size() ||
      posted_sends_ == kMostSends) {
    return false;
  }
  const roce::SendRequest& request = sends_[posted_sends_];
  if (posted_bytes_ >= std::min(plan_.window, kMostInFlight + request.size())) return false;
  std::vector<ibv_sge> segments = segments_of(request);
  ibv_send_wr work{.wr_id = kSendId,
                   .sg_list = segments.data(),
                   .num_sge = static_cast<int>(segments.size()),
                   .opcode = opcode_of(request),
                   .send_flags = (request.fence ? unsigned{IBV_SEND_FENCE} : 0U) |
                                 (request.solicited ? unsigned{IBV_SEND_SOLICITED} : 0U)};
  work.imm_data = htobe32(request.immediate.value_or(0));
  address(request, work);
  ibv_send_wr* refused = nullptr;
  check(ibv_post_send(pair_.get(), &work, &refused), "post a send");
  ++posted_sends_;
  posted_bytes_ += request.size();
  has_sent_ = true;
  return true;
}

void QueuePair::poll(roce::CompletionQueue& completions) {
  check(ibv_req_notify_cq(completions_.get(), 0), "ask for completion events");
  std::array<ibv_wc, 32> done;
  for (int count = 0; (count = ibv_poll_cq(completions_.get(), done.size(), done.data())) != 0;) {
    check(count < 0 ? EIO : 0, "poll a completion queue");
    for (const ibv_wc& each : std::span{done}.first(count)) complete(each, completions);
  }
}

void QueuePair::complete(const ibv_wc& done, roce::CompletionQueue& completions) {
  roce::Completion completion{.qpn = plan_.qpn, .status = status_of(done.status)};
  if (status_ == Status::kSuccess || status_ == Status::kFlushed) {
    if (completion.status != Status::kSuccess) status_ = completion.status;
  }
  if (done.wr_id == kSendId) {
    const roce::SendRequest request = std::move(sends_.front());
    sends_.pop_front();
    --posted_sends_;
    posted_bytes_ -= request.size();
    if (!request.signalled && completion.status == Status::kSuccess) return;
    completion.id = request.id;
    completion.size = request.size();
    completion.verb = request.operation();
  } else {
    completion.id = receives_.front().id;
    receives_.pop_front();
    --posted_receives_;
    completion.direction = roce::Direction::kReceive;
    completion.size = Bytes{done.byte_len};
    completion.verb = done.opcode == IBV_WC_RECV ? Verb::kSend : Verb::kWrite;
    if ((done.wc_flags & IBV_WC_WITH_IMM) != 0) completion.immediate = be32toh(done.imm_data);
  }
  completions.push_back(completion);
}

}  // namespace weft::hostagent::ibverbs
