/// What `auto` asks of the algorithms in the switches.
#pragma once

#include "experiment/collectives/collective_planner.h"

namespace weft::experiment {

/// Whether `sharp`, `hierarchical-sharp`, `nvls` or `nvls-sharp` would run with no fallback.
bool can_run_in_network(const CollectivePlanner& collective, Algorithm algorithm);

}  // namespace weft::experiment
