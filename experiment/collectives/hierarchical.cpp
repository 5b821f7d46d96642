/// `hierarchical` and `hierarchical-sharp`: a ring or a tree of switches between the servers.
#include "experiment/collectives/servers.h"
#include "experiment/collectives/tree_planner.h"
#include "topologies/placement.h"

namespace weft::experiment {
namespace {

using hostagent::Shards;

/// The ranks of one scale-up domain.
struct RankGroup {
  /// By place.
  std::vector<Rank> ranks;
  std::vector<std::vector<std::int64_t>> rings;

  /// Appends the steps that give the sum of these ranks over one piece.
  void add_sum(std::int64_t shard, std::int64_t piece, std::vector<Recipe::Step>& steps) const {
    if (rings.empty()) {
      for (const Rank rank : ranks) steps.push_back({.rank = rank});
      return steps.push_back({.operands = ranks.size()});
    }
    const auto& ring = rings[piece % rings.size()];
    const std::size_t last = std::ranges::find(ring, shard) - ring.begin();
    for (std::size_t hop = 1; hop <= ring.size(); ++hop) {
      steps.push_back({.rank = ranks[ring[(last + hop) % ring.size()]]});
      if (hop > 1) steps.push_back({.operands = 2});
    }
  }
};

/// The rank at `place` of each server.
std::vector<Rank> rail_of(std::span<const RankGroup> servers, std::int64_t place) {
  std::vector<Rank> rail;
  for (const RankGroup& server : servers) rail.push_back(server.ranks[place]);
  return rail;
}

/// Whether all of the hosts can send to all at once, each by a switch or by links of its own.
bool are_all_joined(const topologies::Graph& graph, std::span<const NodeId> hosts) {
  return std::ranges::all_of(hosts, [&](NodeId host) {
    std::size_t neighbours = 0;
    for (const LinkPlan& link : graph.links(host)) {
      if (graph.role(link.peer) == topologies::Role::kScaleUpSwitch) return true;
      neighbours += std::ranges::binary_search(hosts, link.peer) ? 1 : 0;
    }
    return neighbours + 1 >= hosts.size();
  });
}

/// Recipes that take the sum of a rank's server wherever those of the middle step take that rank.
Recipes with_server_sums(std::vector<RankGroup> servers, Shards shards, Recipes middle) {
  struct Cut {
    std::int64_t index;
    std::int64_t shard;
    Share range;
  };
  std::vector<Cut> cuts;
  std::int64_t shard = 0;
  for (std::int64_t index = 0; index < middle.count; ++index) {
    const Recipe whole = middle.make(index);
    for (Bytes at = whole.offset; at < whole.offset + whole.size; at += cuts.back().range.size) {
      while (at >= shards.at(shard).offset + shards.at(shard).size) ++shard;
      const Bytes start = shards.at(shard).offset;
      const Bytes end = start + shards.piece * ((at - start) / shards.piece + 1);
      cuts.push_back({index, shard, {at, std::min(end, whole.offset + whole.size) - at}});
    }
  }
  std::map<Rank, std::size_t> server_of;
  for (std::size_t server = 0; server < servers.size(); ++server) {
    for (const Rank rank : servers[server].ranks) server_of[rank] = server;
  }
  return {std::ssize(cuts),
          [=, servers = std::move(servers), middle = std::move(middle)](std::int64_t index) {
            const Cut& cut = cuts[index];
            const std::int64_t piece =
                (cut.range.offset - shards.at(cut.shard).offset) / shards.piece;
            Recipe recipe{cut.range.offset, cut.range.size};
            for (const Recipe::Step& step : middle.make(cut.index).steps) {
              if (step.operands > 0) {
                recipe.steps.push_back(step);
              } else {
                servers[server_of.at(step.rank)].add_sum(cut.shard, piece, recipe.steps);
              }
            }
            return recipe;
          }};
}

class HierarchyPlanner {
 public:
  HierarchyPlanner(CollectivePlanner& collective, const std::vector<RankGroup>& servers)
      : collective_(collective),
        planner_(collective.planner()),
        job_(collective.job()),
        shards_(Shards::choose(job_.size, std::ssize(servers.front().ranks),
                               planner_.experiment().nic.mtu)),
        rails_(std::min(shards_.count, divide_up<std::int64_t>(job_.size.count(), 8))),
        layout_{job_.reduction, shards_.at(0).size, 1, 1} {
    for (const std::size_t next :
         ring_order(planner_.graph(), collective.hosts(rail_of(servers, 0)))) {
      servers_.push_back(servers[next]);
    }
  }

