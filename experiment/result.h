/// What a run found, in the terms of `result.json`.
#pragma once

#include "experiment/collectives/accuracy.h"
#include "experiment/plan.h"
#include "experiment/training/training_result.h"
#include "experiment/waiting.h"
#include "runtime/run.h"

namespace weft::experiment {

struct FlowResult {
  std::string from;
  std::string to;
  Bytes size;
  Time start;
  /// From the post to the sender's completion; on UC and UD, to the receiver's.
  std::optional<Time> completion_time;
  std::int64_t retransmitted_packets = 0;
  roce::Verb verb = roce::Verb::kWrite;
  roce::Service service = roce::Service::kRc;
  JobId job{};
  NodeId from_id{};
  NodeId to_id{};
  /// What a flow of a size takes with the links of its path to itself. Worked out, not measured.
  std::optional<Time> ideal_time;
  /// The payload that arrived in each of the result's steps. Only the first flows have one.
  std::vector<Bytes> series;
  /// False if its trigger never fired. It then has no `start`.
  bool started = true;

  [[nodiscard]] std::optional<double> slowdown() const;
  [[nodiscard]] std::optional<double> goodput_gbps() const;
};

struct EngineResult {
  std::string node;
  SlotUse use;
};

struct CollectiveResult {
  Operation operation{};
  Algorithm requested{};
  Algorithm algorithm{};
  std::optional<std::string> fallback;
  sharp::Reduction reduction;
  std::int64_t ranks = 0;
  Bytes size;
  Time start;
  /// From the start until the last rank holds the result.
  std::optional<Time> time;
  /// All that the ranks sent, at the size that it has on Ethernet.
  Bytes wire_bytes;
  std::int64_t retransmitted_packets = 0;
  /// These need real payloads and a finish. The checksum is the CRC-64/XZ of the result: rank 0's,
  /// the root's of a reduce, or all blocks of a reduce-scatter.
  std::optional<std::int64_t> wrong;
  std::optional<std::uint64_t> checksum;
  /// Why `auto` chose the algorithm.
  std::optional<std::string> choice;
  /// Of a sum, average or product of floats.
  std::optional<Accuracy> accuracy;
  Waiting waiting;
  /// In a training job, `start` is when the first rank entered it. False if none did.
  bool started = true;
  /// The ranks and the switches' engines together.
  Bytes fabric_wire_bytes;
  std::vector<EngineResult> switches;
  /// What broke its tree, for each time that it started again.
  std::vector<std::string> restarts;

  /// As nccl-tests prints it.
  [[nodiscard]] std::string_view op() const {
    return reduces(operation) ? name_of(reduction.op) : "none";
  }
  /// In GB/s, as nccl-tests defines them.
  [[nodiscard]] std::optional<double> algbw() const;
  [[nodiscard]] std::optional<double> busbw() const;
};

struct Totals {
  std::int64_t data_packets = 0;
  std::int64_t packet_hops = 0;
  std::int64_t buffer_drops = 0;
  std::int64_t link_drops = 0;
  std::int64_t discards = 0;
  std::int64_t pause_frames = 0;
  std::int64_t resume_frames = 0;
  std::int64_t ecn_marks = 0;
  std::int64_t cnps = 0;
  std::int64_t retransmitted_packets = 0;
  std::int64_t timeouts = 0;
  Bytes max_queue;
  Rejections rejections;
  std::int64_t corrupted = 0;
  std::int64_t watchdog_trips = 0;

  [[nodiscard]] std::int64_t drops() const { return buffer_drops + link_drops + discards; }
};

/// One priority of the link from `node` to `peer`. Its link drops are frames that `node` sent.
struct PortResult {
  std::string node;
  std::string peer;
  /// Over the whole run, but for the percentiles.
  LaneReport lane;
  /// After the warm-up.
  LaneReport settled;
  NodeId node_id{};
  NodeId peer_id{};
  /// The link's own, without faults.
  Rate rate;
  /// In the result's steps. It ends early if nothing more happened.
  std::vector<Sample> series;
};

struct Finding {
  std::string kind;
  std::string message;
};

struct Result {
  Time simulated;
  Time warm_up;
  /// Of every series. They start at zero, and `simulated` cuts their last step short.
  Time step;
  std::vector<FlowResult> flows;
  std::vector<CollectiveResult> collectives;
  Totals totals;
  std::vector<PortResult> ports;
  std::vector<Finding> findings;
  /// A clause, if no pause frame was sent.
  std::optional<std::string> why_no_pauses;
  /// Every job finished, with the right data.
  bool succeeded = true;
  /// Of a paced run.
  std::optional<runtime::Lateness> lateness;
  std::optional<double> slowdown;
  std::optional<runtime::RxeHosts> rxe;
  std::vector<TrainingResult> training;
  /// The run was stopped. What finished is exact; there are no ports and no series.
  bool is_partial = false;
};

/// Checks every job's data on the way.
Result collect(const Plan& plan, const runtime::Outcome& outcome);

}  // namespace weft::experiment
