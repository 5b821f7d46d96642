/// Says in plain words what went wrong in a run, or would mislead its reader.
#pragma once

#include "experiment/diagnosis/findings.h"
#include "experiment/transfer.h"

namespace weft::experiment {

/// Every node's share of one job.
using JobShares = std::map<NodeId, const JobReport*>;

class Diagnosis {
 public:
  /// Keeps `fabric` by reference.
  explicit Diagnosis(const FabricPlan& fabric) : fabric_(fabric) {}

  void examine(const FlowResult& flow, bool data_is_right, const JobShares& shares);
  void examine(const FlowResult& transfer, const TransferVerdict& verdict, const JobShares& shares);
  void examine(const CollectiveResult& collective, const JobShares& shares);
  /// Adds what the fabric as a whole shows, and puts that first: it is nearer to the cause.
  std::vector<Finding> conclude(const Plan& plan, const runtime::Outcome& outcome,
                                const Result& result);
  /// For a run that was stopped: what befell the jobs until then.
  std::vector<Finding> conclude_partial(const Result& result);

 private:
  void add(const std::string& kind, std::string message) {
    findings_.add(kind, std::move(message));
  }
  /// `time` is nothing for a job that did not finish.
  void examine_shares(const std::string& job, std::optional<Time> time, const JobShares& shares);
  void examine_engines(const std::string& job, const JobShares& shares);
  void examine_timeouts(const Result& result);
  [[nodiscard]] std::string waits(const JobShares& shares) const;
  [[nodiscard]] std::string outages() const;

  const FabricPlan& fabric_;
  Findings findings_;
  /// Over the jobs that finished, the largest sum of one's timeouts as a share of its time.
  double timeout_share_ = 0;
};

}  // namespace weft::experiment
