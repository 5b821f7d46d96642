/// The port and lane that a flow's addresses give it. These are functions of the plan alone, so a
/// path can be worked out again after a run.
#pragma once

#include "roce/ipv4.h"
#include "switchd/switch_plan.h"

namespace weft::switchd {

struct Hop {
  PortId port;
  VirtualLane lane;
};

struct FlowKey {
  NodeId source{};
  NodeId destination{};
  /// That of the source above that of the destination. Zero for a protocol without any.
  std::uint32_t ports = 0;

  [[nodiscard]] std::uint64_t hashed(std::uint64_t seed) const {
    return hash(seed, std::uint64_t{number(roce::address_of(source))} << 32 | number(destination),
                ports);
  }
};

inline FlowKey flow_of(const Frame& frame, const roce::Ipv4Location& ip) {
  const auto* const ports = roce::find_header<roce::Be32>(frame.header_bytes(), ip.end());
  return {roce::node_at(roce::IpAddress{ip.header.source.value()}), ip.destination(),
          ports != nullptr && ip.has_ports() ? ports->value() : 0};
}

/// Hashing even for a single port takes less time than a wrong guess at how many there are.
inline Hop hashed_hop(std::uint64_t ecmp_seed, const topologies::Route& route,
                      const FlowKey& flow) {
  return {route.ports[scale_hash(flow.hashed(ecmp_seed), route.ports.size())], route.lane};
}

/// Whether `next_hop` is always `hashed_hop`.
inline bool only_hashes(const SwitchPlan& plan) {
  return !plan.staging && !plan.in_pcie_tree && !plan.in_host;
}

/// `route` has a port. `ecmp_seed` is the first number of the node's random stream.
inline Hop next_hop(const SwitchPlan& plan, std::uint64_t ecmp_seed, const topologies::Route& route,
                    PortId ingress, const FlowKey& flow) {
  const std::span<const PortId> ports = route.ports;
  if (const auto& staging = plan.staging) {
    if (plan.in_host)
      return {ports.front(), staging->lane_from_memory(flow.source, flow.destination)};
    if (staging->diverts(ingress, flow.source, flow.destination)) return {staging->to_memory, {}};
  }
  if (ports.size() == 1) return {ports.front(), route.lane};
  if (plan.in_pcie_tree) return {ports[number(flow.source) % ports.size()], route.lane};
  // A host's connections to one peer have neighbouring source ports, and take its links in turn.
  if (plan.in_host && flow.source == plan.node.id)
    return {ports[(flow.ports >> 16) % ports.size()], route.lane};
  return hashed_hop(ecmp_seed, route, flow);
}

/// The port by which a RoCE packet leaves at `at` under `routing: ecmp`, and an ACK or CNP under
/// any routing. Nothing if there is no route. `ingress` matters only in a PCIe tree that stages
/// through memory.
inline std::optional<PortId> ecmp_port(const SwitchPlan& plan, PortId ingress, NodeId source,
                                       NodeId destination, std::uint16_t udp_source_port,
                                       Time at = {}) {
  const auto later = std::ranges::upper_bound(plan.routes, at, {}, &topologies::RouteTable::from);
  const topologies::Route route = std::prev(later)->find(destination);
  if (route.ports.empty()) return std::nullopt;
  const FlowKey flow{source, destination,
                     std::uint32_t{udp_source_port} << 16 | roce::kRoceUdpPort};
  return next_hop(plan, plan.node.random_stream().next(), route, ingress, flow).port;
}

}  // namespace weft::switchd
