/// `parameter-server`: each server has a shard of the tensor. Ranks push their inputs to it, and it
/// returns each slice as soon as it has that from all.
#include "experiment/collectives/dataflow_builder.h"
#include "experiment/node_names.h"

namespace weft::experiment {
namespace {

struct Shard {
  Rank server{};
  Share range;
};

/// Those that are not empty.
std::vector<Shard> shards_of(const CollectivePlanner& collective, DataflowBuilder& builder) {
  const CollectiveJob& job = collective.job();
  const Planner& planner = collective.planner();
  std::vector<NodeId> hosts = job.ranks;
  if (const auto& named = planner.experiment().collectives.servers) {
    hosts = find_hosts(planner.graph(), named, "collectives.servers");
  } else if (has_root(job.operation) && hosts.size() > 1) {
    // The root's link is full with one copy of the tensor.
    std::erase(hosts, collective.host(job.root));
  }
  std::vector<Shard> shards;
  for (const NodeId host : hosts) {
    const Share range =
        share_of(builder.whole().size, Bytes{8}, std::ssize(hosts), std::ssize(shards));
    if (range.size == Bytes{}) break;
    shards.push_back({builder.enlist(host), range});
  }
  return shards;
}

/// Each server starts with another rank, so that they do not all turn to the same one at once.
void for_each_pair(std::size_t shards, std::size_t ranks, auto&& visit) {
  for (std::size_t ahead = 1; ahead <= ranks; ++ahead) {
    for (std::size_t shard = 0; shard < shards; ++shard) {
      visit(shard, static_cast<Rank>((shard + ahead) % ranks));
    }
  }
}

}  // namespace

void plan_parameter_server(CollectivePlanner& collective) {
  using Area = DataflowBuilder::Area;
  const CollectiveJob& job = collective.job();
  const std::size_t ranks = job.ranks.size();
  DataflowBuilder builder{collective};
  const std::vector<Shard> shards = shards_of(collective, builder);
  collective.planner().check_room_for(ranks * shards.size() *
                                      collective.planner().experiment().nic.qps);

  const bool is_barrier = job.operation == Operation::kBarrier;
  const bool combines = is_barrier || reduces(job.operation);
  const auto others = static_cast<std::int64_t>(std::max<std::size_t>(ranks - 1, 1));
  // What a root pushes or pulls shares only its own link, and a block only that of its shard.
  const std::int64_t pushers = combines ? others : std::ssize(shards);
  const std::int64_t pullers = job.operation == Operation::kReduce ? std::ssize(shards) : others;
  const bool pushes_block = job.operation == Operation::kAllGather;
  const bool pulls_block = job.operation == Operation::kReduceScatter;

  std::vector pushed(shards.size(), std::vector<DataflowBuilder::Value>(ranks));
  for_each_pair(shards.size(), ranks, [&](std::size_t shard, Rank rank) {
    pushed[shard][number(rank)] =
        builder.send(builder.input(rank).part(shards[shard].range), shards[shard].server,
                     combines ? Area::kScratch : Area::kOutput, pushes_block ? 1 : pushers);
  });
  for (auto& values : pushed) {
    if (combines) values = {builder.combine(values, Area::kOutput)};
    std::erase_if(values, [](const auto& value) { return value.range.size == Bytes{}; });
  }
  for_each_pair(shards.size(), ranks, [&](std::size_t shard, Rank rank) {
    const Share owed = is_barrier ? builder.whole() : job.shape().owed_to(rank);
    for (const DataflowBuilder::Value& value : pushed[shard]) {
      // A rank keeps what it gave.
      const bool is_own = !combines && value.term == number(rank) && value.rank != rank;
      builder.send(is_own ? builder.input(rank).part(value.range) : value.part(owed), rank,
                   Area::kOutput, pulls_block ? 1 : pullers);
    }
  });
  // A server's link takes a slice from every rank before the first can go on.
  std::move(builder).finish(job.size * others / std::ssize(shards), others);
}

}  // namespace weft::experiment
