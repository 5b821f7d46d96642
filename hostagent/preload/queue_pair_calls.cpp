/// Queue pairs and shared receive queues.
#include <algorithm>

#include "hostagent/preload/agent.h"
#include "hostagent/preload/program_clock.h"

namespace weft::preload {
namespace {

/// What a queue pair of this type can post through the extended calls.
std::uint64_t extended_sends_of(ibv_qp_type type) {
  std::uint64_t sends = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
  if (type != IBV_QPT_UD) sends |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  if (type == IBV_QPT_RC) {
    sends |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
             IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
  }
  return sends;
}

bool is_supported(const ibv_qp_init_attr_ex& wanted) {
  const auto has = [&](std::uint32_t bits) { return (wanted.comp_mask & bits) != 0; };
  return !has(~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
                IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) &&
         (!has(IBV_QP_INIT_ATTR_CREATE_FLAGS) || wanted.create_flags == 0) &&
         (!has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) ||
          (wanted.send_ops_flags & ~extended_sends_of(wanted.qp_type)) == 0) &&
         (wanted.qp_type == IBV_QPT_RC || wanted.qp_type == IBV_QPT_UC ||
          wanted.qp_type == IBV_QPT_UD);
}

}  // namespace

ibv_qp* create_extended_qp(ibv_context* context, ibv_qp_init_attr_ex* wanted) {
  if (!is_supported(*wanted)) return null_with(EOPNOTSUPP);
  if ((wanted->comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || wanted->pd == nullptr ||
      wanted->send_cq == nullptr || wanted->recv_cq == nullptr) {
    return null_with(EINVAL);
  }
  // Adapters give some room for inline data unasked, and programs count on it.
  constexpr std::uint32_t kLeastInline = 64;
  ibv_qp_cap cap = wanted->cap;
  cap.max_inline_data = std::max(cap.max_inline_data, kLeastInline);
  if (wanted->srq != nullptr) cap.max_recv_wr = cap.max_recv_sge = 0;
  Agent agent;
  const device::Answer answer =
      agent.ask({.op = device::Op::kCreateQp,
                 .handle = wanted->pd->handle,
                 .qp = {wanted->qp_type, wanted->send_cq->handle, wanted->recv_cq->handle,
                        wanted->srq != nullptr ? wanted->srq->handle : 0, cap}});
  if (answer.error != 0) return null_with(answer.error);
  Qp* const qp = agent->qps[answer.value] =
      new Qp{.verbs = {{context, wanted->qp_context, wanted->pd, wanted->send_cq, wanted->recv_cq,
                        wanted->srq, answer.value, answer.value, IBV_QPS_RESET, wanted->qp_type}},
             .cap = cap,
             .signals_all = wanted->sq_sig_all != 0,
             .is_extended = (wanted->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0};
  make_extended(qp->verbs);
  wanted->cap = cap;
  return &qp->verbs.qp_base;
}

extern "C" {

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  const ibv_qp_init_attr& given = *qp_init_attr;
  ibv_qp_init_attr_ex wanted{given.qp_context, given.send_cq,       given.recv_cq,
                             given.srq,        given.cap,           given.qp_type,
                             given.sq_sig_all, IBV_QP_INIT_ATTR_PD, pd};
  ibv_qp* const qp = create_extended_qp(pd->context, &wanted);
  qp_init_attr->cap = wanted.cap;
  return qp;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  return behind<Qp>(qp).is_extended ? &behind<Qp>(qp).verbs : nullptr;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  Agent agent;
  const int error = agent.order(
      {.op = device::Op::kModifyQp, .handle = qp->handle, .change = {*attr, attr_mask}});
  if (error != 0 || (attr_mask & IBV_QP_STATE) == 0) return error;
  behind<Qp>(qp).state = qp->state = attr->qp_state;
  if (qp->state == IBV_QPS_RESET) agent.discard_completions(behind<Qp>(qp));
  return 0;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask, ibv_qp_init_attr* init_attr) {
  const device::Answer answer = Agent{}.ask({device::Op::kQueryQp, qp->handle});
  if (answer.error != 0) return with_errno(answer.error);
  // A program may be waiting for a state in a loop.
  if (keeps_fabric_time()) read_clock();
  *attr = answer.attributes;
  *init_attr = {qp->qp_context,
                qp->send_cq,
                qp->recv_cq,
                qp->srq,
                attr->cap,
                qp->qp_type,
                behind<Qp>(qp).signals_all ? 1 : 0};
  if ((attr_mask & IBV_QP_STATE) != 0) qp->state = attr->qp_state;
  return 0;
}

int ibv_destroy_qp(ibv_qp* qp) {
  Agent agent;
  if (const int error = agent.order({device::Op::kDestroyQp, qp->handle})) return error;
  agent.discard_completions(behind<Qp>(qp));
  agent->qps.erase(qp->handle);
  delete &behind<Qp>(qp);
  return 0;
}

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  const ibv_srq_attr& limits = srq_init_attr->attr;
  if (limits.max_sge > device::kMostPieces) return null_with(EINVAL);
  Agent agent;
  const device::Answer answer =
      agent.ask({.op = device::Op::kCreateSrq, .handle = pd->handle, .queue = {limits.max_wr}});
  if (answer.error != 0) return null_with(answer.error);
  Srq* const srq = agent->srqs[answer.value] =
      new Srq{{pd->context, srq_init_attr->srq_context, pd, answer.value}, limits};
  return &srq->verbs;
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask) {
  // The device does not claim IBV_DEVICE_SRQ_RESIZE.
  if ((srq_attr_mask & ~IBV_SRQ_LIMIT) != 0) return with_errno(EINVAL);
  if (srq_attr_mask == 0) return 0;
  return Agent{}.order(
      {.op = device::Op::kArmSrq, .handle = srq->handle, .queue = {srq_attr->srq_limit}});
}

int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* srq_attr) {
  const device::Answer answer = Agent{}.ask({device::Op::kQuerySrq, srq->handle});
  *srq_attr = behind<Srq>(srq).limits;
  srq_attr->srq_limit = answer.value;
  return with_errno(answer.error);
}

int ibv_destroy_srq(ibv_srq* srq) {
  Agent agent;
  if (const int error = agent.order({device::Op::kDestroySrq, srq->handle})) return error;
  agent->srqs.erase(srq->handle);
  delete &behind<Srq>(srq);
  return 0;
}
}

}  // namespace weft::preload
