#include "containers/wiring.h"

#include <fmt/core.h>

#include "runtime/interfaces.h"

namespace weft::containers {

Wiring::Wiring(const experiment::FabricPlan& plan) : names_(plan.names) {
  for (const NodePlan* node : nodes_of(plan)) {
    if (node->links.size() > runtime::kMostPorts) {
      throw EmulatorError(fmt::format(
          "{} has {} ports, and DPDK gives a process at most {}; use smaller switches, or --on sim",
          plan.name(node->id), node->links.size(), runtime::kMostPorts));
    }
    auto& ends = peers_.emplace_back();
    for (const LinkPlan& link : node->links)
      ends.emplace_back(number(link.peer), number(link.peer_port));
  }
}

void Wiring::make_links(runtime::PortKind kind, std::span<const int> spaces) const {
  if (kind != runtime::PortKind::kAfPacket) return;
  for (std::size_t node = 0; node < peers_.size(); ++node) {
    for (std::size_t port = 0; port < peers_[node].size(); ++port) {
      const End far = peers_[node][port];
      if (End{node, port} < far)
        runtime::make_veth({spaces[node], port}, {spaces[far.first], far.second});
    }
  }
}

std::vector<runtime::PortSetup> Wiring::ports_of(std::size_t node) const {
  std::vector<runtime::PortSetup> ports;
  for (const End& far : peers_[node]) {
    const End near{node, ports.size()};
    const End first = std::min(near, far);
    ports.push_back({names_[far.first],
                     static_cast<std::int64_t>(first.first * runtime::kMostPorts + first.second),
                     near == first});
  }
  return ports;
}

}  // namespace weft::containers
