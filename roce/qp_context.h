/// What the parts of a queue pair share.
#pragma once

#include "core/report.h"
#include "roce/qp_attributes.h"

namespace weft::roce {

/// What all queue pairs of an endpoint share.
struct Device {
  IpAddress address{};
  NicSettings settings;
  MemoryTable memory;
  CompletionQueue completions;
  Fifo<AsyncEvent> events;
  Rejections rejections;
};

/// How a queue pair departs from plain RoCE. Only RC does.
struct Dialect {
  Dialect(const NicSettings& settings, const QpOptions& options)
      : needs(options.service == Service::kRc && options.controls_congestion ? settings.needs()
                                                                             : CongestionNeeds{}),
        ack_every(needs.acks ? 1 : settings.ack_every),
        selective(options.service == Service::kRc && settings.recovery == Recovery::kSelective),
        annexed(selective || needs.acks),
        overhead(packet_overhead(settings)) {}

  /// What a packet of data leaves with.
  [[nodiscard]] std::optional<Telemetry> blank_telemetry() const {
    if (needs.telemetry_hops == 0) return std::nullopt;
    return Telemetry{.room = static_cast<std::uint8_t>(needs.telemetry_hops)};
  }

  CongestionNeeds needs;
  std::int64_t ack_every;
  bool selective;
  /// Packets have an annex, and a read is pulled: it has a request for each packet of its response,
  /// so that the requester's window, pacing and recovery cover it.
  bool annexed;
  /// What a packet takes of the congestion window beside its payload, or that of its response.
  Bytes overhead;
};

struct QpContext {
  Device& device;
  Qpn qpn;
  Service service;
  ProtectionDomain domain;
  CompletionQueue& send_completions;
  CompletionQueue& receive_completions;
  QpAttributes attributes;
  TransportCounters counters;
  Dialect dialect;
  /// From RTR on.
  std::unique_ptr<CongestionControl> congestion;

  /// How much a peer can make a responder remember, in packets. Its window may be the larger.
  [[nodiscard]] std::int64_t most_remembered() const { return 4 * (attributes.window / mtu()); }
  [[nodiscard]] Bytes mtu() const { return attributes.path.mtu; }
  /// An empty message takes one packet too.
  [[nodiscard]] std::int64_t packets_in(Bytes size) const {
    return std::max<std::int64_t>(1, divide_up(size.count(), mtu().count()));
  }
  [[nodiscard]] std::optional<Location> resolve(const Extent& extent, Access access) const {
    return device.memory.resolve(extent, access, domain);
  }
  void count_delivery(Bytes size) {
    ++counters.delivered_packets;
    counters.delivered_bytes += size;
  }
  void raise(AsyncEvent::Kind kind) const { device.events.push_back({kind, qpn}); }
};

}  // namespace weft::roce
