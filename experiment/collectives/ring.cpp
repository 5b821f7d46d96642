/// `ring`, which is a chain for the operations that have a root.
#include "experiment/collectives/collective_planner.h"
#include "experiment/collectives/rank_order.h"
#include "experiment/collectives/slices.h"

namespace weft::experiment {
namespace {

using hostagent::RingLayout;
using hostagent::RingPassRank;

RingLayout ring_layout(const CollectivePlanner& collective, std::int64_t orders) {
  const CollectiveJob& job = collective.job();
  const Experiment& experiment = collective.planner().experiment();
  const std::int64_t ranks = std::ssize(job.ranks);
  // A chain moves the whole tensor in one step.
  const bool is_chain = has_root(job.operation);
  RingLayout layout = RingLayout::choose(job.reduction, job.size, is_chain ? 1 : ranks,
                                         collective.planner().in_flight(), experiment.collectives,
                                         experiment.nic, orders);
  layout.ranks = ranks;
  if (is_chain) layout.slice = slice_for(experiment, job.size / orders, 2 * ranks);
  return layout;
}

/// A block's sum starts at the rank after its owner.
Recipes ring_pass_recipes(sharp::Shape shape, RingLayout layout, std::vector<RankOrder> orders) {
  const bool is_chain = has_root(shape.operation);
  return {(is_chain ? 1 : shape.ranks) * layout.channels,
          [=, orders = std::move(orders)](std::int64_t index) {
            const std::int64_t channel = index % layout.channels;
            const Rank owner = is_chain ? shape.root : static_cast<Rank>(index / layout.channels);
            const RankOrder& order = orders[channel % orders.size()];
            const std::int64_t first = std::ranges::find(order, owner) - order.begin() + 1;
            const auto [offset, size] =
                RingPassRank::part_of(shape, owner, layout.channels, channel);
            return Recipe{
                offset, size,
                ring_recipe(layout, orders, first % shape.ranks * layout.channels + channel).steps};
          }};
}

}  // namespace

void plan_ring(CollectivePlanner& collective) {
  CollectiveJob& job = collective.job();
  const std::vector<RankOrder> orders = rings_through(collective, collective.all_ranks());
  const RingLayout layout = ring_layout(collective, std::ssize(orders));
  const auto places = collective.connect_rings(orders, layout.channels);

  if (job.operation == Operation::kAllReduce) {
    for (const auto& [rank, positions] : places) {
      collective.add_task(rank, hostagent::RingRank{layout, rank, positions}, job.size * 2);
    }
    job.tensors_delivered = 2 * (layout.ranks - 1);
    job.recipes = {layout.ranks * layout.channels, [layout, orders](std::int64_t index) {
                     return ring_recipe(layout, orders, index);
                   }};
    return;
  }
  for (const auto& [rank, positions] : places) {
    RingPassRank role{job.shape(), job.reduction, layout.slice, rank};
    for (std::int64_t channel = 0; channel < layout.channels; ++channel) {
      const RankOrder& order = orders[channel % orders.size()];
      const std::int64_t at = positions[channel % orders.size()];
      role.channels.push_back(
          {order[(at + layout.ranks - 1) % layout.ranks], order[(at + 1) % layout.ranks]});
    }
    collective.add_task(rank, role, job.size * 2);
  }
  job.tensors_delivered = layout.ranks - 1;
  job.recipes = ring_pass_recipes(job.shape(), layout, orders);
}

}  // namespace weft::experiment
