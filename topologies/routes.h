/// Shortest-path routing tables, with every equal-cost next hop.
#pragma once

#include "topologies/graph.h"

namespace weft::topologies {

/// Destinations with neighbouring ids and the same next hops share an entry, so a table grows with
/// the switch's ports and not with the fabric.
struct RouteTable {
  struct Entry {
    /// The entry holds from this destination up to the next entry's.
    NodeId first{};
    std::vector<PortId> ports;

    WEFT_FIELDS(first, ports)
  };

  /// When the table comes into force.
  Time from;
  std::vector<Entry> entries;

  /// Empty if there is no route.
  [[nodiscard]] std::span<const PortId> next_hops(NodeId destination) const {
    const auto later = std::ranges::upper_bound(entries, destination, {}, &Entry::first);
    return later == entries.begin() ? std::span<const PortId>{} : std::prev(later)->ports;
  }

  WEFT_FIELDS(from, entries)
};

/// A table for each switch, in their order, over the links that are up at `time`. The tables lead
/// to every host and to `addressed_switches`, which are sorted. A host's own link has no way round
/// it, so its route stays while it is down.
std::vector<RouteTable> compute_routes(const Graph& graph, Time time,
                                       std::span<const NodeId> addressed_switches);

}  // namespace weft::topologies
