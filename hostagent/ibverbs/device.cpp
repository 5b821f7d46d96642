#include "hostagent/ibverbs/device.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <bit>

#include "core/errors.h"
#include "roce/cm_message.h"

namespace weft::hostagent::ibverbs {
namespace {

ibv_gid verbs_gid(roce::IpAddress address) { return std::bit_cast<ibv_gid>(gid_of(address)); }

std::optional<ibv_gid_entry> find_gid(ibv_context* context, const ibv_gid& wanted) {
  // The kernel takes no table of 64 KiB or more.
  std::vector<ibv_gid_entry> table(2000);
  table.resize(std::max<ssize_t>(0, ibv_query_gid_table(context, table.data(), table.size(), 0)));
  for (const ibv_gid_entry& entry : table) {
    if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && std::ranges::equal(entry.gid.raw, wanted.raw)) {
      return entry;
    }
  }
  return std::nullopt;
}

}  // namespace

void check(int result, const char* action) {
  if (result == 0) return;
  throw EmulatorError(
      fmt::format("cannot {}: {}", action, std::strerror(result < 0 ? errno : result)));
}

Device::Device(roce::IpAddress address, Bytes mtu)
    : mtu_(static_cast<ibv_mtu>(roce::mtu_code(mtu))) {
  const Owned<ibv_device*, ibv_free_device_list> list{
      made(ibv_get_device_list(nullptr), "list the RDMA devices")};
  for (ibv_device** each = list.get(); *each != nullptr && !context_; ++each) {
    Owned<ibv_context, ibv_close_device> context{
        made(ibv_open_device(*each), "open an RDMA device")};
    if (const auto gid = find_gid(context.get(), verbs_gid(address))) {
      gid_ = *gid;
      context_ = std::move(context);
    }
  }
  if (!context_) throw EmulatorError("no RDMA device has the host's address as a RoCEv2 GID");

  ibv_port_attr state{};
  check(ibv_query_port(context(), port(), &state), "query the RDMA port");
  if (state.active_mtu < mtu_) {
    throw InputError(fmt::format(
        "nic.mtu is {}, but the host's device was made for {}; lower it, or bring the fabric up "
        "with the larger one",
        mtu.count(), 128 << state.active_mtu));
  }
  check(ibv_query_device(context(), &limits_), "query the RDMA device");
  domain_.reset(made(ibv_alloc_pd(context()), "make a protection domain"));
  channel_.reset(made(ibv_create_comp_channel(context()), "make a completion channel"));
  check(fcntl(channel_->fd, F_SETFL, O_NONBLOCK), "configure a completion channel");
}

ibv_ah_attr Device::path(const roce::ConnectionPlan& plan) const {
  // Linux takes the port from a flow label other than zero: its low 14 bits XOR the rest.
  const std::uint32_t flow_label = 0x4000U | ((plan.udp_source_port & 0x3fffU) ^ 1U);
  return {
      .grh = {.dgid = verbs_gid(roce::address_of(plan.peer)),
              .flow_label = flow_label,
              .sgid_index = static_cast<std::uint8_t>(gid_.gid_index),
              .hop_limit = roce::kInitialTtl,
              .traffic_class = roce::tos_of(roce::dscp_of(plan.priority), roce::Ecn::kCapable0)},
      .is_global = 1,
      .port_num = port()};
}

}  // namespace weft::hostagent::ibverbs
