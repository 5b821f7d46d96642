#include "runtime/af_packet.h"

#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include "runtime/descriptor.h"
#include "runtime/interfaces.h"
#include "runtime/trailer.h"

namespace weft::runtime {
namespace {

constexpr std::size_t kRingBlockSize = 65536;

/// The driver neither shows its socket nor sets these options.
int find_packet_socket(const std::string& interface) {
  const auto index = static_cast<int>(if_nametoindex(interface.c_str()));
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int candidate = std::stoi(entry.path().filename());
    sockaddr_ll address{};
    socklen_t size = sizeof address;
    if (getsockname(candidate, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sll_family == AF_PACKET && address.sll_ifindex == index) {
      return candidate;
    }
  }
  throw EmulatorError("DPDK has no packet socket on " + interface);
}

/// Other frames would take the room in the ring that the peer counts on.
void admit_only_trailers(int socket) {
  std::array<sock_filter, 7> ends_in_magic{{
      BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
      BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, sizeof Trailer::kMagic),
      BPF_STMT(BPF_MISC | BPF_TAX, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, Trailer::kMagic, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog filter{ends_in_magic.size(), ends_in_magic.data()};
  check_call(setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter),
             "filter a packet socket");
}

/// The kernel then accepts a whole burst, where it would leave the rest in the ring until the next.
void size_send_buffer(int socket, std::size_t ring_size) {
  // Root of a user namespace may not force the size. It gets twice `net.core.wmem_max`, which by
  // default still holds a burst.
  const auto size = static_cast<int>(ring_size);
  if (setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size) < 0) {
    check_call(setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &size, sizeof size),
               "size a packet socket");
  }
}

}  // namespace

std::vector<std::unique_ptr<Port>> open_af_packet_ports(const DaemonSetup& setup,
                                                        rte_mempool& pool) {
  std::vector<std::unique_ptr<Port>> ports;
  for (const PortSetup& each : setup.ports) {
    const std::string interface = interface_of(ports.size());
    bring_up(interface);
    auto port = std::make_unique<DpdkPort>(
        "net_af_packet_" + interface,
        fmt::format("iface={},blocksz={},framesz={},framecnt={}", interface, kRingBlockSize,
                    kRingSlotSize, ring_slots(each)),
        fmt::format("{}, the link to {}", interface, each.peer), each.foreign, pool);
    check_dpdk(port->start(), "start " + interface);
    const int socket = find_packet_socket(interface);
    if (!each.foreign) admit_only_trailers(socket);
    size_send_buffer(socket, ring_slots(each) * kRingSlotSize);
    ports.push_back(std::move(port));
  }
  return ports;
}

}  // namespace weft::runtime
