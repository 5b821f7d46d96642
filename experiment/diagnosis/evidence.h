/// What a run recorded, laid out for questions: who crossed a port, and what it did meanwhile.
#pragma once

#include <map>
#include <set>

#include "experiment/flow_path.h"
#include "experiment/result.h"

namespace weft::experiment {

struct Span {
  Time from;
  Time to;

  [[nodiscard]] Time length() const { return to - from; }
  [[nodiscard]] Span within(Span other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  [[nodiscard]] Time overlap(Span other) const { return std::max(Time{}, within(other).length()); }
};

/// A queue pair of a host that may have sent data.
struct Stream {
  JobId job{};
  NodeId from{};
  NodeId to{};
  Priority priority{};
  /// From its job's start to its end, or else that of the run.
  Span span;
  FlowPath path;
  /// It may then have carried only ACKs.
  bool of_collective = false;
  /// Null for a collective's or a transfer's.
  const FlowResult* flow = nullptr;
  /// The only one of its flow.
  bool whole = false;
};

/// A link that is busy for this share of the time limits its flows by itself.
inline constexpr double kSaturated = 0.85;
/// A flow that took less than this times its ideal has not suffered.
inline constexpr double kLeastSlowdown = 1.25;

inline Egress egress_of(const PortResult& port) { return {port.node_id, port.lane.port}; }

inline double share_of(auto part, auto whole) {
  return whole.count() > 0 ? static_cast<double>(part.count()) / static_cast<double>(whole.count())
                           : 0;
}

/// Keeps its arguments by reference.
class Evidence {
 public:
  Evidence(const Plan& planned, const runtime::Outcome& ended, const Result& collected)
      : plan(planned), fabric(planned.fabric), outcome(ended), result(collected) {}

  const Plan& plan;
  const FabricPlan& fabric;
  const runtime::Outcome& outcome;
  const Result& result;

  [[nodiscard]] Span whole_run() const { return {Time{}, result.simulated}; }
  [[nodiscard]] bool is_host(NodeId node) const { return number(node) < fabric.hosts.size(); }
  template <class Algorithm>
  [[nodiscard]] bool nics_use() const {
    return holds_alternative<Algorithm>(fabric.hosts.front().nic.cc);
  }
  [[nodiscard]] bool goes_back() const {
    return fabric.hosts.front().nic.recovery == roce::Recovery::kGoBackN;
  }
  /// Those that carried traffic.
  [[nodiscard]] std::span<const PortResult> ports_of(NodeId node) const;
  [[nodiscard]] std::span<const PortResult> lanes_of(Egress egress) const;
  /// Null if it carried nothing.
  [[nodiscard]] const PortResult* lane(Egress egress, Priority priority) const;

  /// Less is the fabric at its ordinary work.
  [[nodiscard]] bool is_long(Time time) const {
    return time > Time{} && time >= std::min(microseconds(100), result.simulated / 10);
  }
  /// Whether the time series are fine enough to tell what happened in `span`.
  [[nodiscard]] bool resolves(Span span) const {
    return plan.recording.points > 0 && span.length() >= result.step * 2;
  }
  /// Calls `visit(index, share)` for each of the first `steps` that has a share in `span`.
  void for_each_step(std::size_t steps, Span span, auto&& visit) const {
    for (auto index = static_cast<std::size_t>(span.from / result.step); index < steps; ++index) {
      const Time from = result.step * static_cast<std::int64_t>(index);
      if (from >= span.to) return;
      const Span step{from, std::min(from + result.step, result.simulated)};
      visit(index, share_of(step.overlap(span), step.length()));
    }
  }
  /// As faults left it.
  [[nodiscard]] Rate rate_at(Egress egress, Time at) const;
  /// Whether a fault took the link down or lowered its rate at some time in `span`.
  [[nodiscard]] bool is_impaired(Egress egress, Span span) const;
  /// Shares of `span`. The load is that of all priorities, at the rate that faults left the link.
  [[nodiscard]] double paused(const PortResult& port, Span span) const;
  [[nodiscard]] double load(Egress egress, Span span) const;
  [[nodiscard]] Bytes queue_peak(const PortResult& port, Span span) const;

  /// These work out every path on their first use.
  const std::vector<Stream>& streams();
  /// Streams without a fixed path are left out, but for their last hop.
  std::span<const Stream* const> crossing(const PortResult& port);
  /// Whether frames that left by `first` may have left the next node by `second`.
  bool may_feed(Egress first, Egress second);

 private:
  void add_streams(NodeId host, const hostagent::Assignment& task, Span span,
                   const FlowResult* flow);
  void find_streams();
  void index_hops();

  bool found_ = false;
  bool all_fixed_ = true;
  std::vector<Stream> streams_;
  std::map<std::pair<Egress, Priority>, std::vector<const Stream*>> crossing_;
  std::set<std::pair<Egress, Egress>> turns_;
};

}  // namespace weft::experiment
