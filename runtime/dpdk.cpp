#include "runtime/dpdk.h"

#include <fmt/core.h>
#include <rte_bus_vdev.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <boost/container/static_vector.hpp>

#include "runtime/interfaces.h"
#include "runtime/packet_socket.h"

namespace weft::runtime {
namespace {

/// Small rings stay in the cache. The spare slots cover those that the kernel has yet to free.
constexpr std::size_t kRingFrames = 64;
constexpr std::size_t kRingFrameSize = 8192;
constexpr std::size_t kRingBlockSize = 65536;
constexpr std::uint16_t kMbufSize = 8448;
/// One port at a time holds mbufs, and a burst at most.
constexpr unsigned kMbufs = 255;
constexpr unsigned kMbufCache = 64;

static_assert(Port::kMostInFlight < kRingFrames);
static_assert(kMostPorts <= RTE_MAX_ETHPORTS);

/// Takes a negative `errno`, as DPDK's calls return it.
void check(int result, std::string_view action) {
  if (result >= 0) return;
  throw EmulatorError(fmt::format("DPDK cannot {}: {}; SPDLOG_LEVEL=debug shows its log", action,
                                  rte_strerror(-result)));
}

ssize_t log_line(void* /*cookie*/, const char* text, std::size_t size) {
  const std::string_view line{text, size};
  spdlog::debug("{}", line.substr(0, line.find_last_not_of('\n') + 1));
  return static_cast<ssize_t>(size);
}

class Burst {
 public:
  Burst() = default;
  Burst(const Burst&) = delete;
  Burst& operator=(const Burst&) = delete;
  ~Burst() { rte_pktmbuf_free_bulk(mbufs.data(), static_cast<unsigned>(mbufs.size())); }

  boost::container::static_vector<rte_mbuf*, Port::kMostInFlight> mbufs;
};

/// A virtual device, which is also an Ethernet port once it has been probed.
class Device {
 public:
  explicit Device(const std::string& interface) : name_("net_af_packet_" + interface) {
    const std::string arguments =
        fmt::format("iface={},blocksz={},framesz={},framecnt={}", interface, kRingBlockSize,
                    kRingFrameSize, kRingFrames);
    const bool probed = rte_vdev_init(name_.c_str(), arguments.c_str()) == 0 &&
                        rte_eth_dev_get_port_by_name(name_.c_str(), &id_) == 0;
    check(probed ? 0 : -ENODEV, "open an af_packet port on " + interface);
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    rte_eth_dev_stop(id_);
    rte_vdev_uninit(name_.c_str());
  }

  [[nodiscard]] std::uint16_t id() const { return id_; }

 private:
  std::string name_;
  std::uint16_t id_ = 0;
};

class AfPacketPort final : public Port {
 public:
  AfPacketPort(const std::string& interface, const PortSetup& setup, rte_mempool& pool)
      : interface_(interface), setup_(setup), pool_(pool), device_(interface) {
    // DPDK's own MTU stays at 1,500: the driver refuses more, yet carries what fits its ring.
    const rte_eth_conf defaults{};
    const std::string action = "start " + interface;
    const auto anywhere = static_cast<unsigned>(SOCKET_ID_ANY);
    check(rte_eth_dev_configure(device_.id(), 1, 1, &defaults), action);
    check(rte_eth_rx_queue_setup(device_.id(), 0, kRingFrames, anywhere, nullptr, &pool), action);
    check(rte_eth_tx_queue_setup(device_.id(), 0, kRingFrames, anywhere, nullptr), action);
    check(rte_eth_dev_start(device_.id()), action);
    reserve_packet_socket(interface, kRingFrames * kRingFrameSize);
  }

  std::span<std::byte> stage(std::size_t size) override {
    rte_mbuf* mbuf = rte_pktmbuf_alloc(&pool_);
    check(mbuf == nullptr ? -ENOBUFS : 0, "take an mbuf");
    staged_.mbufs.push_back(mbuf);
    char* bytes = rte_pktmbuf_append(mbuf, static_cast<std::uint16_t>(size));
    check(bytes == nullptr ? -EMSGSIZE : 0, "fit a frame into an mbuf");
    return {reinterpret_cast<std::byte*>(bytes), size};
  }

