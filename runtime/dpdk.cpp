#include "runtime/dpdk.h"

#include <fmt/core.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include "runtime/af_packet.h"
#include "runtime/descriptor.h"
#include "runtime/memif.h"

namespace weft::runtime {
namespace {

/// The memif driver takes its fast paths only if an mbuf holds exactly what a slot does.
constexpr std::uint16_t kMbufSize = RTE_PKTMBUF_HEADROOM + kRingSlotSize;
/// For the payloads that stay in their mbufs, a burst each way, and the cache.
constexpr unsigned kMbufs = 511;
constexpr unsigned kMbufCache = 64;

ssize_t log_line(void* /*cookie*/, const char* text, std::size_t size) {
  const std::string_view line{text, size};
  spdlog::debug("{}", line.substr(0, line.find_last_not_of('\n') + 1));
  return static_cast<ssize_t>(size);
}

/// DPDK's environment abstraction layer. It ends with the process: nothing of it lasts longer, and
/// `rte_eal_cleanup` would wait for ever for the interrupt thread that memif ports stop.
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
    if (rte_eal_init(static_cast<int>(words.size()), argv.data()) < 0)
      check_dpdk(-rte_errno, "start");
    check_call(sched_setaffinity(0, sizeof cores, &cores), "restore the CPU affinity");
  }
};

}  // namespace

class Dpdk::Environment {
 public:
  Environment()
      : pool_(rte_pktmbuf_pool_create("frames", kMbufs, kMbufCache, 0, kMbufSize, SOCKET_ID_ANY),
              rte_mempool_free) {
    if (!pool_) check_dpdk(-rte_errno, "make its mbufs");
  }

  [[nodiscard]] rte_mempool& pool() const { return *pool_; }

 private:
  Eal eal_;
  std::unique_ptr<rte_mempool, void (*)(rte_mempool*)> pool_;
};

Dpdk::Dpdk(const DaemonSetup& setup) : environment_(std::make_unique<Environment>()) {
  if (setup.kind == PortKind::kMemif) {
    ports_ = open_memif_ports(setup, environment_->pool());
  } else {
    ports_ = open_af_packet_ports(setup, environment_->pool());
  }
}

Dpdk::~Dpdk() = default;

}  // namespace weft::runtime
