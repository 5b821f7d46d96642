/// What a command and the supervisor of a standing fabric say to each other.
///
/// The supervisor opens with its version of Weft, as text. Then each request gets one answer, or a
/// `Failure` in its place. Before the answer to a `RunRequest` come any number of `Progress`.
/// A `StopRequest` alone gets no answer.
#pragma once

#include "experiment/live_state.h"
#include "experiment/plan.h"
#include "runtime/protocol.h"

namespace weft::containers {

struct NodeStatus {
  std::string name;
  bool is_host = false;
  /// By port, with the rate in force. A link that is down or lossy has one change, at time zero.
  std::vector<LinkPlan> links;
  enum class State { kStarting, kUp, kDead };
  State state = State::kStarting;
  /// The daemon's, as the supervisor sees it. Zero if it is in another container.
  std::int64_t process = 0;
  bool is_rxe = false;
  /// Its `weft-verbs` has ended, so it can take part in no run.
  bool lost_worker = false;

  WEFT_FIELDS(name, is_host, links, state, process, is_rxe, lost_worker)
};

struct FabricStatus {
  std::string name;
  /// The text of the experiment file that the fabric was made from.
  std::string experiment;
  runtime::PortKind ports{};
  double slowdown = 1;
  /// Where the supervisor serves metrics, as ADDRESS:PORT. Empty if it does not.
  std::string metrics;
  /// By id.
  std::vector<NodeStatus> nodes;
  experiment::LiveState live;
  /// "idle", "lockstep" or "paced".
  std::string activity;
  /// What each rxe host can send by the wall clock while all of them do, once that is measured.
  std::optional<Rate> rxe_speed;

  /// Every node is up.
  [[nodiscard]] bool is_ready() const {
    return std::ranges::count(nodes, NodeStatus::State::kUp, &NodeStatus::state) ==
           std::ssize(nodes);
  }

  /// How long a fabric may take to come up, given that of one without rxe hosts.
  [[nodiscard]] std::chrono::seconds start_patience(std::chrono::seconds usual) const {
    return usual + std::chrono::seconds{30} * std::ranges::count_if(nodes, &NodeStatus::is_rxe);
  }

  WEFT_FIELDS(name, experiment, ports, slowdown, metrics, nodes, live, activity, rxe_speed)
};

struct FabricCounters {
  /// By id. Empty for a node that is not up.
  std::vector<runtime::NodeCounters> nodes;

  WEFT_FIELDS(nodes)
};

struct StatusRequest {};

struct CountersRequest {
  /// Count from the last clearing, not from the fabric's start.
  bool since_cleared = false;
  /// Clear after this reading.
  bool clear = false;
  /// Leave out the time between runs and its traffic. Clearing does not apply.
  bool of_runs = false;

  WEFT_FIELDS(since_cleared, clear, of_runs)
};

/// What is absent stays as it was.
struct LinkRequest {
  std::string a;
  std::string b;
  std::optional<bool> up;
  std::optional<double> loss;
  std::optional<Rate> rate;

  WEFT_FIELDS(a, b, up, loss, rate)
};

/// All of the assignments take effect, or none.
struct SetRequest {
  std::optional<std::string> node;
  std::vector<std::string> assignments;
  /// First forget what has been set: on `node` by name, or without a node everything.
  bool reset = false;

  WEFT_FIELDS(node, assignments, reset)
};

/// The first on a connection starts the capture, which ends with the connection.
struct CaptureRequest {
  std::string node;

  WEFT_FIELDS(node)
};

struct RunRequest {
  /// Made from `experiment` and the live state that `live_changes` describes.
  experiment::FabricPlan plan;
  /// As text, for changes that come during the run.
  std::string experiment;
  std::vector<std::string> live_changes;
  /// For a run on the paced clock. One in which rxe hosts take part has a measured one by default.
  std::optional<double> slowdown;
  std::vector<NodeId> captured;

  WEFT_FIELDS(plan, experiment, live_changes, slowdown, captured)
};

/// Makes the run of this connection end soon. If it has ended meanwhile, this does nothing.
struct StopRequest {};

struct RunAnswer {
  runtime::Outcome outcome;
  /// Commands that changed the fabric during the run.
  std::vector<std::string> changes;
  /// A whole pcapng file for each of `captured`.
  std::vector<runtime::CaptureChunk> captures;

  WEFT_FIELDS(outcome, changes, captures)
};

using Request = std::variant<StatusRequest, CountersRequest, LinkRequest, SetRequest,
                             CaptureRequest, RunRequest, StopRequest>;
using Answer = std::variant<runtime::Ready, FabricStatus, FabricCounters, runtime::CaptureChunk,
                            runtime::Progress, RunAnswer, runtime::Failure>;

}  // namespace weft::containers