  void send_burst() override {
    auto& mbufs = staged_.mbufs;
    const std::uint16_t sent =
        rte_eth_tx_burst(device_.id(), 0, mbufs.data(), static_cast<std::uint16_t>(mbufs.size()));
    const auto unsent = static_cast<unsigned>(mbufs.size() - sent);
    rte_pktmbuf_free_bulk(mbufs.data() + sent, unsent);
    mbufs.clear();
    if (unsent > 0) check(-ENOBUFS, "send on " + name());
  }

  void receive_burst(const std::function<void(std::span<const std::byte>)>& on_frame) override {
    Burst burst;
    burst.mbufs.resize(kMostInFlight);
    burst.mbufs.resize(rte_eth_rx_burst(device_.id(), 0, burst.mbufs.data(), kMostInFlight));
    for (const rte_mbuf* mbuf : burst.mbufs) {
      on_frame({rte_pktmbuf_mtod(mbuf, const std::byte*), mbuf->data_len});
    }
  }

  [[nodiscard]] std::string name() const override {
    return fmt::format("{}, the link to {}", interface_, setup_.peer);
  }

 private:
  std::string interface_;
  PortSetup setup_;
  rte_mempool& pool_;
  Device device_;
  Burst staged_;
};

/// DPDK's environment abstraction layer.
class Eal {
 public:
  Eal() {
    // The stream lasts as long as the process, since DPDK may log until it exits.
    rte_openlog_stream(fopencookie(nullptr, "w", {.write = log_line}));
    // Without shared configuration DPDK does not need its runtime directory, yet makes one where it
    // can, which would outlive a killed process.
    setenv("RUNTIME_DIRECTORY", "/dev/null", 1);

    std::vector<std::string> words{"weft",
                                   "--no-huge",
                                   "-m32",
                                   "--no-pci",
                                   "--no-shconf",
                                   "--no-telemetry",
                                   "--iova-mode=va",
                                   fmt::format("--file-prefix=weft-{}", getpid()),
                                   fmt::format("--lcores=0@{}", sched_getcpu())};
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);

    // DPDK pins the thread to one core, but a fabric has more processes than the machine has cores.
    cpu_set_t cores;
    check_call(sched_getaffinity(0, sizeof cores, &cores), "read the CPU affinity");
    if (rte_eal_init(static_cast<int>(words.size()), argv.data()) < 0) check(-rte_errno, "start");
    check_call(sched_setaffinity(0, sizeof cores, &cores), "restore the CPU affinity");
  }
  Eal(const Eal&) = delete;
  Eal& operator=(const Eal&) = delete;
  ~Eal() { rte_eal_cleanup(); }
};

}  // namespace

class Dpdk::Environment {
 public:
  Environment()
      : pool_(rte_pktmbuf_pool_create("frames", kMbufs, kMbufCache, 0, kMbufSize, SOCKET_ID_ANY),
              rte_mempool_free) {
    if (!pool_) check(-rte_errno, "make its mbufs");
  }

  [[nodiscard]] rte_mempool& pool() const { return *pool_; }

 private:
  Eal eal_;
  std::unique_ptr<rte_mempool, void (*)(rte_mempool*)> pool_;
};

Dpdk::Dpdk(const DaemonSetup& setup) : environment_(std::make_unique<Environment>()) {
  if (setup.kind != PortKind::kAfPacket) throw InputError("real ports need `ports: af_packet`");
  for (const PortSetup& port : setup.ports) {
    const std::string interface = interface_of(ports_.size());
    bring_up(interface);
    ports_.push_back(std::make_unique<AfPacketPort>(interface, port, environment_->pool()));
  }
}

Dpdk::~Dpdk() = default;

}  // namespace weft::runtime
