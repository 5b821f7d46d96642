/// Runs a plan in the simulated runtime: in this process, or shared out over ranks.
#pragma once

#include "experiment/plan.h"
#include "runtime/ranks.h"
#include "runtime/run.h"

namespace weft::experiment {

/// What a simulation may use. No result depends on it.
struct Workforce {
  /// Of each rank.
  std::uint32_t threads = 1;
  /// If not null, this is rank 0, and the others are in `serve_simulations`.
  runtime::Ranks* ranks = nullptr;
};

runtime::Outcome simulate(const FabricPlan& plan, const runtime::RunOptions& options = {},
                          Workforce workforce = {});

/// On every rank but 0: takes the plans of its own part of each simulation and runs that, until
/// it is dismissed.
void serve_simulations(runtime::Ranks& ranks);

}  // namespace weft::experiment