  void plan() {
    for (RankGroup& server : servers_) plan_inside(server);
    if (job_.algorithm == Algorithm::kHierarchicalSharp) plan_trees();
    if (job_.algorithm == Algorithm::kHierarchical) plan_rings();

    const bool in_network = job_.algorithm == Algorithm::kHierarchicalSharp;
    const std::int64_t servers = std::ssize(servers_);
    job_.tensors_delivered =
        servers * 2 * (shards_.count - 1) + (in_network ? servers : 2 * (servers - 1));
    for (std::int64_t server = 0; server < servers; ++server) {
      const auto& [ranks, rings] = servers_[server];
      for (std::int64_t place = 0; place < shards_.count; ++place) {
        hostagent::HierarchicalRank role{
            ranks[place], std::ssize(job_.ranks), shards_, place, rings,
            layout_,      in_network ? 0 : server};
        if (place < std::ssize(tree_plans_)) role.in_network = tree_plans_[place][server];
        collective_.add_task(role.rank, role, job_.size * 2 + shards_.at(0).size * shards_.count);
      }
    }
    if (planner_.experiment().payload == PayloadMode::kReal) {
      job_.recipes = with_server_sums(std::move(servers_), shards_, std::move(job_.recipes));
    }
  }

 private:
  void plan_inside(RankGroup& server) {
    collective_.connect_all_pairs(server.ranks);
    collective_.connect_all_pairs(server.ranks);
    const std::vector<NodeId> hosts = collective_.hosts(server.ranks);
    if (are_all_joined(planner_.graph(), hosts)) return;
    for (const auto& order : ring_orders(planner_.graph(), hosts, job_.start)) {
      server.rings.emplace_back(order.begin(), order.end());
    }
  }

  void plan_trees() {
    if (servers_.size() == 1) {
      return collective_.fall_back(Algorithm::kHierarchical,
                                   "one server holds every rank, so no switch has work");
    }
    std::vector<Team> rails(rails_);
    for (std::int64_t place = 0; place < rails_; ++place) rails[place] = rail_of(servers_, place);
    const auto forest = place_trees(collective_, Network::kSharp, rails, Algorithm::kHierarchical);
    if (!forest) return;
    std::vector<std::pair<Bytes, Recipes>> recipes;
    for (std::int64_t place = 0; place < rails_; ++place) {
      const auto [offset, size] = shards_.at(place);
      ConnectedTrees trees =
          connect_trees(collective_, Network::kSharp, (*forest)[place], rails[place],
                        {{Operation::kAllReduce, size, std::ssize(servers_)}, job_.reduction});
      recipes.emplace_back(offset, std::move(trees.recipes));
      tree_plans_.push_back(std::move(trees.plans));
    }
    job_.recipes = one_after_another(std::move(recipes));
  }

  void plan_rings() {
    const Experiment& experiment = planner_.experiment();
    if (servers_.size() > 1) {
      layout_ = hostagent::RingLayout::choose(job_.reduction, layout_.size, std::ssize(servers_),
                                              planner_.in_flight(), experiment.collectives,
                                              experiment.nic);
    }
    for (std::int64_t place = 0; place < rails_; ++place) {
      collective_.connect_rings(std::array{rail_of(servers_, place)}, layout_.channels);
    }
    const std::int64_t segments = layout_.ranks * layout_.channels;
    const auto make = [segments, shards = shards_, first = layout_,
                       orders = std::array{rail_of(servers_, 0)}](std::int64_t index) {
      const Share shard = shards.at(index / segments);
      hostagent::RingLayout layout = first;
      layout.size = shard.size;
      Recipe recipe = ring_recipe(layout, orders, index % segments);
      recipe.offset += shard.offset;
      return recipe;
    };
    job_.recipes = {rails_ * segments, make};
  }

  CollectivePlanner& collective_;
  Planner& planner_;
  CollectiveJob& job_;
  Shards shards_;
  /// The shards that are not empty.
  std::int64_t rails_;
  hostagent::RingLayout layout_;
  /// In the order of the rings between them.
  std::vector<RankGroup> servers_;
  /// By rail and server.
  std::vector<std::vector<hostagent::InNetworkPlan>> tree_plans_;
};

}  // namespace

void plan_hierarchical(CollectivePlanner& collective) {
  const std::vector<Team> servers = servers_of(collective);
  if (const auto reason = why_no_hierarchy(servers)) {
    const bool keeps_trees = collective.job().algorithm == Algorithm::kHierarchicalSharp &&
                             servers.size() == collective.job().ranks.size();
    return collective.fall_back(keeps_trees ? Algorithm::kSharp : Algorithm::kRing, *reason);
  }
  std::vector<RankGroup> groups;
  groups.reserve(servers.size());
  for (const Team& server : servers) groups.push_back({server});
  HierarchyPlanner{collective, groups}.plan();
}

}  // namespace weft::experiment
