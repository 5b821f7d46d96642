/// Routing tables: the next hops of the nearest paths, and a virtual lane that keeps them free of
/// deadlock.
#pragma once

#include "topologies/graph.h"
#include "topologies/route_table.h"

namespace weft::topologies {

/// False for an endpoint on one link with PFC, which needs no forwarding element.
bool has_routes(const Graph& graph, NodeId node);

/// By node, a table over the links that are routed over at `time`. The tables lead to
/// `addressed_switches` and to every endpoint but perhaps the `unused`; both lists are sorted. What
/// they hold for a switch between two addressed ones means nothing.
/// Throws a `SettingError` if the virtual lanes are too few.
std::vector<RouteTable> compute_routes(const Graph& graph, Time time,
                                       std::span<const NodeId> addressed_switches,
                                       std::span<const NodeId> unused = {});

}  // namespace weft::topologies
