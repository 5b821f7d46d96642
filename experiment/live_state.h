/// What `weft link` and `weft set` have changed on a standing fabric.
#pragma once

#include "switchd/switch_plan.h"

namespace weft::experiment {

/// Holds for every link between two nodes, of which `a` has the lower id.
struct LiveLink {
  NodeId a{};
  NodeId b{};
  bool up = true;
  double loss = 0;
  /// Nothing for the topology's own.
  std::optional<Rate> rate;

  WEFT_FIELDS(a, b, up, loss, rate)
};

struct LiveSetting {
  /// Nothing for every switch.
  std::optional<NodeId> node;
  /// Such as `switch.ecn.kmin=100KB`.
  std::string assignment;

  WEFT_FIELDS(node, assignment)
};

struct LiveState {
  /// Only those that differ from the topology.
  std::vector<LiveLink> links;
  /// A later one wins.
  std::vector<LiveSetting> settings;

  /// A line for each change, in the words of the command that makes it: "link h0 leaf0 down".
  [[nodiscard]] std::vector<std::string> describe(std::span<const std::string> names) const;

  /// Links take their condition from time zero.
  void apply_to(topologies::Graph& graph) const;
  /// Throws an `InputError` for a setting that is unknown, bad, or cannot change live.
  void apply_to(std::span<switchd::SwitchPlan> switches) const;

  WEFT_FIELDS(links, settings)
};

}  // namespace weft::experiment
