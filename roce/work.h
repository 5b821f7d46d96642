/// Work requests and their completions, shaped like those of libibverbs.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/fifo.h"
#include "core/setting.h"
#include "roce/memory.h"

namespace weft::roce {

inline constexpr Bytes kLargestMessage = gibibytes(1);
inline constexpr Bytes kAtomicSize{8};
/// What precedes a datagram in its receive buffer. The IPv4 header fills the second half.
inline constexpr Bytes kGrhSize{40};

enum class Verb : std::uint8_t { kSend, kWrite, kRead, kFetchAdd, kCompareSwap };
constexpr auto names_of(Verb /*tag*/) {
  return std::array{Named<Verb>{"send", Verb::kSend}, Named<Verb>{"write", Verb::kWrite},
                    Named<Verb>{"read", Verb::kRead}, Named<Verb>{"fetch-add", Verb::kFetchAdd},
                    Named<Verb>{"compare-swap", Verb::kCompareSwap}};
}
constexpr bool is_atomic(Verb verb) { return verb >= Verb::kFetchAdd; }
/// Reads and atomics: the verbs whose answer carries data back to the requester.
constexpr bool fetches(Verb verb) { return verb >= Verb::kRead; }

/// Where a datagram goes.
struct Destination {
  IpAddress address{};
  Qpn qpn{};
  /// With its top bit set, the sending queue pair's own key is sent instead.
  QueueKey queue_key{};
};

struct SendRequest {
  std::uint64_t id = 0;
  /// What is sent, or where a read's data or an atomic's original value lands.
  Extent local;
  /// The peer's memory, for every verb but a send. Its size is ignored.
  std::optional<Extent> remote;
  std::optional<std::uint32_t> immediate;
  /// A send with `remote` is a write; `operation` says which it is.
  Verb verb = Verb::kSend;
  /// The rest of the scatter-gather list, behind `local`.
  std::vector<Extent> more;
  /// What a fetch-add adds, or what a compare-swap expects.
  std::uint64_t compare_add = 0;
  std::uint64_t swap = 0;
  /// UD only. Without it a datagram goes to the peer of the queue pair's plan.
  std::optional<Destination> destination;
  /// Otherwise only a failure gives a completion.
  bool signalled = true;
  /// Starts only when all earlier reads and atomics have completed.
  bool fence = false;
  bool solicited = false;

  [[nodiscard]] Verb operation() const {
    return verb == Verb::kSend && remote ? Verb::kWrite : verb;
  }
  [[nodiscard]] Bytes size() const {
    Bytes total = local.size;
    for (const Extent& extent : more) total += extent.size;
    return total;
  }
};

/// Gives one request after another, and then nothing.
using SendSource = std::function<std::optional<SendRequest>()>;

struct ReceiveRequest {
  std::uint64_t id = 0;
  Extent local;
  /// The rest of the scatter list, behind `local`.
  std::vector<Extent> more;
};

enum class Status : std::uint8_t {
  kSuccess,
  kRetriesExhausted,
  kRnrRetriesExhausted,
  kInvalidRequest,
  kAccessError,
  kRemoteOperationError,
  /// The queue pair had failed before it came to this request.
  kFlushed,
  kLocalLengthError,
  kLocalProtectionError,
  kBadResponse,
  /// The connection manager was refused, or got no answer.
  kNotConnected,
};

constexpr std::string_view describe(Status status) {
  switch (status) {
    case Status::kSuccess: return "success";
    case Status::kRetriesExhausted: return "no acknowledgement after every retry";
    case Status::kRnrRetriesExhausted: return "the receiver was never ready";
    case Status::kInvalidRequest: return "an invalid request";
    case Status::kAccessError: return "an access outside registered memory";
    case Status::kRemoteOperationError: return "the receiver failed";
    case Status::kFlushed: return "flushed";
    case Status::kLocalLengthError: return "a message too long for its buffer or its service";
    case Status::kLocalProtectionError: return "a buffer outside registered memory";
    case Status::kBadResponse: return "a response that does not fit its request";
    case Status::kNotConnected: return "the connection was refused or never answered";
  }
  return "?";
}

/// `kConnect` tells that the connection manager has established the connection, or has given up.
enum class Direction : std::uint8_t { kSend, kReceive, kConnect };

struct Completion {
  Qpn qpn{};
  std::uint64_t id = 0;
  Direction direction = Direction::kSend;
  Status status = Status::kSuccess;
  /// For a datagram that was received, with `kGrhSize`.
  Bytes size;
  std::optional<std::uint32_t> immediate;
  /// For a receive, what the peer did: a send, or a write with an immediate.
  Verb verb = Verb::kSend;
  bool solicited = false;
  /// Who sent what was received.
  Qpn source_qp{};
  IpAddress source{};
};

using CompletionQueue = Fifo<Completion>;

}  // namespace weft::roce
