#include "runtime/dpdk_port.h"

#include <fmt/core.h>
#include <rte_bus_vdev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>

namespace weft::runtime {
namespace {

/// The memif driver of DPDK 22.11 overruns an array of its own when asked for more.
constexpr std::uint16_t kLongestReceive = 32;

/// Below this a copy is cheaper than a loan.
constexpr std::uint16_t kShortestLoan = 512;
/// Past this many mbufs in a node's queues frames are copied, so that the ports always have some.
constexpr int kMostLoans = 128;
thread_local int loans = 0;

static_assert(kLongestReceive <= Port::kMostInFlight);
static_assert(kMostPorts <= RTE_MAX_ETHPORTS);

}  // namespace

void check_dpdk(int result, std::string_view action) {
  if (result >= 0) return;
  throw EmulatorError(fmt::format("DPDK cannot {}: {}; SPDLOG_LEVEL=debug shows its log", action,
                                  rte_strerror(-result)));
}

DpdkPort::Device::Device(std::string device_name, const std::string& arguments)
    : name(std::move(device_name)) {
  const bool probed = rte_vdev_init(name.c_str(), arguments.c_str()) == 0 &&
                      rte_eth_dev_get_port_by_name(name.c_str(), &id) == 0;
  check_dpdk(probed ? 0 : -ENODEV, fmt::format("open {} with {}", name, arguments));
}

DpdkPort::Device::~Device() {
  rte_eth_dev_stop(id);
  rte_vdev_uninit(name.c_str());
}

DpdkPort::Burst::~Burst() {
  rte_pktmbuf_free_bulk(mbufs.data(), static_cast<unsigned>(mbufs.size()));
}

DpdkPort::DpdkPort(std::string device, const std::string& arguments, std::string name, bool foreign,
                   rte_mempool& pool)
    : name_(std::move(name)),
      foreign_(foreign),
      pool_(pool),
      device_(std::move(device), arguments) {
  // DPDK's own MTU stays at 1,500: the drivers refuse more, yet carry what fits their rings, whose
  // sizes they take from the arguments alone.
  const rte_eth_conf defaults{};
  const std::string action = "set up " + name_;
  const auto anywhere = static_cast<unsigned>(SOCKET_ID_ANY);
  check_dpdk(rte_eth_dev_configure(device_.id, 1, 1, &defaults), action);
  check_dpdk(rte_eth_rx_queue_setup(device_.id, 0, 0, anywhere, nullptr, &pool), action);
  check_dpdk(rte_eth_tx_queue_setup(device_.id, 0, 0, anywhere, nullptr), action);
}

int DpdkPort::start() const { return rte_eth_dev_start(device_.id); }

bool DpdkPort::is_up() const {
  rte_eth_link link{};
  return rte_eth_link_get_nowait(device_.id, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

std::span<std::byte> DpdkPort::stage(std::size_t size) {
  rte_mbuf* mbuf = rte_pktmbuf_alloc(&pool_);
  if (mbuf == nullptr) check_dpdk(-ENOBUFS, "take an mbuf");
  staged_.mbufs.push_back(mbuf);
  char* bytes = rte_pktmbuf_append(mbuf, static_cast<std::uint16_t>(size));
  if (bytes == nullptr) check_dpdk(-EMSGSIZE, "fit a frame into an mbuf");
  return {reinterpret_cast<std::byte*>(bytes), size};
}

std::span<std::byte> DpdkPort::stage_frame(const Frame& frame, std::size_t extra) {
  auto* mbuf = static_cast<rte_mbuf*>(frame.payload.sole_lender());
  const auto size = static_cast<std::uint16_t>(frame.size().count() + extra);
  std::byte* bytes = mbuf != nullptr ? rte_pktmbuf_mtod(mbuf, std::byte*) : nullptr;
  // The payload and the ICRC lie where they came, and a hop changes the header alone.
  if (mbuf == nullptr || frame.payload.data() != bytes + frame.header_size ||
      frame.icrc_state == IcrcState::kNotComputed || size > mbuf->data_len) {
    return Port::stage_frame(frame, extra);
  }
  std::memcpy(bytes, frame.header.data(), frame.header_size);
  rte_pktmbuf_trim(mbuf, mbuf->data_len - size);
  rte_mbuf_refcnt_update(mbuf, 1);
  staged_.mbufs.push_back(mbuf);
  return {bytes, size};
}

Loan DpdkPort::lend() {
  if ((*offered_)->data_len < kShortestLoan || loans == kMostLoans) return {};
  ++loans;
  return {std::exchange(*offered_, nullptr), [](void* mbuf) {
            --loans;
            rte_pktmbuf_free(static_cast<rte_mbuf*>(mbuf));
          }};
}

void DpdkPort::send_burst() {
  auto& mbufs = staged_.mbufs;
  if (mbufs.empty()) return;
  const std::uint16_t sent =
      rte_eth_tx_burst(device_.id, 0, mbufs.data(), static_cast<std::uint16_t>(mbufs.size()));
  const auto unsent = static_cast<unsigned>(mbufs.size() - sent);
  rte_pktmbuf_free_bulk(mbufs.data() + sent, unsent);
  mbufs.clear();
  if (unsent > 0) check_dpdk(-ENOBUFS, "send on " + name_);
}

void DpdkPort::receive_burst(const std::function<void(std::span<const std::byte>)>& on_frame) {
  Burst burst;
  burst.mbufs.resize(kLongestReceive, boost::container::default_init);
  burst.mbufs.resize(rte_eth_rx_burst(device_.id, 0, burst.mbufs.data(), kLongestReceive));
  for (rte_mbuf*& mbuf : burst.mbufs) {
    offered_ = &mbuf;
    on_frame({rte_pktmbuf_mtod(mbuf, const std::byte*), mbuf->data_len});
    // At once, so that the next frame to be staged finds it in the cache.
    rte_pktmbuf_free(std::exchange(mbuf, nullptr));
  }
}

}  // namespace weft::runtime
