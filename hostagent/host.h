/// A host: the tasks of its plan, on the built-in NIC.
#pragma once

#include "hostagent/host_plan.h"

namespace weft::hostagent {

/// Keeps both arguments by reference.
std::unique_ptr<LiveNode<HostUpdate>> make_host(const HostPlan& plan, NodeContext& context);

}  // namespace weft::hostagent
