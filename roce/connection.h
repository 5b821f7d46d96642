/// What one end of a planned connection is built from.
#pragma once

#include "roce/nic_settings.h"

namespace weft::roce {

constexpr auto names_of(Service /*tag*/) {
  return std::array{Named<Service>{"rc", Service::kRc}, Named<Service>{"uc", Service::kUc},
                    Named<Service>{"ud", Service::kUd}};
}

/// How the two ends learn of each other: from the plan, or through the connection manager, where
/// the active end asks and the passive end listens.
enum class Setup : std::uint8_t { kPlanned, kActive, kPassive };

/// A connection's UDP source port is this or higher.
inline constexpr std::uint16_t kFirstUdpSourcePort = 0xc000;
/// The Q_Key of every planned UD queue pair.
inline constexpr QueueKey kPlannedQueueKey{0x11111111};
/// The reads and atomics that a queue pair has under way at most, unless it is told otherwise.
inline constexpr std::uint8_t kDefaultFetches = 16;

/// A fault, or its end, gives a connection a way of another length.
struct Rerouting {
  Time from;
  Time base_rtt;
  std::int64_t switches = 0;

  bool operator==(const Rerouting&) const = default;

  WEFT_FIELDS(from, base_rtt, switches)
};

/// The way between a connection's ends. The plan works it out only for packets with an annex.
struct Route {
  /// Of a full packet and its ACK, with no queue on the way.
  Time base_rtt = microseconds(10);
  std::int64_t switches = 0;
  /// Whether switches move a connection from one path to another.
  bool reorders = false;
  /// Without an Ethernet link, credits alone hold the sender back, as between a server's GPUs.
  bool has_ethernet = true;
  Time fabric_rtt;
  /// In order of time. Only for an algorithm that needs ACKs.
  std::vector<Rerouting> reroutings;

  [[nodiscard]] PathLength length_at(Time time) const {
    const auto next = std::ranges::upper_bound(reroutings, time, {}, &Rerouting::from);
    if (next == reroutings.begin()) return {base_rtt, switches};
    return {std::prev(next)->base_rtt, std::prev(next)->switches};
  }
  bool operator==(const Route&) const = default;

  WEFT_FIELDS(base_rtt, switches, reorders, has_ethernet, fabric_rtt, reroutings)
};

inline CongestionPath congestion_path(const NicSettings& nic, Bytes mtu, Rate line_rate,
                                      const Route& route) {
  return {line_rate, route.base_rtt, route.switches, mtu + packet_overhead(nic), route.fabric_rtt};
}

struct ConnectionPlan {
  NodeId peer{};
  Qpn qpn{};
  Qpn peer_qpn{};
  Psn first_psn{};
  Psn peer_first_psn{};
  std::uint16_t udp_source_port = 0;
  Priority priority = kDataPriority;
  Rate line_rate;
  /// The NIC's settings of these names, as they apply to this connection.
  Bytes window;
  Time timeout;
  Time ack_delay;
  Service service = Service::kRc;
  Setup setup = Setup::kPlanned;
  /// Where the passive end listens, in the TCP port space of the RDMA CM.
  std::uint16_t cm_port = 0;
  Route route;
  /// This end sends no data. Only the planning of paths asks.
  bool only_answers = false;

  WEFT_FIELDS(peer, qpn, peer_qpn, first_psn, peer_first_psn, udp_source_port, priority, line_rate,
              window, timeout, ack_delay, service, setup, cm_port, route, only_answers)
};

}  // namespace weft::roce
