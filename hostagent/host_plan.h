/// All that a host is built from.
#pragma once

#include "core/node.h"
#include "hostagent/collectives/all_to_all.h"
#include "hostagent/collectives/dataflow.h"
#include "hostagent/collectives/fixed_point.h"
#include "hostagent/collectives/hierarchical.h"
#include "hostagent/collectives/in_network.h"
#include "hostagent/collectives/nvls.h"
#include "hostagent/collectives/recovery.h"
#include "hostagent/collectives/ring.h"
#include "hostagent/collectives/ring_pass.h"
#include "hostagent/flow.h"
#include "hostagent/receive_buffer.h"
#include "hostagent/training_graph.h"
#include "hostagent/transfer.h"
#include "hostagent/triggers.h"
#include "switchd/switch_plan.h"

namespace weft::hostagent {

/// The table of the things that a host can do.
using Role = std::variant<FlowEnd, RingRank, RingPassRank, DataflowRank, InNetworkRank, TransferEnd,
                          HierarchicalRank, AllToAllRank, TriggerHub, GraphRank, NvlsRank,
                          RecoveryRank, FixedPointRank>;

struct TaskPlan {
  Assignment assignment;
  Role role;

  WEFT_FIELDS(assignment, role)
};

/// Where a verbs device has put a region that the plan knows by another key and address.
struct RegionBinding {
  NodeId host{};
  roce::MemoryKey planned_key{};
  std::uint64_t planned_address = 0;
  roce::MemoryKey key{};
  std::uint64_t address = 0;

  WEFT_FIELDS(host, planned_key, planned_address, key, address)
};

struct HostPlan {
  NodePlan node;
  roce::NicSettings nic;
  Rate reduce_rate = kUnlimited;
  PayloadMode payload = PayloadMode::kReal;
  std::uint64_t data_seed = 0;
  DataKind data = DataKind::kUniform;
  /// In the order of their queue pair numbers.
  std::vector<TaskPlan> tasks;
  HostKind kind = HostKind::kBuiltin;
  /// The regions of those peers that run on a verbs device.
  std::vector<RegionBinding> peer_regions;
  /// What the tasks' buffers take with real payloads.
  Bytes memory;
  /// Unless the host has just one link, with PFC. Never on an rxe host.
  std::optional<switchd::SwitchPlan> router;
  NicFaults nic_faults;

  WEFT_FIELDS(node, nic, reduce_rate, payload, data_seed, data, tasks, kind, peer_regions, memory,
              router, nic_faults)
};

/// In the order of their planned queue pair numbers.
void for_each_connection(auto& host, auto&& visit) {
  for (auto& task : host.tasks) {
    for (auto& connection : task.assignment.connections) visit(connection);
  }
}

/// A report for each task, to which `add(qpn, report)` has added each of its connections.
std::vector<JobReport> report_connections(const HostPlan& plan, auto&& add) {
  std::vector<JobReport> reports;
  for (const TaskPlan& task : plan.tasks) {
    JobReport& report = reports.emplace_back(JobReport{.job = task.assignment.job});
    for (const auto& connection : task.assignment.connections) add(connection.qpn, report);
  }
  return reports;
}

/// Adds what has been delivered of each traced flow and transfer. `delivered_on` gives that of a
/// queue pair.
void read_flows(const HostPlan& plan, Readings& readings, auto&& delivered_on) {
  for (const auto& [assignment, role] : plan.tasks) {
    if (assignment.job >= kTracedJobs) return;
    if (!holds_alternative<FlowEnd>(role) && !holds_alternative<TransferEnd>(role)) continue;
    Bytes delivered;
    for (const auto& connection : assignment.connections) delivered += delivered_on(connection.qpn);
    readings.jobs.push_back({assignment.job, delivered});
  }
}

/// A change to a host that is running.
struct HostUpdate {
  std::vector<LinkUpdate> links;
  std::optional<topologies::RouteTable> routes;

  WEFT_FIELDS(links, routes)
};

}  // namespace weft::hostagent
