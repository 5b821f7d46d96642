/// The device and its port, and a program's contexts on it.
#include <fcntl.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

#include "hostagent/preload/agent.h"
#include "hostagent/preload/program_clock.h"
#include "roce/cm_message.h"

#undef ibv_query_port

namespace weft::preload {
namespace {

ibv_device the_device{.node_type = IBV_NODE_CA,
                      .transport_type = IBV_TRANSPORT_IB,
                      .name = "weft0",
                      .dev_name = "weft0"};

/// The program's headers may be older or newer than ours, so it says how large its structure is.
void give(const auto& attributes, void* out, std::size_t size) {
  std::memset(out, 0, size);
  std::memcpy(out, &attributes, std::min(size, sizeof attributes));
}

bool is_gid(std::uint32_t port, std::uint32_t index) {
  return port == device::kPort && index < device::kGids;
}

ibv_gid_entry gid_entry(std::uint32_t index) {
  ibv_gid_entry entry{.gid_index = index,
                      .port_num = device::kPort,
                      .gid_type = IBV_GID_TYPE_ROCE_V2,
                      .ndev_ifindex = if_nametoindex("fabric0")};
  entry.gid.global.interface_id = htobe64(std::uint64_t{0xffff} << 32 | first_port_info().address);
  return entry;
}

/// The lanes and the lane speed whose product is nearest to the rate.
void set_speed(Rate rate, ibv_port_attr& port) {
  struct Code {
    double value;
    std::uint8_t code;
  };
  constexpr std::array<Code, 5> kLanes{{{4, 2}, {1, 1}, {2, 16}, {8, 4}, {12, 8}}};
  constexpr std::array<Code, 7> kGbps{
      {{2.5, 1}, {5, 2}, {10, 4}, {14, 16}, {25, 32}, {50, 64}, {100, 128}}};
  double least = in_gbps(kUnlimited);
  for (const Code lanes : kLanes) {
    for (const Code speed : kGbps) {
      const double error = std::abs(lanes.value * speed.value - in_gbps(rate));
      if (error >= least) continue;
      least = error;
      port.active_width = lanes.code;
      port.active_speed = speed.code;
    }
  }
}

int query_port(ibv_context* /*context*/, std::uint8_t number, ibv_port_attr* out,
               std::size_t size) {
  if (number != device::kPort) return with_errno(EINVAL);
  const device::Answer answer = Agent{}.ask({device::Op::kQueryPort});
  if (answer.error != 0) return with_errno(answer.error);
  // A program may be waiting for the port in a loop.
  if (keeps_fabric_time()) read_clock();
  constexpr std::uint8_t kLinkUp = 5;
  constexpr std::uint8_t kDisabled = 3;
  ibv_port_attr port{.state = answer.port.is_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
                     .max_mtu = IBV_MTU_4096,
                     .active_mtu = static_cast<ibv_mtu>(roce::mtu_code(Bytes{answer.port.mtu})),
                     .gid_tbl_len = device::kGids,
                     .port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
                     .max_msg_sz = 1 << 30,
                     .pkey_tbl_len = 1,
                     .max_vl_num = 1,
                     .phys_state = answer.port.is_up ? kLinkUp : kDisabled,
                     .link_layer = IBV_LINK_LAYER_ETHERNET,
                     .flags = IBV_QPF_GRH_REQUIRED};
  set_speed(answer.port.rate, port);
  give(port, out, size);
  return 0;
}

int query_extended(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                   ibv_device_attr_ex* out, std::size_t size) {
  ibv_device_attr_ex attributes{.phys_port_cnt_ex = 1};
  ibv_query_device(context, &attributes.orig_attr);
  attributes.device_cap_flags_ex = attributes.orig_attr.device_cap_flags;
  give(attributes, out, size);
  return 0;
}

}  // namespace

extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
  const int error = attach();
  if (error != 0 && error != ENODEV) return null_with(error);
  if (num_devices != nullptr) *num_devices = error == 0 ? 1 : 0;
  return new ibv_device* [2] { error == 0 ? &the_device : nullptr, nullptr };
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
int ibv_get_device_index(ibv_device* /*device*/) { return 0; }

__be64 ibv_get_device_guid(ibv_device* /*device*/) { return htobe64(first_port_info().guid); }

ibv_context* ibv_open_device(ibv_device* device) {
  if (const int error = device == &the_device ? attach() : ENODEV) return null_with(error);
  int events = -1;
  const device::Answer answer = Agent{}.ask({device::Op::kOpenContext}, &events);
  if (answer.error != 0) return null_with(answer.error);
  auto* const made = new Context{.handle = answer.value};
  made->verbs.query_port = query_port;
  made->verbs.query_device_ex = query_extended;
  made->verbs.create_cq_ex = create_extended_cq;
  made->verbs.create_qp_ex = create_extended_qp;
  made->verbs.sz = sizeof made->verbs;
  made->verbs.context = {
      .device = device,
      .ops = {.poll_cq = poll_cq,
              .req_notify_cq = request_notification,
              .post_srq_recv = post_shared_receive,
              .post_send = post_send,
              .post_recv = post_receive},
      // Nothing can be done with it, but programs may copy it.
      .cmd_fd = open("/dev/null", O_RDWR | O_CLOEXEC),
      .async_fd = events,
      .num_comp_vectors = 1,
      .abi_compat = __VERBS_ABI_IS_EXTENDED};  // NOLINT(performance-no-int-to-ptr)
  return &made->verbs.context;
}

int ibv_close_device(ibv_context* context) {
  {
    Agent agent;
    agent.ask({device::Op::kCloseContext, context_behind(context).handle});
    agent.collect();
    // The program may yet hand in what it had made there, so that is left to it.
    const auto is_its = [&](const auto& entry) {
      return behind<ibv_cq>(entry.second).context == context;
    };
    std::erase_if(agent->cqs, is_its);
    std::erase_if(agent->srqs, is_its);
    std::erase_if(agent->qps, is_its);
  }
  close(context->async_fd);
  close(context->cmd_fd);
  delete &context_behind(context);
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  using namespace device;
  *device_attr = {.fw_ver = WEFT_VERSION,
                  .node_guid = ibv_get_device_guid(context->device),
                  .sys_image_guid = ibv_get_device_guid(context->device),
                  .max_mr_size = kLargestRegion,
                  .page_size_cap = ~std::uint64_t{4095},
                  // Outside the range of any maker's.
                  .vendor_id = 0xff'ffff,
                  .max_qp = kMostQps,
                  .max_qp_wr = kMostWork,
                  .device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
                                      IBV_DEVICE_RC_RNR_NAK_GEN,
                  .max_sge = kMostPieces,
                  .max_sge_rd = kMostPieces,
                  .max_cq = kMostCqs,
                  .max_cqe = kMostCompletions,
                  .max_mr = kMostRegions,
                  .max_pd = kMostDomains,
                  .max_qp_rd_atom = kMostFetches,
                  .max_res_rd_atom = kMostFetches * kMostQps,
                  .max_qp_init_rd_atom = kMostFetches,
                  .atomic_cap = IBV_ATOMIC_HCA,
                  .max_ah = INT_MAX,
                  .max_srq = kMostSrqs,
                  .max_srq_wr = kMostWork,
                  .max_srq_sge = kMostPieces,
                  .max_pkeys = 1,
                  .phys_port_cnt = 1};
  return 0;
}

/// Programs that were built against older headers have the structure without its last fields.
int ibv_query_port(ibv_context* context, std::uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  return query_port(context, port_num, &behind<ibv_port_attr>(port_attr),
                    offsetof(ibv_port_attr, port_cap_flags2));
}

int ibv_query_gid(ibv_context* /*context*/, std::uint8_t port_num, int index, ibv_gid* gid) {
  if (!is_gid(port_num, index)) return minus_one_with(EINVAL);
  *gid = gid_entry(index).gid;
  return 0;
}

/// It is private to rdma-core's own programs, and numbers the types as sysfs does.
int ibv_query_gid_type(ibv_context* /*context*/, std::uint8_t port, unsigned index, int* type) {
  constexpr int kRoceV2 = 1;
  *type = kRoceV2;
  return is_gid(port, index) ? 0 : minus_one_with(EINVAL);
}

int _ibv_query_gid_ex(ibv_context* /*context*/, std::uint32_t port_num, std::uint32_t gid_index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size) {
  if (!is_gid(port_num, gid_index) || flags != 0 || entry_size < sizeof *entry) return EINVAL;
  *entry = gid_entry(gid_index);
  return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* /*context*/, ibv_gid_entry* entries,
                             std::size_t max_entries, std::uint32_t flags, std::size_t entry_size) {
  if (max_entries < device::kGids || flags != 0 || entry_size != sizeof *entries) return -EINVAL;
  for (int index = 0; index < device::kGids; ++index) entries[index] = gid_entry(index);
  return device::kGids;
}

int ibv_query_pkey(ibv_context* /*context*/, std::uint8_t port_num, int index, __be16* pkey) {
  if (port_num != device::kPort || index != 0) return minus_one_with(EINVAL);
  *pkey = roce::kDefaultPartition;
  return 0;
}

int ibv_get_pkey_index(ibv_context* /*context*/, std::uint8_t port_num, __be16 pkey) {
  return port_num == device::kPort && pkey == roce::kDefaultPartition ? 0 : minus_one_with(ENOENT);
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  for (device::AsyncEvent told{}; read_event(context->async_fd, &told, sizeof told);) {
    *event = {.event_type = told.type};
    if (told.type == IBV_EVENT_PORT_ACTIVE || told.type == IBV_EVENT_PORT_ERR) {
      event->element.port_num = device::kPort;
      return 0;
    }
    const Agent agent;
    const auto find = [&](const auto& table) -> void* {
      return table.contains(told.handle) ? table.at(told.handle) : nullptr;
    };
    void* object = find(agent->qps);
    if (told.type == IBV_EVENT_CQ_ERR) object = find(agent->cqs);
    if (told.type == IBV_EVENT_SRQ_LIMIT_REACHED) object = find(agent->srqs);
    event->element.qp = static_cast<ibv_qp*>(object);
    // That of an object that has been destroyed is skipped.
    if (object != nullptr) return 0;
  }
  return -1;
}

/// No call waits for these, so there is nothing to count.
void ibv_ack_async_event(ibv_async_event* /*event*/) {}
void ibv_ack_cq_events(ibv_cq* /*cq*/, unsigned /*nevents*/) {}
}

}  // namespace weft::preload
