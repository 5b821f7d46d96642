/// Runs a plan with a tap around every node, which keeps books of its own on the frames that pass.
#pragma once

#include "experiment/flow_path.h"
#include "tests/soak/wire.h"

namespace weft::soak {

/// What a tap saw of its node.
struct Books {
  /// By port, the way out.
  std::vector<Wire> wires;
  /// Packets for other nodes that came in and never left.
  std::int64_t missing = 0;
  Bytes missing_bytes;
  /// The most of those at once: all, and those that came by links without credits.
  Bytes peak;
  Bytes peak_in_buffer;
  /// Whether any packet was from or for the node itself.
  bool is_an_end = false;
  Bytes payload_received;
  /// Packets that left with a congestion mark, less those for other nodes that came with one.
  std::int64_t marks = 0;
  std::int64_t pause_frames = 0;
  std::int64_t resume_frames = 0;
  /// By port, the priorities that the node's last word has paused.
  std::vector<PrioritySet> pausing;
  /// What the node says is in its queues at the end.
  Bytes queued;
};

struct Observation {
  runtime::Outcome outcome;
  /// By node.
  std::vector<Books> books;
};

/// For tests of the checks: gives the factory of a node that has something wrong with it.
using Sabotage = std::function<runtime::NodeFactory(NodeId, runtime::NodeFactory)>;

/// Judges each frame on the way. The books keep `fabric` and `verdict` by reference.
Observation observe(const experiment::FabricPlan& fabric, Verdict& verdict,
                    const Sabotage& sabotage = {});

}  // namespace weft::soak
