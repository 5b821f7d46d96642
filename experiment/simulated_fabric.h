/// Runs a plan in the simulated runtime.
#pragma once

#include "experiment/plan.h"
#include "runtime/run.h"

namespace weft::experiment {

runtime::Outcome simulate(const FabricPlan& plan, const runtime::RunOptions& options = {});

}  // namespace weft::experiment
