/// What a queue pair asks of a congestion control algorithm.
///
/// An algorithm's settings have a `kKind`, `declare`, `make(const CongestionPath&)` and `needs()`,
/// and are listed in `CongestionSettings`, in `roce/nic_settings.h`.
#pragma once

#include <optional>
#include <string>

#include "core/units.h"

namespace weft::roce {

struct Telemetry;

/// What an algorithm knows of its connection from the start. One that needs no ACKs can rely on
/// `line_rate` alone.
struct CongestionPath {
  Rate line_rate;
  /// Of a full packet and its ACK, with no queue on the way.
  Time base_rtt;
  /// Those that send the data on over Ethernet.
  std::int64_t switches = 0;
  /// A full packet on the wire.
  Bytes packet;
  /// The longest `base_rtt` between two hosts of the fabric. Known only with telemetry.
  Time fabric_rtt;
};

/// What an algorithm needs of the transport.
struct CongestionNeeds {
  /// An ACK for each packet, which tells when the packet left.
  bool acks = false;
  /// Room in each packet for the telemetry of so many switches. Only with `acks`.
  std::int64_t telemetry_hops = 0;
};

/// Why an algorithm cannot work on a path. Settings that may have one offer
/// `std::optional<Objection> objection(const CongestionPath&)`. The planner asks only where packets
/// have an annex.
struct Objection {
  /// The algorithm's own key that would mend it.
  std::string key;
  std::string reason;
};

/// As in `CongestionPath`, for a way that routes take for a time.
struct PathLength {
  Time base_rtt;
  std::int64_t switches = 0;

  bool operator==(const PathLength&) const = default;
};

/// What one answer tells the sender.
struct Feedback {
  Time rtt;
  /// What it shows to have arrived, and no earlier answer did.
  Bytes arrived;
  /// Of the way that the data took. Null unless the algorithm needs it.
  const Telemetry* telemetry = nullptr;
  /// Of the way that the packet took. Nothing on a connection that no fault makes longer.
  std::optional<PathLength> length;
};

enum class Loss : std::uint8_t { kGap, kTimeout };

/// One for each queue pair, serving both its sending and its receiving half. Time never goes back
/// between calls. An algorithm has no timers: it catches up with `now` when it is called.
class CongestionControl {
 public:
  static constexpr Bytes kNoWindow{std::numeric_limits<std::int64_t>::max()};

  virtual ~CongestionControl() = default;

  /// On the wire.
  virtual Rate rate(Time now) = 0;
  /// A packet leaves. Returns the rate at which to pace it.
  virtual Rate on_departure(Time now, Bytes /*wire_size*/) { return rate(now); }

  virtual void on_cnp(Time /*now*/) {}
  /// A packet arrived with a congestion mark. True if its sender should get a CNP.
  virtual bool on_marked_packet(Time /*now*/) { return false; }
  /// While a mark waits for its CNP, every packet that arrives counts as marked.
  [[nodiscard]] virtual bool owes_cnp() const { return false; }

  /// These serve only an algorithm that needs ACKs.
  virtual void on_ack(Time /*now*/, const Feedback& /*feedback*/) {}
  virtual void on_loss(Time /*now*/, Loss /*loss*/) {}
  /// A packet may leave while less than this is in flight, as on the wire. Above zero. It is read
  /// again after each of the two calls above.
  [[nodiscard]] virtual Bytes window() const { return kNoWindow; }
};

}  // namespace weft::roce
