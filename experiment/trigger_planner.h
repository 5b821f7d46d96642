/// Spreads a file's triggers over the hosts, which share no state.
///
/// A trigger counts its activations at its home: the sender of the first flow that it starts. An
/// activation elsewhere goes there as a message, and so does the start of a flow on another host.
#pragma once

#include <map>

#include "experiment/flow_list.h"
#include "experiment/flows.h"
#include "hostagent/triggers.h"

namespace weft::experiment {

class TriggerPlanner {
 public:
  /// The list's flows must be the planner's next jobs. Keeps all of its arguments by reference.
  TriggerPlanner(Planner& planner, const FlowList& list);

  /// How the flow in this place is tied to others. Call it once for each.
  Chaining chain(std::size_t flow);
  /// After the flows: adds a job for the triggers, if there are any.
  void finish();

 private:
  struct GatePlace {
    NodeId host{};
    std::uint32_t gate = 0;
  };
  struct Hub {
    hostagent::TriggerHub role;
    /// By peer, the place of the connection to it.
    std::map<NodeId, std::uint32_t> places;
  };

  GatePlace add_gate(NodeId host, hostagent::Gate gate = {});
  void add_action(GatePlace place, hostagent::Gate::Action action);
  std::uint32_t connection(NodeId host, NodeId peer);
  /// Makes one gate activate another by a message.
  void relay(GatePlace from, GatePlace to);
  std::optional<hostagent::Activation> activation(NodeId host,
                                                  std::optional<std::uint32_t> trigger);

  Planner& planner_;
  const FlowList& list_;
  JobId job_;
  std::map<NodeId, Hub> hubs_;
  /// By trigger. Nothing for one that starts no flow.
  std::vector<std::optional<GatePlace>> homes_;
  /// In the order in which their connections are to be opened.
  std::vector<std::pair<NodeId, NodeId>> pairs_;
};

}  // namespace weft::experiment
