/// Work requests, as lists and through the extended calls. Each is checked here, so that the
/// program has its error at once.
#include <algorithm>
#include <span>

#include "hostagent/preload/agent.h"
#include "hostagent/preload/program_clock.h"

namespace weft::preload {
namespace {

using device::Work;

/// These return an `errno`.
int set_pieces(Work& work, const ibv_sge* pieces, std::size_t count, std::uint32_t most) {
  if (count > most) return EINVAL;
  work.count = static_cast<std::uint32_t>(count);
  std::copy_n(pieces, count, work.pieces.begin());
  return 0;
}

int append_inline(const Qp& qp, Work& work, const void* bytes, std::size_t size) {
  if (size > qp.cap.max_inline_data - work.count) return ENOMEM;
  work.flags |= IBV_SEND_INLINE;
  std::copy_n(static_cast<const std::byte*>(bytes), size, work.bytes.begin() + work.count);
  work.count += static_cast<std::uint32_t>(size);
  return 0;
}

int set_destination(Work& work, ibv_ah* way, std::uint32_t qpn, std::uint32_t key) {
  if (way == nullptr) return EINVAL;
  work.peer = behind<Ah>(way).peer;
  work.peer_qpn = qpn;
  work.queue_key = key;
  return 0;
}

int fault_of(const Qp& qp, const Work& work) {
  const ibv_qp_type type = qp.verbs.qp_base.qp_type;
  const bool is_send = work.opcode == IBV_WR_SEND || work.opcode == IBV_WR_SEND_WITH_IMM;
  const bool fetches = work.opcode >= IBV_WR_RDMA_READ;
  if (!has_agent()) return EIO;
  if (work.opcode > IBV_WR_ATOMIC_FETCH_AND_ADD) return EOPNOTSUPP;
  const bool is_allowed =
      type == IBV_QPT_UD ? is_send && work.peer != 0 : type == IBV_QPT_RC || !fetches;
  if (qp.state < IBV_QPS_RTS || !is_allowed || (fetches && (work.flags & IBV_SEND_INLINE) != 0))
    return EINVAL;
  return 0;
}

Work send_work(const Qp& qp, std::uint64_t id, ibv_wr_opcode opcode, unsigned flags) {
  return {.kind = Work::Kind::kSend,
          .handle = qp.verbs.qp_base.handle,
          .id = id,
          .opcode = opcode,
          .flags = (flags & ~IBV_SEND_INLINE) | (qp.signals_all ? IBV_SEND_SIGNALED : 0)};
}

int fill_from(const ibv_send_wr& request, const Qp& qp, Work& work) {
  work.immediate = request.imm_data;
  if (qp.verbs.qp_base.qp_type == IBV_QPT_UD) {
    const auto& way = request.wr.ud;
    if (const int error = set_destination(work, way.ah, way.remote_qpn, way.remote_qkey))
      return error;
  } else if (request.opcode > IBV_WR_RDMA_READ) {
    work.remote_address = request.wr.atomic.remote_addr;
    work.remote_key = request.wr.atomic.rkey;
    work.compare_add = request.wr.atomic.compare_add;
    work.swap = request.wr.atomic.swap;
  } else {
    work.remote_address = request.wr.rdma.remote_addr;
    work.remote_key = request.wr.rdma.rkey;
  }
  const auto count = static_cast<std::size_t>(request.num_sge);
  // Adapters ignore the flag where no data leaves.
  if ((request.send_flags & IBV_SEND_INLINE) == 0 || request.opcode >= IBV_WR_RDMA_READ) {
    return set_pieces(work, request.sg_list, count, qp.cap.max_send_sge);
  }
  if (count > device::kMostPieces) return EINVAL;
  for (const ibv_sge& piece : std::span{request.sg_list, count}) {
    if (const int error = append_inline(qp, work, std::bit_cast<void*>(piece.addr), piece.length))
      return error;
  }
  return 0;
}

/// All or none.
int submit_sends(Agent& agent, Qp& qp, std::span<Work> sends) {
  for (const Work& work : sends) {
    if (const int error = fault_of(qp, work)) return error;
  }
  if (qp.sent - qp.retired + sends.size() > qp.cap.max_send_wr) return ENOMEM;
  for (Work& work : sends) {
    work.sequence = ++qp.sent;
    agent.submit(work);
  }
  return 0;
}

/// Stops at the first request that `post` refuses.
template <class Request>
int post_each(Request* request, Request** bad, const auto& post) {
  Agent agent;
  for (; request != nullptr; request = request->next) {
    if (const int error = has_agent() ? post(agent, *request) : EIO) {
      *bad = request;
      return with_errno(error);
    }
  }
  return 0;
}

int submit_receive(Agent& agent, Work work, const ibv_recv_wr& request, const ibv_srq_attr& limits,
                   std::uint32_t& posted) {
  work.id = request.wr_id;
  if (const int error = set_pieces(work, request.sg_list, request.num_sge, limits.max_sge))
    return error;
  if (posted >= limits.max_wr) return ENOMEM;
  ++posted;
  agent.submit(work);
  return 0;
}

Work& begin(ibv_qp_ex* verbs, ibv_wr_opcode opcode, std::uint32_t key = 0,
            std::uint64_t address = 0) {
  auto& qp = behind<Qp>(verbs);
  Work& work = qp.batch.emplace_back(send_work(qp, verbs->wr_id, opcode, verbs->wr_flags));
  work.remote_key = key;
  work.remote_address = address;
  return work;
}

/// Has `change` complete the last request that was begun, and keeps its error for `wr_complete`.
void amend(ibv_qp_ex* verbs, const auto& change) {
  auto& qp = behind<Qp>(verbs);
  if (qp.batch_error == 0) qp.batch_error = qp.batch.empty() ? EINVAL : change(qp, qp.batch.back());
}

void set_inline_list(ibv_qp_ex* verbs, std::size_t count, const ibv_data_buf* pieces) {
  for (const ibv_data_buf& piece : std::span{pieces, count}) {
    amend(verbs, [&](const Qp& qp, Work& work) {
      return append_inline(qp, work, piece.addr, piece.length);
    });
  }
}

void set_piece_list(ibv_qp_ex* verbs, std::size_t count, const ibv_sge* pieces) {
  amend(verbs, [&](const Qp& qp, Work& work) {
    return set_pieces(work, pieces, count, qp.cap.max_send_sge);
  });
}

/// The queue pair's own mutex keeps other threads out from `wr_start` on.
void end_batch(ibv_qp_ex* verbs) {
  behind<Qp>(verbs).batch.clear();
  behind<Qp>(verbs).batch_error = 0;
  pthread_mutex_unlock(&verbs->qp_base.mutex);
}

int complete_batch(ibv_qp_ex* verbs) {
  auto& qp = behind<Qp>(verbs);
  Agent agent;
  const int error = qp.batch_error != 0 ? qp.batch_error : submit_sends(agent, qp, qp.batch);
  end_batch(verbs);
  return with_errno(error);
}

}  // namespace

int post_send(ibv_qp* verbs, ibv_send_wr* request, ibv_send_wr** bad) {
  auto& qp = behind<Qp>(verbs);
  return post_each(request, bad, [&](Agent& agent, const ibv_send_wr& each) {
    Work work = send_work(qp, each.wr_id, each.opcode, each.send_flags);
    const int error = fill_from(each, qp, work);
    return error != 0 ? error : submit_sends(agent, qp, {&work, 1});
  });
}

int post_receive(ibv_qp* verbs, ibv_recv_wr* request, ibv_recv_wr** bad) {
  auto& qp = behind<Qp>(verbs);
  return post_each(request, bad, [&](Agent& agent, const ibv_recv_wr& each) {
    if (qp.state == IBV_QPS_RESET || verbs->srq != nullptr) return EINVAL;
    return submit_receive(agent, {Work::Kind::kReceive, verbs->handle}, each,
                          {qp.cap.max_recv_wr, qp.cap.max_recv_sge}, qp.receives);
  });
}

int post_shared_receive(ibv_srq* verbs, ibv_recv_wr* request, ibv_recv_wr** bad) {
  auto& srq = behind<Srq>(verbs);
  return post_each(request, bad, [&](Agent& agent, const ibv_recv_wr& each) {
    return submit_receive(agent, {Work::Kind::kSharedReceive, verbs->handle}, each, srq.limits,
                          srq.posted);
  });
}

void make_extended(ibv_qp_ex& verbs) {
  using Key = std::uint32_t;
  using Address = std::uint64_t;
  verbs.wr_start = [](ibv_qp_ex* qp) { pthread_mutex_lock(&qp->qp_base.mutex); };
  verbs.wr_complete = complete_batch;
  verbs.wr_abort = end_batch;
  verbs.wr_send = [](ibv_qp_ex* qp) { begin(qp, IBV_WR_SEND); };
  verbs.wr_send_imm = [](ibv_qp_ex* qp, __be32 value) {
    begin(qp, IBV_WR_SEND_WITH_IMM).immediate = value;
  };
  verbs.wr_rdma_read = [](ibv_qp_ex* qp, Key key, Address at) {
    begin(qp, IBV_WR_RDMA_READ, key, at);
  };
  verbs.wr_rdma_write = [](ibv_qp_ex* qp, Key key, Address at) {
    begin(qp, IBV_WR_RDMA_WRITE, key, at);
  };
  verbs.wr_rdma_write_imm = [](ibv_qp_ex* qp, Key key, Address at, __be32 value) {
    begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, key, at).immediate = value;
  };
  verbs.wr_atomic_fetch_add = [](ibv_qp_ex* qp, Key key, Address at, std::uint64_t add) {
    begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, key, at).compare_add = add;
  };
  verbs.wr_atomic_cmp_swp = [](ibv_qp_ex* qp, Key key, Address at, std::uint64_t compare,
                               std::uint64_t swap) {
    Work& work = begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP, key, at);
    work.compare_add = compare;
    work.swap = swap;
  };
  verbs.wr_set_ud_addr = [](ibv_qp_ex* qp, ibv_ah* way, std::uint32_t qpn, Key key) {
    amend(qp, [&](const Qp& /*qp*/, Work& work) { return set_destination(work, way, qpn, key); });
  };
  verbs.wr_set_inline_data_list = set_inline_list;
  verbs.wr_set_inline_data = [](ibv_qp_ex* qp, void* bytes, std::size_t size) {
    const ibv_data_buf piece{bytes, size};
    set_inline_list(qp, 1, &piece);
  };
  verbs.wr_set_sge_list = set_piece_list;
  verbs.wr_set_sge = [](ibv_qp_ex* qp, Key key, Address at, std::uint32_t size) {
    const ibv_sge piece{at, size, key};
    set_piece_list(qp, 1, &piece);
  };
}

}  // namespace weft::preload
