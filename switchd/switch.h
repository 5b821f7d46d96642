/// The switch: an IP router with a shared buffer, PFC, ECN and an aggregation engine.
#pragma once

#include <memory>

#include "switchd/switch_plan.h"

namespace weft::switchd {

/// Keeps both arguments by reference.
std::unique_ptr<LiveNode<SwitchUpdate>> make_switch(const SwitchPlan& plan, NodeContext& context);

}  // namespace weft::switchd
