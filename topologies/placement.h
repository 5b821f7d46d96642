/// Orders hosts so that neighbours in the order are neighbours in the fabric.
#pragma once

#include "topologies/graph.h"

namespace weft::topologies {

/// Indices into `hosts`, starting with 0. Hosts of one switch stay together, and each next switch
/// is the nearest that is left, so that a ring enters and leaves each leaf or pod once.
std::vector<std::size_t> ring_order(const Graph& graph, std::span<const NodeId> hosts);

}  // namespace weft::topologies
