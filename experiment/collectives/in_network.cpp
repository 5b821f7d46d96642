/// `sharp`, `nvls` and `nvls-sharp`.
#include "experiment/collectives/in_network.h"

#include "experiment/collectives/servers.h"
#include "experiment/collectives/tree_planner.h"

namespace weft::experiment {
namespace {

/// How many times the tensor the ranks receive from the switches.
std::int64_t tensors_from_switches(const CollectiveJob& job) {
  const bool each_gets_all =
      job.shape().owed_to(Rank{0}).size == job.size && job.operation != Operation::kReduce;
  return each_gets_all ? std::ssize(job.ranks) : 1;
}

void plan_on_one_tier(CollectivePlanner& collective, Network network) {
  CollectiveJob& job = collective.job();
  const Team team = collective.all_ranks();
  const auto forest = place_trees(collective, network, {&team, 1}, Algorithm::kRing);
  if (!forest) return;
  ConnectedTrees trees =
      connect_trees(collective, network, forest->front(), team, {job.shape(), job.reduction});
  job.tensors_delivered = tensors_from_switches(job);
  job.recipes = std::move(trees.recipes);
  for (const Rank rank : team) {
    collective.add_task(rank, hostagent::InNetworkRank{rank, std::move(trees.plans[number(rank)])},
                        job.size * 2);
  }
}

/// The rails whose block is not empty.
std::vector<Team> rails_of(const CollectiveJob& job, std::span<const Team> servers) {
  const sharp::Stream blocks{{Operation::kReduceScatter, job.size, std::ssize(servers.front())}};
  std::vector<Team> rails(servers.size() > 1 ? blocks.blocks() : 0);
  for (std::size_t place = 0; place < rails.size(); ++place) {
    for (const Team& server : servers) rails[place].push_back(server[place]);
  }
  return rails;
}

/// Takes the sum of a rank's server wherever `across` takes that rank.
Recipes with_nvls_sums(const Recipes& across, std::map<Rank, Recipes> server_sums) {
  return {across.count, [across, sums = std::move(server_sums)](std::int64_t index) {
            Recipe recipe = across.make(index);
            for (const Recipe::Step& step : std::exchange(recipe.steps, {})) {
              if (step.operands > 0) {
                recipe.steps.push_back(step);
              } else {
                std::ranges::copy(sums.at(step.rank).make(0).steps, back_inserter(recipe.steps));
              }
            }
            return recipe;
          }};
}

void plan_nvls_allreduce(CollectivePlanner& collective, const std::vector<Team>& servers,
                         sharp::Forest inside, const sharp::Forest& along_rails) {
  // The two steps in a server share its tree's slots.
  for (std::vector<sharp::Tree>& trees : inside) {
    trees.front().slots = std::max<std::int64_t>(trees.front().slots / 2, 1);
  }
  CollectiveJob& job = collective.job();
  const std::int64_t gpus = std::ssize(servers.front());
  std::vector<hostagent::NvlsRank> roles(job.ranks.size());
  const auto connect = [&](Network network, const std::vector<sharp::Tree>& trees, const Team& team,
                           const sharp::Shape& shape, auto step) {
    ConnectedTrees connected =
        connect_trees(collective, network, trees, team, {shape, job.reduction});
    for (std::size_t member = 0; member < team.size(); ++member) {
      roles[number(team[member])].*step = std::move(connected.plans[member]);
    }
    return connected.recipes;
  };

  const sharp::Shape scatter{Operation::kReduceScatter, job.size, gpus};
  std::map<Rank, Recipes> server_sums;
  for (std::size_t server = 0; server < servers.size(); ++server) {
    job.recipes = connect(Network::kNvls, inside[server], servers[server], scatter,
                          &hostagent::NvlsRank::scatter);
    for (const Rank rank : servers[server]) server_sums[rank] = job.recipes;
  }
  std::vector<std::pair<Bytes, Recipes>> across;
  for (const Team& rail : rails_of(job, servers)) {
    const Share block = scatter.block(static_cast<Rank>(across.size()));
    across.emplace_back(block.offset, connect(Network::kSharp, along_rails[across.size()], rail,
                                              {Operation::kAllReduce, block.size, std::ssize(rail)},
                                              &hostagent::NvlsRank::rail));
  }
  for (std::size_t server = 0; server < servers.size(); ++server) {
    connect(Network::kNvls, inside[server], servers[server],
            {Operation::kAllGather, job.size, gpus}, &hostagent::NvlsRank::gather);
  }
  job.tensors_delivered = std::ssize(servers) * (gpus + (across.empty() ? 1 : 2));
  if (!across.empty()) {
    job.recipes = with_nvls_sums(one_after_another(std::move(across)), std::move(server_sums));
  }
  for (const Rank rank : collective.all_ranks()) {
    hostagent::NvlsRank& role = roles[number(rank)];
    role.rank = rank;
    role.shape = job.shape();
    collective.add_task(rank, role, job.size * 2);
  }
}

}  // namespace

void plan_in_network(CollectivePlanner& collective) {
  plan_on_one_tier(collective, Network::kSharp);
}

void plan_nvls(CollectivePlanner& collective) {
  const bool all_reduces = collective.job().operation == Operation::kAllReduce;
  const std::vector<Team> servers = servers_of(collective);
  if (servers.size() == collective.job().ranks.size() && servers.size() > 1) {
    return collective.fall_back(Algorithm::kRing, "no two ranks share a server");
  }
  if (servers.size() > 1) {
    return collective.fall_back(all_reduces ? Algorithm::kHierarchical : Algorithm::kRing,
                                all_reduces
                                    ? "its ranks are in several servers, which nvls-sharp joins"
                                    : "its ranks are in several servers");
  }
  if (!all_reduces) return plan_on_one_tier(collective, Network::kNvls);
  const std::vector<Team> teams{collective.all_ranks()};
  if (const auto inside = place_trees(collective, Network::kNvls, teams, Algorithm::kRing)) {
    plan_nvls_allreduce(collective, teams, *inside, {});
  }
}

void plan_nvls_sharp(CollectivePlanner& collective) {
  const std::vector<Team> servers = servers_of(collective);
  if (servers.size() == 1) {
    return collective.fall_back(Algorithm::kNvls,
                                "one server holds every rank, so no rail has work");
  }
  if (const auto reason = why_no_hierarchy(servers)) {
    return collective.fall_back(Algorithm::kSharp, *reason);
  }
  if (const auto refusal = refusal_of_trees(collective, Network::kNvls, servers)) {
    return collective.fall_back(Algorithm::kHierarchicalSharp, refusal->reason);
  }
  const auto along_rails = place_trees(
      collective, Network::kSharp, rails_of(collective.job(), servers), Algorithm::kHierarchical);
  if (!along_rails) return;
  if (const auto inside =
          place_trees(collective, Network::kNvls, servers, Algorithm::kHierarchical)) {
    plan_nvls_allreduce(collective, servers, *inside, *along_rails);
  }
}

bool can_run_in_network(const CollectivePlanner& collective, Algorithm algorithm) {
  const auto has_trees = [&](Network network, const std::vector<Team>& teams) {
    return !refusal_of_trees(collective, network, teams);
  };
  if (algorithm == Algorithm::kSharp) return has_trees(Network::kSharp, {collective.all_ranks()});
  const std::vector<Team> servers = servers_of(collective);
  if (algorithm == Algorithm::kNvls) {
    return servers.size() == 1 && has_trees(Network::kNvls, {collective.all_ranks()});
  }
  return collective.job().operation == Operation::kAllReduce && servers.size() > 1 &&
         !why_no_hierarchy(servers) &&
         has_trees(Network::kSharp, rails_of(collective.job(), servers)) &&
         (algorithm == Algorithm::kHierarchicalSharp || has_trees(Network::kNvls, servers));
}

}  // namespace weft::experiment
