#include "experiment/allreduce.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "experiment/node_names.h"
#include "experiment/planner.h"
#include "topologies/placement.h"

namespace weft::experiment {
namespace {

/// Ranks stand in the order of the ring, and each segment gains their operands one by one.
Recipes ring_recipes(const hostagent::RingLayout& layout, const std::vector<std::size_t>& order) {
  return {
      layout.ranks * layout.channels, [=](std::int64_t index) {
        const std::int64_t first = index / layout.channels;
        const hostagent::Share range = layout.segment(index % layout.channels, first);
        Recipe recipe{range.offset, range.size};
        for (std::size_t hop = 0; hop < order.size(); ++hop) {
          recipe.steps.push_back({.rank = static_cast<Rank>(order[(first + hop) % order.size()])});
          if (hop > 0) recipe.steps.push_back({.operands = 2});
        }
        return recipe;
      }};
}

class AllReducePlanner {
 public:
  AllReducePlanner(Planner& planner, const Schedule& schedule, CollectiveJob& job)
      : planner_(planner), schedule_(schedule), job_(job), id_(planner.next_job()) {}

  void plan_ring() {
    const Experiment& experiment = planner_.experiment();
    const auto order = topologies::ring_order(planner_.graph(), job_.ranks);
    const std::size_t count = order.size();
    const auto layout =
        hostagent::RingLayout::choose(job_.reduction, job_.size, std::ssize(order),
                                      planner_.in_flight(), experiment.collectives, experiment.nic);
    // By position. A host's queue pairs are numbered as they are made, so each rank first takes
    // those to its next and then those from its previous.
    std::vector<std::vector<roce::ConnectionPlan>> connections(count);
    for (std::size_t position = 0; count > 1 && position < count; ++position) {
      for (std::int64_t i = 0; i < 2 * layout.channels; ++i) {
        const std::size_t peer = (position + (i < layout.channels ? 1 : count - 1)) % count;
        connections[position].push_back(planner_.open(job_.ranks[order[position]],
                                                      job_.ranks[order[peer]], schedule_,
                                                      Planner::Use::kCollective));
      }
    }
    for (std::size_t position = 0; count > 1 && position < count; ++position) {
      for (std::int64_t i = 0; i < layout.channels; ++i) {
        Planner::join(connections[position][i],
                      connections[(position + 1) % count][layout.channels + i]);
      }
    }
    for (std::size_t position = 0; position < count; ++position) {
      const auto rank = static_cast<Rank>(order[position]);
      add_rank(rank, std::move(connections[position]),
               hostagent::RingRank{layout, rank, static_cast<std::int64_t>(position)});
    }
    job_.recipes = ring_recipes(layout, order);
  }

  void plan_tree(const sharp::Tree& tree) {
    for (std::size_t rank = 0; rank < job_.ranks.size(); ++rank) {
      ranks_[job_.ranks[rank]] = static_cast<Rank>(rank);
    }
    Recipe recipe{.size = job_.size};
    plan_subtree(tree, tree.root, std::nullopt, nullptr, recipe);
    job_.recipes = {1, [recipe](std::int64_t /*index*/) { return recipe; }};
  }

 private:
  void add_rank(Rank rank, std::vector<roce::ConnectionPlan> connections,
                const hostagent::Role& role) {
    const Experiment& experiment = planner_.experiment();
    const auto jitter = static_cast<std::int64_t>(scale_hash(
        hash(experiment.seed, id_, rank, 3), experiment.collectives.start_jitter.count() + 1));
    const Time start = job_.start + experiment.collectives.launch_time + Time{jitter};
    planner_.add_task(job_.ranks[number(rank)],
                      {{id_, start, job_.size, std::move(connections)}, role}, job_.size * 2);
  }

  /// `downlink` is the parent's end of the connection to `node`.
  void plan_subtree(const sharp::Tree& tree, NodeId node, std::optional<NodeId> parent,
                    roce::ConnectionPlan* downlink, Recipe& recipe) {
    const auto open = [&](NodeId peer) {
      return planner_.open(node, peer, schedule_, Planner::Use::kCollective);
    };
    sharp::TreeNodePlan plan{id_, job_.reduction, job_.size};
    const bool is_rank = planner_.graph().is_host(node);
    if (!is_rank) {
      for (const NodeId child : tree.children.at(node)) plan.children.push_back(open(child));
    }
    std::vector<roce::ConnectionPlan> uplinks;
    if (parent) {
      uplinks.push_back(open(*parent));
      Planner::join(uplinks.back(), *downlink);
      plan.parent = uplinks.back();
    }

    if (is_rank) {
      const Rank rank = ranks_.at(node);
      add_rank(rank, std::move(uplinks),
               hostagent::InNetworkRank{job_.reduction.type, rank, planner_.experiment().sharp});
      recipe.steps.push_back({.rank = rank});
      return;
    }
    for (auto& child : plan.children) plan_subtree(tree, child.peer, node, &child, recipe);
    recipe.steps.push_back({.operands = plan.children.size()});
    planner_.add_tree_node(node, std::move(plan));
  }

  Planner& planner_;
  const Schedule& schedule_;
  CollectiveJob& job_;
  JobId id_;
  std::map<NodeId, Rank> ranks_;
};

}  // namespace

void AllReduce::plan(Planner& planner, const std::string& key) const {
  const std::int64_t element = size_of(reduction.type).count();
  if (size.count() % element != 0) {
    throw SettingError(key + ".size",
                       fmt::format("{} bytes are no whole number of {}s; use a multiple of {}",
                                   size.count(), name_of(reduction.type), element));
  }
  CollectiveJob job{.requested = algorithm,
                    .algorithm = algorithm,
                    .reduction = reduction,
                    .size = size,
                    .start = schedule.start,
                    .ranks = find_hosts(planner.graph(), ranks, key + ".ranks")};
  AllReducePlanner collective{planner, schedule, job};
  if (algorithm == Algorithm::kSharp) {
    const auto placed = planner.trees().place(job.ranks, job.start);
    if (const auto* refusal = std::get_if<sharp::Refusal>(&placed)) {
      job.algorithm = Algorithm::kRing;
      job.fallback = refusal->reason;
    } else {
      collective.plan_tree(std::get<sharp::Tree>(placed));
    }
  }
  if (job.algorithm == Algorithm::kRing) collective.plan_ring();
  planner.add_job(std::move(job));
}

}  // namespace weft::experiment
