/// What the device lacks. libibverbs' own versions would take our objects for a provider's. Its
/// inline functions refuse the rest, since they find no operation in the context.
#include <infiniband/verbs.h>

#include <cstdint>

#include "hostagent/preload/errno_results.h"

namespace weft::preload {

extern "C" {

int ibv_attach_mcast(ibv_qp* /*qp*/, const ibv_gid* /*gid*/, std::uint16_t /*lid*/) {
  return with_errno(EOPNOTSUPP);
}
int ibv_detach_mcast(ibv_qp* /*qp*/, const ibv_gid* /*gid*/, std::uint16_t /*lid*/) {
  return with_errno(EOPNOTSUPP);
}
int ibv_query_ece(ibv_qp* /*qp*/, ibv_ece* /*ece*/) { return with_errno(EOPNOTSUPP); }
int ibv_set_ece(ibv_qp* /*qp*/, ibv_ece* /*ece*/) { return with_errno(EOPNOTSUPP); }
/// Zero promises nothing, which selective repeat could not keep.
int ibv_query_qp_data_in_order(ibv_qp* /*qp*/, ibv_wr_opcode /*op*/, std::uint32_t /*flags*/) {
  return 0;
}

ibv_context* ibv_import_device(int /*cmd_fd*/) { return null_with(EOPNOTSUPP); }
ibv_pd* ibv_import_pd(ibv_context* /*context*/, std::uint32_t /*pd_handle*/) {
  return null_with(EOPNOTSUPP);
}
ibv_mr* ibv_import_mr(ibv_pd* /*pd*/, std::uint32_t /*mr_handle*/) { return null_with(EOPNOTSUPP); }
ibv_dm* ibv_import_dm(ibv_context* /*context*/, std::uint32_t /*dm_handle*/) {
  return null_with(EOPNOTSUPP);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* /*pd*/, std::uint64_t /*offset*/, std::size_t /*length*/,
                          std::uint64_t /*iova*/, int /*fd*/, int /*access*/) {
  return null_with(EOPNOTSUPP);
}
}

}  // namespace weft::preload
