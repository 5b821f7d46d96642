/// When a collective's ranks started and finished, and how long they waited for the last to start.
#pragma once

#include <map>

#include "experiment/plan.h"

namespace weft::experiment {

struct RankTimes {
  Rank rank{};
  std::string host;
  /// After its launch time. Nothing if it was held and never released, or the run was stopped
  /// before.
  std::optional<Time> start;
  std::optional<Time> finish;
};

struct Waiting {
  /// A rank waits from its own start until the last rank's, or until it finishes if that is sooner.
  /// Nothing unless all started.
  std::optional<Time> longest;
  std::optional<Time> mean;
  /// The host of the lowest rank that started last, unless all started together.
  std::optional<std::string> last;
  /// How many started at that time.
  std::int64_t last_count = 0;
  /// In order of rank. Of a large job the earliest and the latest to start, and of a run's later
  /// collectives none.
  std::vector<RankTimes> ranks;
};

/// `first` and `last` are the reports, by node, of the attempts that the ranks entered and left.
/// It is the result's collective number `index`. A start after `stop` has not happened.
Waiting waiting_of(const FabricPlan& fabric, JobId id, const CollectiveJob& job,
                   const std::map<NodeId, const JobReport*>& first,
                   const std::map<NodeId, const JobReport*>& last, std::size_t index, Time stop);

}  // namespace weft::experiment
