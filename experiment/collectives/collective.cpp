#include "experiment/collectives/collective.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "experiment/collectives/collective_planner.h"
#include "experiment/collectives/recovery.h"
#include "experiment/node_names.h"

namespace weft::experiment {
namespace {

void check_request(const CollectiveRequest& request, const std::string& key) {
  const std::int64_t element = size_of(request.reduction.type).count();
  if (request.size.count() % element != 0) {
    throw SettingError(key + ".size",
                       fmt::format("{} bytes are no whole number of {}s; use a multiple of {}",
                                   request.size.count(), name_of(request.reduction.type), element));
  }
  if (request.algorithm == Algorithm::kDirect && request.operation != Operation::kAllToAll) {
    throw SettingError(key + ".algorithm",
                       "direct is the all-to-all's; use another, such as ring, sharp or auto");
  }
}

/// For an operation that only moves its operands.
Recipes copies_of(sharp::Shape shape) {
  const bool gathers = has_blocks(shape.operation);
  return {gathers ? shape.ranks : 1, [shape, gathers](std::int64_t index) {
            const Rank rank = gathers ? static_cast<Rank>(index) : shape.root;
            const auto [offset, size] = shape.given_by(rank);
            return Recipe{offset, size, {{.rank = rank}}};
          }};
}

void plan_algorithm(CollectivePlanner& collective) {
  CollectiveJob& job = collective.job();
  while (!collective.is_planned()) {
    const auto* entry = std::ranges::find(kAlgorithms, job.algorithm, &AlgorithmEntry::algorithm);
    if (entry == kAlgorithms.end()) throw std::logic_error("an algorithm has no planner");
    if (entry->for_other_operations && job.operation != Operation::kAllReduce) {
      collective.fall_back(*entry->for_other_operations,
                           fmt::format("{} is only for the all-reduce", name_of(job.algorithm)));
    } else {
      entry->plan(collective);
    }
  }
  if (!reduces(job.operation)) job.recipes = copies_of(job.shape());
}

}  // namespace

JobId plan_collective(Planner& planner, const CollectiveRequest& request, const std::string& key) {
  check_request(request, key);
  const Algorithm algorithm =
      request.operation == Operation::kAllToAll ? Algorithm::kDirect : request.algorithm;
  const CollectiveJob job{.operation = request.operation,
                          .requested = algorithm,
                          .algorithm = algorithm,
                          .reduction = request.reduction,
                          .size = request.size,
                          .start = request.schedule.start,
                          .ranks = request.ranks,
                          .root = request.root};
  return plan_attempts(planner, request, key, job, plan_algorithm);
}

void CollectiveItem::plan_as(Operation operation, Planner& planner, const std::string& key) const {
  CollectiveRequest request{.operation = operation,
                            .algorithm = algorithm,
                            .reduction = reduction,
                            .size = size,
                            .ranks = planner.hosts().place(ranks, placement, key),
                            .schedule = schedule};
  if (root) {
    const auto found =
        std::ranges::find(request.ranks, find_node(planner.graph(), *root, key + ".root"));
    if (found == request.ranks.end()) {
      throw SettingError(key + ".root",
                         fmt::format("{} is none of the ranks; name one of them", *root));
    }
    request.root = static_cast<Rank>(found - request.ranks.begin());
  }
  plan_collective(planner, request, key);
}

}  // namespace weft::experiment
