/// Protection domains, and the memory regions and address handles in them.
#include <netinet/ip.h>
#include <sys/mman.h>

#include <cstring>

#include "hostagent/preload/agent.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

namespace weft::preload {
namespace {

struct Region {
  ibv_mr verbs{};
  std::uint64_t iova = 0;
  unsigned access = 0;
};

/// As pinning would, it brings the pages in, and fails on those that lack the right.
bool is_mapped(void* start, std::size_t size, bool for_writing) {
  const std::size_t offset = std::bit_cast<std::uintptr_t>(start) % getpagesize();
  return madvise(static_cast<char*>(start) - offset, offset + size,
                 for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

/// Gives it a key, unless it has one. Returns an `errno`.
int register_with_agent(Region& region) {
  constexpr unsigned kKnown = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                              IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
                              IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB |
                              IBV_ACCESS_OPTIONAL_RANGE;
  auto& [verbs, iova, access] = region;
  if ((access & IBV_ACCESS_ON_DEMAND) != 0) return EOPNOTSUPP;
  if ((access & ~kKnown) != 0 || verbs.length > device::kLargestRegion) return EINVAL;
  if (!is_mapped(verbs.addr, verbs.length, (access & IBV_ACCESS_LOCAL_WRITE) != 0)) return EFAULT;
  const device::RegionSpec spec{std::bit_cast<std::uintptr_t>(verbs.addr), verbs.length,
                                (access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : iova, access,
                                verbs.handle};
  const device::Answer answer =
      Agent{}.ask({.op = device::Op::kRegister, .handle = verbs.pd->handle, .region = spec});
  verbs.handle = verbs.lkey = verbs.rkey = answer.value;
  return answer.error;
}

}  // namespace

extern "C" {

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  const device::Answer answer =
      Agent{}.ask({device::Op::kAllocDomain, context_behind(context).handle});
  return answer.error != 0 ? null_with(answer.error) : new ibv_pd{context, answer.value};
}

int ibv_dealloc_pd(ibv_pd* pd) {
  const int error = Agent{}.order({device::Op::kFreeDomain, pd->handle});
  if (error == 0) delete pd;
  return error;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  Region region{{pd->context, pd, addr, length}, iova, access};
  if (const int error = register_with_agent(region)) return null_with(error);
  return &(new Region{region})->verbs;
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                        int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, std::bit_cast<std::uintptr_t>(addr), access);
}

int ibv_dereg_mr(ibv_mr* mr) {
  const int error = Agent{}.order({device::Op::kDeregister, mr->handle});
  if (error == 0) delete &behind<Region>(mr);
  return error;
}

int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length, int access) {
  const bool moves = (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
  const bool changes_access = (flags & IBV_REREG_MR_CHANGE_ACCESS) != 0;
  if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0 || (moves && (length == 0 || addr == nullptr)) ||
      (access != 0 && !changes_access)) {
    errno = EINVAL;
    return IBV_REREG_MR_ERR_INPUT;
  }
  Region region = behind<Region>(mr);
  if ((flags & IBV_REREG_MR_CHANGE_PD) != 0) region.verbs.pd = pd;
  if (changes_access) region.access = access;
  if (moves) {
    region.verbs.addr = addr;
    region.verbs.length = length;
    region.iova = std::bit_cast<std::uintptr_t>(addr);
  }
  if (with_errno(register_with_agent(region)) != 0) return IBV_REREG_MR_ERR_CMD;
  behind<Region>(mr) = region;
  return 0;
}

/// The agent reaches memory through the process's own page tables, so a `fork` cannot confuse it.
int ibv_fork_init() { return 0; }
ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  const auto peer = device::peer_of(*attr);
  if (!peer || attr->port_num != device::kPort) return null_with(EINVAL);
  return &(new Ah{{pd->context, pd}, *peer})->verbs;
}

int ibv_destroy_ah(ibv_ah* ah) {
  delete &behind<Ah>(ah);
  return 0;
}

// libibverbs' own `ibv_init_ah_from_wc` would look the GID up in sysfs.
int ibv_init_ah_from_wc(ibv_context* /*context*/, std::uint8_t port_num, ibv_wc* wc, ibv_grh* grh,
                        ibv_ah_attr* ah_attr) {
  iphdr header{};
  std::memcpy(&header, reinterpret_cast<char*>(grh + 1) - sizeof header, sizeof header);
  if ((wc->wc_flags & IBV_WC_GRH) == 0 || header.version != 4)
    return minus_one_with(EPROTONOSUPPORT);
  *ah_attr = {.grh = {.hop_limit = header.ttl, .traffic_class = header.tos},
              .is_global = 1,
              .port_num = port_num};
  ah_attr->grh.dgid.global.interface_id =
      htobe64(std::uint64_t{0xffff} << 32 | be32toh(header.saddr));
  return 0;
}

ibv_ah* ibv_create_ah_from_wc(ibv_pd* pd, ibv_wc* wc, ibv_grh* grh, std::uint8_t port_num) {
  ibv_ah_attr way{};
  return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &way) == 0 ? ibv_create_ah(pd, &way)
                                                                        : nullptr;
}
}

}  // namespace weft::preload
