/// The simulated runtime: every node is an object in this process.
#pragma once

#include <span>

#include "runtime/run.h"

namespace weft::runtime {

struct SimulatedNode {
  const NodePlan* plan;
  NodeFactory factory;
};

/// Runs the nodes, which stand in order of id, to the end.
Outcome simulate(std::span<const SimulatedNode> nodes, const RunOptions& options = {});

}  // namespace weft::runtime
