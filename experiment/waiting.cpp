#include "experiment/waiting.h"

namespace weft::experiment {
namespace {

constexpr std::size_t kMostRankTimes = 64;
constexpr std::size_t kMostCollectivesWithRankTimes = 256;

Time start_or_never(const RankTimes& rank) { return rank.start.value_or(kNever); }

/// All of the `ranks` started, and they are in that order.
void add_waits(Waiting& waiting, std::span<const RankTimes> ranks) {
  const Time last = start_or_never(ranks.back());
  Time longest;
  Int128 sum = 0;
  for (const RankTimes& rank : ranks) {
    const Time wait = std::min(last, rank.finish.value_or(kNever)) - start_or_never(rank);
    longest = std::max(longest, wait);
    sum += wait.count();
  }
  waiting.longest = longest;
  waiting.mean = Time{static_cast<std::int64_t>(sum / std::ssize(ranks))};
  const auto latest = std::ranges::lower_bound(ranks, last, {}, start_or_never);
  waiting.last_count = ranks.end() - latest;
  if (latest != ranks.begin()) waiting.last = latest->host;
}

}  // namespace

Waiting waiting_of(const FabricPlan& fabric, JobId id, const CollectiveJob& job,
                   const std::map<NodeId, const JobReport*>& first,
                   const std::map<NodeId, const JobReport*>& last, std::size_t index, Time stop) {
  std::vector<RankTimes> ranks;
  for (const NodeId host : job.ranks) {
    const hostagent::Assignment& task = fabric.task(host, id);
    const JobReport& share = *first.at(host);
    RankTimes times{
        static_cast<Rank>(ranks.size()), fabric.name(host), {}, last.at(host)->finished};
    if (!task.is_held) times.start = task.start;
    if (share.started) times.start = *share.started + task.launch;
    if (times.start > stop && !times.finish) times.start.reset();
    ranks.push_back(std::move(times));
  }
  std::ranges::stable_sort(ranks, {}, start_or_never);
  Waiting waiting;
  if (ranks.back().start) add_waits(waiting, ranks);
  if (index >= kMostCollectivesWithRankTimes) return waiting;

  for (std::size_t place = 0; place < ranks.size(); ++place) {
    if (place < kMostRankTimes / 2 || ranks.size() - place <= kMostRankTimes / 2)
      waiting.ranks.push_back(std::move(ranks[place]));
  }
  std::ranges::sort(waiting.ranks, {}, &RankTimes::rank);
  return waiting;
}

}  // namespace weft::experiment
