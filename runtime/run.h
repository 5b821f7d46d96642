/// What goes into a run and what comes out of it, whichever runtime drives it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/node.h"

namespace weft::runtime {

/// Builds a node from its plan. The node keeps the context.
using NodeFactory = std::function<std::unique_ptr<Node>(NodeContext&)>;

/// The DPDK driver of real ports.
enum class PortKind { kAfPacket, kMemif };
constexpr auto names_of(PortKind /*tag*/) {
  return std::to_array<Named<PortKind>>(
      {{"af_packet", PortKind::kAfPacket}, {"memif", PortKind::kMemif}});
}

struct CapturePlan {
  std::string path;
  /// By port.
  std::vector<std::string> port_names;

  WEFT_FIELDS(path, port_names)
};

/// The next bytes of a pcapng stream.
struct CaptureChunk {
  Buffer bytes;
  /// Frames left out so far, because the reader was too slow or the capture too large.
  std::int64_t skipped_frames = 0;

  WEFT_FIELDS(bytes, skipped_frames)
};

struct Progress {
  Time now;
  Bytes delivered;

  WEFT_FIELDS(now, delivered)
};

struct RunOptions {
  std::map<NodeId, CapturePlan> captures;
  /// Called a few times a second. It may throw to end the run.
  std::function<void(Progress)> on_progress;
  /// Asked often, if it is set. True ends the run soon, with a partial outcome.
  std::function<bool()> should_stop;

  [[nodiscard]] bool stops() const { return should_stop && should_stop(); }
};

/// How far the paced runtime fell behind its clock, in fabric time.
struct Lateness {
  /// The longest that an event waited to be run.
  Time most;
  /// Frames that came after their node had passed their arrival, and so took longer than their link
  /// says. They alone change a result.
  std::int64_t displaced_frames = 0;
  Time most_displacement;
  /// Frames that the machine lost or had no room for, which the model did not drop.
  std::int64_t lost_frames = 0;

  void merge(const Lateness& other) {
    most = std::max(most, other.most);
    displaced_frames += other.displaced_frames;
    most_displacement = std::max(most_displacement, other.most_displacement);
    lost_frames += other.lost_frames;
  }

  WEFT_FIELDS(most, displaced_frames, most_displacement, lost_frames)
};

/// The part that soft-RoCE hosts had in a run, and what it can be judged by.
struct RxeHosts {
  std::vector<std::string> names;
  /// What each can send by the wall clock while all of them do.
  Rate speed;
  /// At which they would just keep up with the run, and at which they do with some to spare.
  double least_slowdown = 1;
  double slowdown = 1;
  /// By job, the longest that a host took for its share: in a simulation on built-in NICs, where
  /// there are none if a flow has a duration, and in the run.
  std::vector<Time> builtin_times;
  std::vector<Time> times;

  WEFT_FIELDS(names, speed, least_slowdown, slowdown, builtin_times, times)
};

struct Outcome {
  /// When the last frame arrived, flow control aside. If partial, a time that every node reached.
  Time end;
  /// By node.
  std::vector<NodeReport> nodes;
  /// Of a paced run.
  std::optional<Lateness> lateness;
  std::optional<double> slowdown;
  std::optional<RxeHosts> rxe;
  /// It was stopped with events pending.
  bool is_partial = false;

  WEFT_FIELDS(end, nodes, lateness, slowdown, rxe, is_partial)
};

}  // namespace weft::runtime
