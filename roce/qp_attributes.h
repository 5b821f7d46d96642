/// What a queue pair is created with, what may be modified later, and the states it goes through.
#pragma once

#include "roce/connection.h"
#include "roce/work.h"

namespace weft::roce {

enum class QpState : std::uint8_t { kReset, kInit, kRtr, kRts, kSqd, kSqe, kError };

/// Whether the owner may ask for this transition. Only a failed send leads to SQE.
constexpr bool is_legal(QpState from, QpState to) {
  using enum QpState;
  switch (to) {
    case kReset:
    case kError: return true;
    case kInit: return from == kReset || from == kInit;
    case kRtr: return from == kInit;
    case kRts: return from == kRtr || from == kRts || from == kSqd || from == kSqe;
    case kSqd: return from == kRts || from == kSqd;
    case kSqe: return false;
  }
  return false;
}

/// A shared receive queue.
enum class Srq : std::uint32_t {};

/// Fixed for the life of a queue pair.
struct QpOptions {
  Service service = Service::kRc;
  /// A number below `kFirstQpn`, such as 1 for management datagrams. Otherwise a free one is taken.
  std::optional<Qpn> qpn;
  ProtectionDomain domain{};
  std::optional<Srq> srq;
  /// These must outlive the queue pair. Null stands for the endpoint's own queue.
  CompletionQueue* send_completions = nullptr;
  CompletionQueue* receive_completions = nullptr;
  /// If false it does without a congestion control that works from ACKs, and sends at its line
  /// rate.
  bool controls_congestion = true;
};

struct QpAttributes {
  /// Fixed from RTR on. A UD queue pair needs no peer.
  struct Path {
    IpAddress peer{};
    Qpn peer_qpn{};
    Psn peer_first_psn{};
    Bytes mtu;
    Priority priority = kDataPriority;
    /// Where congestion control starts. It has no default.
    Rate line_rate;
    /// The reads and atomics that the peer may have under way.
    std::uint8_t peer_fetches = kDefaultFetches;
    Route route;

    bool operator==(const Path&) const = default;
  };

  Path path;
  /// Fixed from RTS on.
  Psn first_psn{};
  std::uint16_t udp_source_port = kFirstUdpSourcePort;
  /// The verbs that the peer may use at all. A region must allow them too.
  Access access = Access::kAll;
  QueueKey queue_key{};
  /// The reads and atomics that this end has under way at most; 0 counts as 1.
  std::uint8_t fetches = kDefaultFetches;
  /// The NIC's settings of these names. A timeout of `kNever` waits for ever.
  Bytes window;
  Time timeout;
  Time ack_delay;
  std::int64_t retries = 0;
  std::int64_t rnr_timer = 0;
  std::int64_t rnr_retries = 0;
};

/// What a new queue pair has.
inline QpAttributes attributes_of(const NicSettings& settings) {
  return {.path = {.mtu = settings.mtu},
          .window = settings.window.value_or(mebibytes(4)),
          .timeout = settings.timeout.value_or(milliseconds(4)),
          .retries = settings.retries,
          .rnr_timer = settings.rnr_timer,
          .rnr_retries = settings.rnr_retries};
}

inline QpAttributes attributes_of(const NicSettings& settings, const ConnectionPlan& plan) {
  QpAttributes attributes = attributes_of(settings);
  attributes.path = {address_of(plan.peer), plan.peer_qpn, plan.peer_first_psn,
                     settings.mtu,          plan.priority, plan.line_rate};
  attributes.path.route = plan.route;
  attributes.first_psn = plan.first_psn;
  attributes.udp_source_port = plan.udp_source_port;
  attributes.queue_key = kPlannedQueueKey;
  attributes.window = plan.window;
  attributes.timeout = plan.timeout;
  attributes.ack_delay = plan.ack_delay;
  return attributes;
}

/// What libibverbs reports as an asynchronous event.
struct AsyncEvent {
  enum class Kind : std::uint8_t {
    /// A connection's first packet came while it was in RTR.
    kEstablished,
    /// In SQD, every send that had begun has completed.
    kDrained,
    /// The peer's request has put the queue pair into the error state.
    kAccessError,
    kInvalidRequest,
    /// The queue pair has failed and takes nothing more from its shared receive queue.
    kLastReceive,
    /// The queue pair took the receive that left its shared queue below the limit.
    kSrqLimit,
  };

  Kind kind{};
  Qpn qpn{};

  bool operator==(const AsyncEvent&) const = default;
};

}  // namespace weft::roce
