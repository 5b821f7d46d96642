/// Work requests and their completions, shaped like those of libibverbs.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "roce/memory.h"

namespace weft::roce {

inline constexpr Bytes kLargestMessage = gibibytes(1);

struct SendRequest {
  std::uint64_t id = 0;
  Extent local;
  /// Makes it an RDMA write. The size is `local`'s.
  std::optional<Extent> remote;
  std::optional<std::uint32_t> immediate;
};

struct ReceiveRequest {
  std::uint64_t id = 0;
  Extent local;
};

enum class Status {
  kSuccess,
  kRetriesExhausted,
  kRnrRetriesExhausted,
  kInvalidRequest,
  kAccessError,
  kRemoteOperationError,
  /// The queue pair had failed before it came to this request.
  kFlushed,
};

constexpr std::string_view describe(Status status) {
  switch (status) {
    case Status::kSuccess: return "success";
    case Status::kRetriesExhausted: return "no acknowledgement after every retry";
    case Status::kRnrRetriesExhausted: return "the receiver was never ready";
    case Status::kInvalidRequest: return "an invalid request";
    case Status::kAccessError: return "a write outside registered memory";
    case Status::kRemoteOperationError: return "the receiver failed";
    case Status::kFlushed: return "flushed";
  }
  return "?";
}

enum class Direction { kSend, kReceive };

struct Completion {
  Qpn qpn{};
  std::uint64_t id = 0;
  Direction direction = Direction::kSend;
  Status status = Status::kSuccess;
  Bytes size;
  std::optional<std::uint32_t> immediate;
};

using CompletionQueue = std::deque<Completion>;

}  // namespace weft::roce
