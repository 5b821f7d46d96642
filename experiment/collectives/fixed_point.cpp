/// `sharp-fixed`.
#include "sharp/fixed_point.h"

#include <fmt/core.h>

#include "experiment/collectives/tree_planner.h"

namespace weft::experiment {
namespace {

/// The first tree, with enough slots for the exponents to go twice as fast as their elements.
sharp::Tree tree_for_exponents(std::span<const sharp::Tree> trees) {
  std::int64_t slots = 0;
  for (const sharp::Tree& tree : trees) slots += tree.slots;
  sharp::Tree first = trees.front();
  first.slots = divide_up(2 * slots, sharp::kExponentBlock);
  return first;
}

}  // namespace

void plan_fixed_point(CollectivePlanner& collective) {
  CollectiveJob& job = collective.job();
  const auto [type, op] = job.reduction;
  if (!is_float(type)) {
    return collective.fall_back(Algorithm::kSharp,
                                fmt::format("sharp-fixed is for floats, not {}", name_of(type)));
  }
  if (!adds(op)) {
    return collective.fall_back(Algorithm::kSharp,
                                fmt::format("sharp-fixed is for sum and avg, not {}", name_of(op)));
  }
  const Team team = collective.all_ranks();
  const auto forest = place_trees(collective, Network::kSharp, {&team, 1}, Algorithm::kRing);
  if (!forest) return;

  const Bytes integer = size_of(sharp::DataType::kInt32);
  const auto connect = [&](std::span<const sharp::Tree> trees, std::int64_t count,
                           sharp::Operator how) {
    return connect_trees(collective, Network::kSharp, trees, team,
                         {{.size = integer * count, .ranks = std::ssize(team)},
                          {sharp::DataType::kInt32, how}})
        .plans;
  };
  const std::int64_t elements = job.size / size_of(type);
  const std::int64_t blocks = divide_up(elements, sharp::kExponentBlock);
  const sharp::Tree ahead = tree_for_exponents(forest->front());
  const auto exponents = connect({&ahead, 1}, blocks, sharp::Operator::kMax);
  const auto integers = connect(forest->front(), elements, sharp::Operator::kSum);

  Recipe recipe{.size = job.size};
  for (const Rank rank : team) {
    recipe.steps.push_back({.rank = rank});
    collective.add_task(rank,
                        hostagent::FixedPointRank{rank, job.shape(), job.reduction,
                                                  exponents[number(rank)], integers[number(rank)]},
                        job.size * 2 + integer * (elements + blocks));
  }
  recipe.steps.push_back({.operands = team.size()});
  job.recipes = {1, [recipe](std::int64_t /*index*/) { return recipe; }, true};
  job.tensors_delivered = divide_up(std::ssize(team) * integer.count(), size_of(type).count());
}

}  // namespace weft::experiment
