/// Gives each switch its checked settings and its routes.
#pragma once

#include "experiment/experiment.h"

namespace weft::experiment {

/// Without routes or trees. Throws an `InputError`.
std::vector<switchd::SwitchPlan> plan_switches(const Experiment& experiment,
                                               const topologies::Graph& graph);

/// Call once the trees are placed, since engines are destinations. `changes` start with zero.
void plan_routes(const topologies::Graph& graph, std::span<const Time> changes,
                 std::span<switchd::SwitchPlan> switches);

}  // namespace weft::experiment
