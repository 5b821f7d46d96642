/// One node's next hops, by destination.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/ids.h"
#include "core/prefetch.h"
#include "core/setting.h"
#include "core/units.h"

namespace weft::topologies {

struct Route {
  /// Empty if there is no route.
  std::span<const PortId> ports;
  /// For those of the ports that have credits.
  VirtualLane lane{};
  /// Such a hop may be part of a loop, so it spends TTL on any kind of link.
  bool is_static = false;
};

/// The order of destinations in which neighbours mostly have the same routes. It is that of their
/// ids, except that the hosts of equal servers stand rail by rail.
struct DestinationOrder {
  std::uint32_t rails = 1;
  std::uint32_t servers = 0;

  [[nodiscard]] std::uint32_t place_of(NodeId node) const {
    const std::uint32_t id = number(node);
    return id < rails * servers ? id % rails * servers + id / rails : id;
  }
  [[nodiscard]] NodeId node_at(std::uint32_t place) const {
    return NodeId{place < rails * servers ? place % servers * rails + place / servers : place};
  }

  WEFT_FIELDS(rails, servers)
};

/// Neighbouring destinations with the same route share an entry, so a table grows with the node's
/// ports and not with the fabric.
struct RouteTable {
  struct Entry {
    /// The entry holds from this place in the order up to the next entry's.
    std::uint32_t first = 0;
    /// Its part of `ports`.
    std::uint32_t offset = 0;
    std::uint16_t count = 0;
    VirtualLane lane{};
    bool is_static = false;

    WEFT_FIELDS(first, offset, count, lane, is_static)
  };

  DestinationOrder order;
  /// The first is for place 0.
  std::vector<Entry> entries{{}};
  std::vector<PortId> ports;
  /// When the table comes into force.
  Time from;

  /// It holds until the table changes.
  [[nodiscard]] Route find(NodeId destination) const {
    return route_of(entry_at(order.place_of(destination)));
  }
  [[nodiscard]] std::span<const PortId> next_hops(NodeId destination) const {
    return find(destination).ports;
  }

  /// Gives `route` to `destination` and all behind it. No entry so far begins behind it.
  void append(NodeId destination, Route route);
  /// Changes the next hops of one destination, and keeps its lane.
  void set_static(NodeId destination, std::span<const PortId> next);

  void prefetch_entries() const {
    constexpr std::size_t kMost = 16 * kCacheLine;
    prefetch(entries.data(), std::min(kMost, entries.size() * sizeof(Entry)));
    prefetch(ports.data(), std::min(kMost, ports.size() * sizeof(PortId)));
  }

  WEFT_FIELDS(order, entries, ports, from)

 private:
  /// A binary search without branches, since destinations come in no order.
  [[nodiscard]] const Entry& entry_at(std::uint32_t place) const {
    const Entry* found = entries.data();
    for (std::size_t left = entries.size(); left > 1; left -= left / 2) {
      const Entry* const middle = found + left / 2;
      found = middle->first <= place ? middle : found;
    }
    return *found;
  }
  [[nodiscard]] Route route_of(const Entry& entry) const {
    return {{ports.data() + entry.offset, entry.count}, entry.lane, entry.is_static};
  }
  Entry entry_for(std::uint32_t place, Route route);
};

}  // namespace weft::topologies
