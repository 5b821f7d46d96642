#include "experiment/simulated_fabric.h"

#include "hostagent/host.h"
#include "runtime/simulation.h"
#include "switchd/switch.h"

namespace weft::experiment {

runtime::Outcome simulate(const FabricPlan& plan, const runtime::RunOptions& options) {
  std::vector<runtime::SimulatedNode> nodes;
  nodes.reserve(plan.names.size());
  for (const hostagent::HostPlan& host : plan.hosts) {
    nodes.push_back({&host.node, [&](NodeContext& context) { return make_host(host, context); }});
  }
  for (const switchd::SwitchPlan& node : plan.switches) {
    nodes.push_back({&node.node, [&](NodeContext& context) { return make_switch(node, context); }});
  }
  return runtime::simulate(nodes, options);
}

}  // namespace weft::experiment
