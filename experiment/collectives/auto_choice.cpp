/// `auto`: the algorithm with the least estimated time, among those that can run the collective.
#include <fmt/core.h>

#include "experiment/collectives/cost_model.h"
#include "experiment/collectives/in_network.h"
#include "experiment/collectives/rank_order.h"
#include "experiment/collectives/servers.h"
#include "experiment/collectives/tree_planner.h"

namespace weft::experiment {
namespace {

/// A parameter server's connections grow with the square of its ranks. These are an NVL72's.
constexpr std::size_t kMostRanksAsServers = 72;

/// Among equals the first is chosen. `sharp-fixed` is none, since it gives other numbers.
std::vector<Algorithm> candidates_for(const CollectivePlanner& collective) {
  using enum Algorithm;
  const CollectiveJob& job = collective.job();
  std::vector candidates{kRing, kHalvingDoubling};
  if (!has_blocks(job.operation)) candidates.push_back(kTree);
  if (job.operation == Operation::kAllReduce && !why_no_hierarchy(servers_of(collective))) {
    candidates.push_back(kHierarchical);
  }
  if (job.ranks.size() <= kMostRanksAsServers &&
      !collective.planner().experiment().collectives.servers) {
    candidates.push_back(kParameterServer);
  }
  if (job.algorithm == kAutoHosts) return candidates;
  for (const Algorithm algorithm : {kSharp, kHierarchicalSharp, kNvls, kNvlsSharp}) {
    if (can_run_in_network(collective, algorithm)) candidates.push_back(algorithm);
  }
  return candidates;
}

/// Empty if some algorithm in the switches was among the candidates, or none was wanted.
std::string why_not_in_switches(const CollectivePlanner& collective,
                                std::span<const Algorithm> candidates) {
  if (collective.job().requested == Algorithm::kAutoHosts ||
      std::ranges::any_of(candidates, is_in_network)) {
    return {};
  }
  const bool is_one_server =
      servers_of(collective).size() == 1 &&
      has_scale_up_switch(collective.planner().graph(), collective.host(Rank{}));
  const Team team = collective.all_ranks();
  const auto refusal =
      refusal_of_trees(collective, is_one_server ? Network::kNvls : Network::kSharp, {&team, 1});
  return refusal
             ? fmt::format("; {} cannot run: {}", is_one_server ? "nvls" : "sharp", refusal->reason)
             : "";
}

}  // namespace

void plan_auto(CollectivePlanner& collective) {
  CollectiveJob& job = collective.job();
  if (job.ranks.size() == 1) {
    job.algorithm = Algorithm::kRing;
    job.choice = "ring, since one rank has nothing to send";
    return;
  }
  const CostModel model{collective};
  std::vector<std::pair<double, Algorithm>> estimates;
  const std::vector<Algorithm> candidates = candidates_for(collective);
  estimates.reserve(candidates.size());
  for (const Algorithm algorithm : candidates) {
    estimates.emplace_back(model.time_of(algorithm), algorithm);
  }
  std::ranges::stable_sort(estimates, {}, [](const auto& each) { return each.first; });
  job.algorithm = estimates[0].second;
  job.choice = fmt::format(
      "{}, the fastest of {} by estimate; the next, {}, would take {:.2f} times as long{}",
      name_of(job.algorithm), estimates.size(), name_of(estimates[1].second),
      estimates[1].first / estimates[0].first, why_not_in_switches(collective, candidates));
}

}  // namespace weft::experiment
