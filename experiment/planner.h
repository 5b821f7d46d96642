/// Works an experiment out into a plan. Workload items add their connections and tasks through it.
#pragma once

#include "experiment/experiment.h"
#include "experiment/footprint.h"
#include "experiment/live_state.h"
#include "experiment/paths/source_ports.h"
#include "experiment/route_finder.h"
#include "experiment/stragglers.h"
#include "sharp/tree_manager.h"
#include "topologies/pair_search.h"

namespace weft::experiment {

inline constexpr std::size_t kMostJobs = 1'000'000;

/// Throws a `SettingError` for what cannot run, and an `EmulatorError` if memory would not last.
/// On a standing fabric the live state has the last word, and every switch can be reached.
/// `share` of the nodes are to run on this machine.
Plan make_plan(const Experiment& experiment, const LiveState* standing = nullptr, double share = 1);

/// By endpoint, its end of a flow to each endpoint that it can reach, itself included.
std::vector<std::vector<roce::ConnectionPlan>> plan_paths(const Experiment& experiment);

class Planner {
 public:
  Planner(const Experiment& experiment, const LiveState* standing, double share = 1);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const topologies::Graph& graph() const { return graph_; }
  [[nodiscard]] sharp::TreeManager& trees() { return trees_; }
  [[nodiscard]] sharp::TreeManager& scale_up_trees() { return scale_up_trees_; }
  [[nodiscard]] Time timeout() const { return timeout_; }
  /// From a failure in a tree until its job starts again.
  [[nodiscard]] Time rebuild_delay() const {
    return reconvergence_ + experiment_.sharp.rebuild_time;
  }

  /// Between outages that are nearer than this, a connection may never get to resend.
  [[nodiscard]] Time damping() const { return timeout_ + rebuild_delay(); }

  [[nodiscard]] HostPool& hosts() { return hosts_; }
  [[nodiscard]] Stragglers& stragglers() { return stragglers_; }
  /// The jobs of one communicator take the same paths.
  void set_communicator(JobId job, JobId communicator) { communicators_[job] = communicator; }

  /// The id that the next `add_job` gives.
  [[nodiscard]] JobId next_job() const { return static_cast<JobId>(plan_.jobs.size()); }
  void add_job(Job job);
  Job& job(JobId id) { return plan_.jobs[number(id)]; }

  /// Of the longest path between two hosts, or somewhat more.
  [[nodiscard]] Time round_trip() const { return round_trip_; }
  /// About what the links between two hosts hold: half of the longest path.
  [[nodiscard]] Bytes in_flight() const { return bytes_in(round_trip_ / 4, slowest_); }

  /// A collective knows the fabric, so it sends no faster than its path, and it may delay ACKs.
  enum class Use { kFlow, kCollective };
  /// The next queue pair of `node`, to be joined to one of `peer`. A node's tasks and trees must be
  /// added in the order in which their queue pairs were opened.
  roce::ConnectionPlan open(NodeId node, NodeId peer, const Schedule& schedule, Use use);
  static void join(roce::ConnectionPlan& a, roce::ConnectionPlan& b);
  /// Opens both ends and joins them.
  std::array<roce::ConnectionPlan, 2> connect(NodeId a, NodeId b, const Schedule& schedule,
                                              Use use);

  /// Refuses at once what would be refused after so many more connections had been made.
  void check_room_for(std::size_t connections) const { footprint_.check_room_for(connections); }
  /// `memory` is what the task's buffers take with real payloads.
  void add_task(NodeId host, hostagent::TaskPlan task, Bytes memory);
  /// A task that has been added, so that another can be made to start it or to hear of its end.
  hostagent::TaskPlan& task(NodeId host, JobId job);
  void add_tree_node(NodeId node, sharp::TreeNodePlan tree);
  std::vector<sharp::TreeNodePlan>& tree_nodes(NodeId node);

  /// `step` runs once the whole workload has been planned, and so gets only what that has left.
  void plan_last(std::function<void()> step) { last_steps_.push_back(std::move(step)); }

  Plan finish() &&;

 private:
  void choose_transport_limits();
  Rate path_rate(NodeId node, NodeId peer);
  Rate flow_rate(NodeId node, NodeId peer);
  std::uint16_t source_port(NodeId node, NodeId peer, std::uint64_t draw);

  const Experiment& experiment_;
  topologies::Graph graph_;
  Footprint footprint_;
  std::vector<Time> route_changes_;
  sharp::TreeManager trees_;
  sharp::TreeManager scale_up_trees_;
  Plan plan_;
  HostPool hosts_{graph_, plan_.seed};
  Stragglers stragglers_{experiment_.collectives.stragglers, graph_, plan_.seed};
  Communicators communicators_;
  std::vector<std::function<void()>> last_steps_;
  /// By node.
  std::vector<std::uint32_t> queue_pairs_;
  /// By host and peer.
  std::unordered_map<std::uint64_t, std::uint16_t> last_ports_;
  bool standing_;
  /// These three leave storage out.
  Rate slowest_ = kUnlimited;
  Rate fastest_;
  Time round_trip_;
  /// What storage adds to a round trip.
  Time to_storage_;
  topologies::PairSearch paths_{graph_, experiment_.nic.mtu};
  /// Only where packets have an annex.
  std::optional<RouteFinder> routes_;
  Time timeout_;
  /// Of the slowest switch.
  Time reconvergence_;
};

}  // namespace weft::experiment
