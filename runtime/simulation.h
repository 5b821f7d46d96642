/// The simulated runtime: every node is an object, on one of the threads of one of the ranks.
#pragma once

#include <span>

#include "runtime/division.h"
#include "runtime/ranks.h"
#include "runtime/run.h"

namespace weft::runtime {

struct SimulatedNode {
  const NodePlan* plan;
  /// Any thread may call it.
  NodeFactory factory;
};

/// Runs this process's `nodes`, which stand in order of id, to the end, and gives their reports in
/// that order. With `ranks`, all of them call it together. If a node or the progress hook throws,
/// every rank stops at the same window: that one passes the exception on, and the others get
/// nothing.
std::optional<Outcome> simulate(const Division& division, std::span<const SimulatedNode> nodes,
                                const RunOptions& options = {}, Ranks* ranks = nullptr);

}  // namespace weft::runtime
