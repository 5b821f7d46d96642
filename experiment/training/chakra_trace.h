/// Reads one rank's file of a Chakra trace.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "experiment/training/job.h"

namespace weft::experiment {

struct TraceNode {
  enum class Kind : std::uint8_t { kNothing, kGpu, kCpu, kCollective, kSend, kReceive };

  std::uint64_t id = 0;
  std::string name;
  Kind kind = Kind::kNothing;
  /// The places of earlier nodes.
  std::vector<std::uint32_t> after;

  /// These three are of work on a GPU or CPU.
  Time duration;
  std::int64_t operations = 0;
  std::int64_t stream = 0;

  /// Of a collective. An all-gather's size is one rank's part.
  sharp::Operation operation{};
  std::string group;
  Bytes size;
  /// Of a send or receive.
  std::int64_t peer = 0;
  std::int64_t tag = 0;
};

/// As PyTorch records a process group.
struct DeclaredGroup {
  /// Empty if it has all.
  std::vector<std::int64_t> ranks;
  std::int64_t size = 0;
};

struct Trace {
  std::string path;
  /// In the file's order, but none before one that it depends on.
  std::vector<TraceNode> nodes;
  std::map<std::string, DeclaredGroup> groups;

  /// Each throws an `InputError` that names the file.
  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse(const TraceNode& node, std::string_view cause) const;
};

/// A file that is read piece by piece.
struct TraceBytes {
  Bytes least_size;
  /// Returns how many bytes it gave. None at the end.
  std::function<std::size_t(std::span<char>)> read;
};

/// Stops at the first damage. Refuses more than `most_nodes`.
Trace read_trace(const std::string& path, const TraceBytes& bytes, std::int64_t most_nodes);

/// Puts the nodes of a file in order. `dependencies` has the ids that each waits for.
void sort_trace(Trace& trace, const std::vector<std::vector<std::uint64_t>>& dependencies);

/// PyTorch's kernels depend only on the calls that launched them. This adds CUDA's order to a
/// sorted trace: a stream keeps its order, and communication waits for the last kernel before it.
void add_stream_order(Trace& trace);

}  // namespace weft::experiment
