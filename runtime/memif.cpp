#include "runtime/memif.h"

#include <fmt/core.h>
#include <rte_alarm.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <future>
#include <thread>

namespace weft::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kNap = 2ms;
constexpr auto kPatience = 60s;

fs::path socket_of(const DaemonSetup& setup, const PortSetup& port) {
  return fs::path{setup.folder} / fmt::format("link{}.sock", port.link);
}

std::unique_ptr<DpdkPort> probe(const PortSetup& port, const fs::path& socket, rte_mempool& pool) {
  // An abstract socket would belong to one network namespace.
  return std::make_unique<DpdkPort>(
      fmt::format("net_memif_{}_{}", port.link, port.leads),
      fmt::format("role={},socket={},socket-abstract=no,bsize={},rsize={}",
                  port.leads ? "server" : "client", socket.string(), kRingSlotSize,
                  std::countr_zero(ring_slots(port))),
      "the memif link to " + port.peer, port.foreign, pool);
}

/// The driver listens from the probe on, but turns clients away until the port has started. So the
/// socket gets its name only then, which also replaces any that a crash has left.
std::unique_ptr<DpdkPort> listen(const PortSetup& setup, const fs::path& socket,
                                 rte_mempool& pool) {
  const fs::path early = fs::path{socket}.replace_extension("new");
  fs::remove(early);
  auto port = probe(setup, early, pool);
  check_dpdk(port->start(), "start " + port->name());
  fs::rename(early, socket);
  return port;
}

/// Naps are added up, and no clock read, so that a stopped machine is not taken for a dead peer.
void await(const Port& port, const auto& has_happened) {
  for (auto waited = 0ms; !has_happened(); waited += kNap) {
    if (waited >= kPatience) {
      throw EmulatorError(
          fmt::format("{} has not connected in {} s; check that the daemon at its other end runs",
                      port.name(), kPatience.count()));
    }
    std::this_thread::sleep_for(kNap);
  }
}

void connect_all(const DaemonSetup& setup, std::span<const std::unique_ptr<DpdkPort>> ports) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    DpdkPort& port = *ports[index];
    if (!setup.ports[index].leads) await(port, [&] { return port.start() == 0; });
  }
  for (std::size_t index = 0; index < ports.size(); ++index) {
    await(*ports[index], [&] { return ports[index]->is_up(); });
    if (setup.ports[index].leads) fs::remove(socket_of(setup, setup.ports[index]));
  }
}

/// DPDK's interrupt thread makes the connections, and has no other work here. Left running, it
/// would unmap a dead peer's rings under a burst, and read a closed port's memory.
void stop_interrupt_thread() {
  std::promise<void> stopped;
  const std::future<void> has_stopped = stopped.get_future();
  // Alarms ring in that thread.
  const auto stop = [](void* promise) {
    std::promise<void>{std::move(*static_cast<std::promise<void>*>(promise))}.set_value();
    for (;;) pause();
  };
  check_dpdk(rte_eal_alarm_set(1, stop, &stopped), "set an alarm");
  has_stopped.wait();
}

}  // namespace

std::vector<std::unique_ptr<Port>> open_memif_ports(const DaemonSetup& setup, rte_mempool& pool) {
  std::vector<std::unique_ptr<DpdkPort>> ports;
  try {
    // Every node listens before it waits for any other, so that none wait in a circle.
    for (const PortSetup& port : setup.ports) {
      const fs::path socket = socket_of(setup, port);
      ports.push_back(port.leads ? listen(port, socket, pool) : probe(port, socket, pool));
    }
    connect_all(setup, ports);
  } catch (const std::exception&) {
    stop_interrupt_thread();
    throw;
  }
  stop_interrupt_thread();
  // A server has no room to send until its client has first looked for frames.
  for (const auto& port : ports) port->receive_burst([](std::span<const std::byte> /*bytes*/) {});
  return {std::make_move_iterator(ports.begin()), std::make_move_iterator(ports.end())};
}

}  // namespace weft::runtime
