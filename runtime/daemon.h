/// The life of a node's process: it opens its ports, then runs each plan that `weft` sends.
#pragma once

#include "runtime/codec.h"
#include "runtime/run.h"

namespace weft::runtime {

/// One run of one node.
struct Assignment {
  /// Keeps the whole plan alive.
  std::shared_ptr<const NodePlan> plan;
  NodeFactory factory;
  std::optional<CapturePlan> capture;
};

struct DaemonKind {
  std::string program;
  /// The first sentence of `--help`.
  std::string summary;
  std::function<Assignment(IncomingMessage)> read_assignment;
};

/// Returns the exit status.
int run_daemon(int argc, char** argv, const DaemonKind& kind);

/// Reads assignments whose plans are for `make_node`.
template <class Plan>
auto assignments_for(std::unique_ptr<Node> (*make_node)(const Plan&, NodeContext&)) {
  return [make_node](IncomingMessage message) {
    const auto plan = std::make_shared<Plan>();
    Assignment assignment{
        .plan = {plan, &plan->node},
        .factory = [make_node, plan](NodeContext& context) { return make_node(*plan, context); }};
    decode(std::move(message), *plan, assignment.capture);
    return assignment;
  };
}

}  // namespace weft::runtime
