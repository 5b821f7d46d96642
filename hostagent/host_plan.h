/// All that a host is built from.
#pragma once

#include "core/node.h"
#include "hostagent/flow.h"
#include "hostagent/in_network.h"
#include "hostagent/ring.h"

namespace weft::hostagent {

/// The table of the things that a host can do.
using Role = std::variant<FlowEnd, RingRank, InNetworkRank>;

struct TaskPlan {
  Assignment assignment;
  Role role;

  WEFT_FIELDS(assignment, role)
};

struct HostPlan {
  /// With one link.
  NodePlan node;
  roce::NicSettings nic;
  Rate reduce_rate = kUnlimited;
  PayloadMode payload = PayloadMode::kReal;
  std::uint64_t data_seed = 0;
  /// In the order of their queue pair numbers.
  std::vector<TaskPlan> tasks;

  WEFT_FIELDS(node, nic, reduce_rate, payload, data_seed, tasks)
};

/// A change to a host that is running.
struct HostUpdate {
  std::vector<LinkUpdate> links;

  WEFT_FIELDS(links)
};

}  // namespace weft::hostagent
