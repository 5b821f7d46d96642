/// The NIC's settings, and the sizes of packets that follow from them.
#pragma once

#include "core/setting.h"
#include "roce/annex.h"
#include "roce/dcqcn.h"
#include "roce/hpcc.h"
#include "roce/line_rate.h"
#include "roce/swift.h"
#include "roce/timely.h"

namespace weft::roce {

/// The congestion control algorithms. The first is the default.
using CongestionSettings =
    std::variant<DcqcnSettings, LineRateSettings, TimelySettings, HpccSettings, SwiftSettings>;

enum class Recovery { kGoBackN, kSelective };
constexpr auto names_of(Recovery /*tag*/) {
  return std::array{Named<Recovery>{"go-back-n", Recovery::kGoBackN},
                    Named<Recovery>{"selective", Recovery::kSelective}};
}

enum class Paths { kHashed, kPlanned };
constexpr auto names_of(Paths /*tag*/) {
  return std::array{Named<Paths>{"hashed", Paths::kHashed},
                    Named<Paths>{"planned", Paths::kPlanned}};
}

/// What the three bits hold in which the verbs and the connection manager count retries.
inline constexpr std::uint8_t kMostRetries = 7;
/// As in libibverbs, this many RNR retries means no limit.
inline constexpr std::int64_t kEndlessRnrRetries = 7;

struct NicSettings {
  Bytes mtu{4096};
  CongestionSettings cc;
  Recovery recovery = Recovery::kGoBackN;
  std::int64_t qps = 1;
  std::optional<Bytes> window;
  std::int64_t ack_every = 16;
  Time ack_delay = microseconds(8);
  std::optional<Time> timeout;
  std::int64_t retries = 7;
  std::int64_t rnr_timer = 1;
  std::int64_t rnr_retries = kEndlessRnrRetries;
  std::int64_t ttl = kInitialTtl;
  std::int64_t dscp = dscp_of(kDataPriority);
  std::int64_t control_dscp = dscp_of(kControlPriority);
  std::optional<Time> reorder_window;
  Paths paths = Paths::kHashed;

  [[nodiscard]] CongestionNeeds needs() const {
    return std::visit([](const auto& algorithm) { return algorithm.needs(); }, cc);
  }
  /// The largest annex of an RC packet. Without one the NIC speaks plain RoCE.
  [[nodiscard]] Bytes annex_size() const {
    const auto [acks, hops] = needs();
    const bool selective = recovery == Recovery::kSelective;
    return Bytes{static_cast<std::int64_t>((acks || selective ? sizeof(Stamp) : 0) +
                                           (selective ? sizeof(Placement) : 0) +
                                           (hops > 0 ? Telemetry::size_for(hops) : 0))};
  }
  /// What the packets that leave at `priority` bear.
  [[nodiscard]] std::uint8_t dscp_at(Priority priority) const {
    if (priority == kDataPriority) return static_cast<std::uint8_t>(dscp);
    return priority == kControlPriority ? static_cast<std::uint8_t>(control_dscp)
                                        : dscp_of(priority);
  }
  /// The reverse, for what the NIC takes in.
  [[nodiscard]] Priority priority_at(std::uint8_t code_point) const {
    if (code_point == dscp) return kDataPriority;
    return code_point == control_dscp ? kControlPriority : priority_of(code_point);
  }

  static void declare(auto& self, auto& visit) {
    visit("mtu", self.mtu, "Payload in a packet: 256, 512, 1024, 2048 or 4096.",
          Limits{Bytes{256}, Bytes{4096}});
    visit("cc", self.cc, "Congestion control.");
    visit("recovery", self.recovery,
          "How lost packets are resent. With `selective` a receiver also places packets that come "
          "out of order.");
    visit(
        "reorder_window", self.reorder_window,
        "Under selective repeat, the least by which a packet must be later than one sent after it "
        "to count as lost. Auto: 0 where all switches route by ECMP, and otherwise two round "
        "trips.",
        Limits{Time{}, seconds(1)});
    visit("qps", self.qps,
          "Queue pairs for each flow, ring channel and block of an all-to-all; more give ECMP more "
          "paths.",
          Limits{1, 64});
    visit("paths", self.paths,
          "How queue pairs get their UDP source ports: by the seed, or so that the switches' hash "
          "spreads the workload's connections evenly.");
    visit("window", self.window,
          "The most that a queue pair leaves unacknowledged. Auto: 4MiB, or four round trips of "
          "the longest path if that is more.",
          Limits{kibibytes(4), gibibytes(1)});
    visit(
        "ack_every", self.ack_every,
        "Packets between requests for an ACK. The last packet of a message always asks, and under "
        "timely, hpcc and swift every packet does.",
        Limits{1, 4096});
    visit("ack_delay", self.ack_delay,
          "How long a collective's connection may hold an ACK to cover more packets. A flow's "
          "answers at once.",
          Limits{Time{}, milliseconds(1)});
    visit("timeout", self.timeout,
          "How long a sender waits for an ACK before it resends. Auto: 4ms, or if that is more, "
          "two round trips of the longest path plus the time in which the slowest link drains a "
          "switch's buffer.",
          Limits{microseconds(1), seconds(3600)});
    visit("retries", self.retries, "Timeouts in a row after which a connection fails at the next.",
          Limits{0, 1000});
    visit("rnr_timer", self.rnr_timer,
          "The wait after an RNR NAK, in InfiniBand's code: 1 is 10us, 12 is 0.64ms.",
          Limits{0, 31});
    visit("rnr_retries", self.rnr_retries, "RNR NAKs in a row that are retried; 7 is endless.",
          Limits{0, 7});
    visit("ttl", self.ttl, "The TTL with which packets leave.", Limits{1, 255});
    visit("dscp", self.dscp,
          "The DSCP of what leaves at priority 3, where data goes by default. The NIC obeys pauses "
          "of that priority whatever the switches make of the DSCP.",
          Limits{0, 63});
    visit("control_dscp", self.control_dscp,
          "The DSCP of what leaves at priority 6, as ACKs and CNPs do. Any other priority has 8 "
          "times its number.",
          Limits{0, 63});
  }
};

inline Bytes largest_frame(const NicSettings& nic) {
  return largest_frame(nic.mtu) + nic.annex_size();
}

/// What the wire adds to a packet in the middle of a message, with neither a RETH nor an immediate.
inline Bytes packet_overhead(const NicSettings& nic) {
  return largest_frame(nic) - nic.mtu - Bytes{sizeof(Reth) + sizeof(Be32)} + kFraming;
}

}  // namespace weft::roce
