/// Cuts virtual time into windows in which no node can affect another, and judges the end of a run.
///
/// Most fabrics have two sides, with every link between them: in a Clos, the even tiers and the
/// odd. The sides then take turns, and each runs from one crossing behind the other to one crossing
/// ahead of it. That halves the turns of a node.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "core/node.h"

namespace weft::runtime {

/// What one node, or several, have pending between two windows.
struct Outlook {
  /// The earliest event, frames in flight included.
  Time next = kNever;
  /// The latest timer or arrival so far that is not housekeeping.
  Time horizon;
  /// The latest arrival among those.
  Time last_arrival;

  void merge(const Outlook& other) {
    next.lower_to(other.next);
    horizon.raise_to(other.horizon);
    last_arrival.raise_to(other.last_arrival);
  }
};

enum class Side : std::uint8_t { kFirst, kSecond };

/// By node. If the links do not allow two sides, all are on the first.
std::vector<Side> sides_of(std::span<const NodePlan* const> nodes);

struct SideOutlooks {
  Outlook first;
  Outlook second;

  Outlook& operator[](Side side) { return side == Side::kFirst ? first : second; }
  void merge(const SideOutlooks& other) {
    first.merge(other.first);
    second.merge(other.second);
  }
  [[nodiscard]] Outlook both() const {
    Outlook all = first;
    all.merge(second);
    return all;
  }
};

/// The nodes of one side run their events before `end`.
struct Window {
  Time end;
  Side side = Side::kFirst;

  bool operator==(const Window&) const = default;
};

struct WindowRule {
  /// The nodes stand in order of id.
  static WindowRule of(std::span<const NodePlan* const> nodes);

  /// Nothing if the run has ended: no event is left, or housekeeping alone has gone on for longer
  /// than any pause can hold work back.
  [[nodiscard]] std::optional<Window> next_window(const SideOutlooks& fabric) const;

  /// The time at which the nodes of a run that has ended are asked for their reports.
  static Time stop_time(const Outlook& fabric);

  /// Nothing that is sent arrives sooner than this.
  Time lookahead = kNever;
  Time grace;
  bool has_two_sides = false;

  WEFT_FIELDS(lookahead, grace, has_two_sides)
};

}  // namespace weft::runtime
