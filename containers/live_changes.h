/// Turns `weft link` and `weft set` into a new live state. Each throws an `InputError` for a
/// request that cannot be met.
#pragma once

#include "containers/fabric_protocol.h"
#include "experiment/experiment.h"
#include "runtime/message.h"

namespace weft::containers {

struct LiveChange {
  experiment::LiveState state;
  /// In the words of the command.
  std::string command;
  /// The link that changed, and whether routes must follow.
  std::optional<experiment::LiveLink> link;
  bool reroutes = false;
  /// What the command said of that link. The rest stays as a run's own faults have it.
  LinkRequest request;
};

NodeId node_named(const topologies::Graph& graph, const std::string& name);

LiveChange change_of(const LinkRequest& request, const topologies::Graph& graph,
                     experiment::LiveState state);
LiveChange change_of(const SetRequest& request, const topologies::Graph& graph,
                     experiment::LiveState state);

/// The state in which an experiment's faults at time zero leave its links.
experiment::LiveState initial_state(const experiment::Experiment& experiment,
                                    const topologies::Graph& graph);

/// The plan of an experiment's fabric in a live state, with no workload and no faults.
experiment::FabricPlan plan_at_rest(experiment::Experiment experiment,
                                    const experiment::LiveState& state);

/// What a node of `plan`, which holds the change already, is to be told. Nothing if it is
/// unaffected.
std::optional<runtime::OutgoingMessage> update_for(const experiment::FabricPlan& plan, NodeId node,
                                                   const LiveChange& change);

}  // namespace weft::containers
