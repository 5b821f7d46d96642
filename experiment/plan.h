/// An experiment worked out into a plan for each node, and the jobs whose results are due.
#pragma once

#include "experiment/collectives/algorithm.h"
#include "experiment/collectives/recipe.h"
#include "experiment/training/job.h"
#include "hostagent/host_plan.h"
#include "runtime/run.h"
#include "switchd/switch_plan.h"

namespace weft::experiment {

/// Node ids run through the hosts, which here are all endpoints, and then the switches, which are
/// all other nodes.
struct FabricPlan {
  std::vector<std::string> names;
  std::vector<hostagent::HostPlan> hosts;
  std::vector<switchd::SwitchPlan> switches;
  runtime::PortKind ports = runtime::PortKind::kAfPacket;

  [[nodiscard]] const std::string& name(NodeId id) const { return names[number(id)]; }
  [[nodiscard]] const NodePlan& node(NodeId id) const {
    return number(id) < hosts.size() ? hosts[number(id)].node
                                     : switches[number(id) - hosts.size()].node;
  }
  /// The host has a share in the job.
  [[nodiscard]] const hostagent::Assignment& task(NodeId host, JobId job) const {
    return std::ranges::lower_bound(hosts[number(host)].tasks, job, {},
                                    [](const auto& task) { return task.assignment.job; })
        ->assignment;
  }
  [[nodiscard]] std::vector<NodeId> rxe_hosts() const {
    std::vector<NodeId> found;
    for (const hostagent::HostPlan& host : hosts) {
      if (host.kind == hostagent::HostKind::kRxe) found.push_back(host.node.id);
    }
    return found;
  }

  WEFT_FIELDS(names, hosts, switches, ports)
};

/// These two go in order of id.
void for_each_plan(const FabricPlan& plan, auto&& visit) {
  for (const auto& host : plan.hosts) visit(host);
  for (const auto& each : plan.switches) visit(each);
}
inline std::vector<const NodePlan*> nodes_of(const FabricPlan& plan) {
  std::vector<const NodePlan*> nodes;
  for_each_plan(plan, [&](const auto& each) { nodes.push_back(&each.node); });
  return nodes;
}

struct FlowJob {
  NodeId from{};
  NodeId to{};
  Bytes size;
  /// Unless a trigger starts it.
  Time start;
  /// What the receiver's memory must hold in the end.
  Bytes block;
  /// In place of a size.
  std::optional<Time> duration;
};

struct TransferJob {
  NodeId from{};
  NodeId to{};
  Time start;
  hostagent::TransferShape shape;
};

using sharp::Operation;

/// A further attempt at a collective, which runs only if a tree breaks before the last has ended.
struct Retry {
  JobId job{};
  Time from;
  std::string cause;
  Algorithm algorithm{};
  std::optional<std::string> fallback;
  std::optional<std::string> choice;
  Recipes recipes;
};

struct CollectiveJob {
  Operation operation = Operation::kAllReduce;
  Algorithm requested{};
  Algorithm algorithm{};
  std::optional<std::string> fallback;
  sharp::Reduction reduction;
  Bytes size;
  Time start;
  /// By rank.
  std::vector<NodeId> ranks;
  Rank root{};
  /// How many times its size the ranks receive in all.
  std::int64_t tensors_delivered = 0;
  /// Of every operation but the all-to-all. An algorithm gives them for those that reduce.
  Recipes recipes;
  /// Of an all-to-all.
  std::vector<Bytes> block_ends;
  /// Why `auto` chose the algorithm.
  std::optional<std::string> choice;
  std::vector<Retry> retries;

  [[nodiscard]] sharp::Shape shape() const { return {operation, size, std::ssize(ranks), root}; }
};

/// Work that has no row of its own in a result, such as the messages by which flows start others.
struct TriggerJob {};

using Job = std::variant<FlowJob, CollectiveJob, TransferJob, TriggerJob, TrainingJob>;

struct Plan {
  std::uint64_t seed = 0;
  std::uint64_t data_seed = 0;
  PayloadMode payload = PayloadMode::kReal;
  hostagent::DataKind data = hostagent::DataKind::kUniform;
  FabricPlan fabric;
  /// By id.
  std::vector<Job> jobs;
  RecordingPlan recording;
  /// About what this machine needs for the run.
  Bytes memory;
};

}  // namespace weft::experiment
