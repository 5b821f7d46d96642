/// Divides a fabric into parts, one for each thread of each rank.
#pragma once

#include "runtime/windows.h"

namespace weft::runtime {

struct Division {
  WindowRule rule;
  /// Of each rank. Rank r has the parts from `r * threads` on.
  std::uint32_t threads = 1;
  /// These two are by node.
  std::vector<std::uint32_t> parts;
  std::vector<Side> sides;

  [[nodiscard]] std::uint32_t rank_of(NodeId node) const { return parts[number(node)] / threads; }

  WEFT_FIELDS(rule, threads, parts, sides)
};

/// `nodes` stand in order of id, and `busy` are the hosts that have work. Each part gets an equal
/// run of those, which keeps leaves, pods and servers together. Every other node goes with the
/// nodes below it or, if those are in several parts, to the one of them that has least.
Division divide(std::span<const NodePlan* const> nodes, std::span<const NodeId> busy,
                std::uint32_t ranks, std::uint32_t threads);

}  // namespace weft::runtime
