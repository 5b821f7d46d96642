#include "experiment/collectives/all_to_all.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "core/errors.h"
#include "experiment/collectives/collective_planner.h"

namespace weft::experiment {
namespace {

constexpr Bytes kBlockUnit{8};

std::vector<Bytes> block_ends(Bytes size, std::int64_t ranks, double skew, Random random) {
  // Whole numbers, so that no last digit of `pow` moves a block.
  constexpr double kScale = 1 << 30;
  std::vector<std::int64_t> weights(ranks);
  for (std::int64_t k = 0; k < ranks; ++k) {
    weights[k] = std::llround(kScale * std::pow(static_cast<double>(k + 1), -skew));
    std::swap(weights[k], weights[random.below(k + 1)]);
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const Int128 units = divide_up(size.count(), kBlockUnit.count());
  std::vector<Bytes> ends(ranks);
  for (std::int64_t rank = 0; rank < ranks; ++rank) {
    const auto end = divide_up<Int128>(units * weights[rank], weights.back());
    ends[rank] = std::min(size, kBlockUnit * static_cast<std::int64_t>(end));
  }
  return ends;
}

}  // namespace

void AllToAll::plan(Planner& planner, const std::string& key) const {
  plan_collective(planner,
                  {.operation = Operation::kAllToAll,
                   .reduction = {type},
                   .size = size,
                   .ranks = planner.hosts().place(ranks, placement, key),
                   .schedule = schedule,
                   .skew = skew},
                  key);
}

void plan_all_to_all(CollectivePlanner& collective) {
  const Planner& planner = collective.planner();
  CollectiveJob& job = collective.job();
  const std::int64_t count = std::ssize(job.ranks);
  job.block_ends =
      block_ends(job.size, count, collective.request().skew,
                 Random{hash(planner.experiment().seed, collective.communicator(), 5)});
  job.tensors_delivered = count - 1;
  for (std::int64_t i = 0; i < planner.experiment().nic.qps; ++i) {
    collective.connect_all_pairs(collective.all_ranks());
  }
  for (const Rank rank : collective.all_ranks()) {
    const Bytes block = hostagent::AllToAllRank::block_in(job.block_ends, number(rank)).size;
    if (block * count > gibibytes(1024)) {
      throw SettingError(collective.key() + ".size",
                         "one rank would receive over 1TiB; lower it or the skew");
    }
    collective.add_task(rank, hostagent::AllToAllRank{job.reduction.type, rank, job.block_ends},
                        job.size + block * count);
  }
}

std::int64_t count_misplaced(const CollectiveJob& job, const hostagent::Inputs& inputs,
                             std::span<const std::span<const std::byte>> results) {
  const auto element = static_cast<std::size_t>(size_of(job.reduction.type).count());
  std::int64_t wrong = 0;
  for (std::size_t to = 0; to < results.size(); ++to) {
    const Share block = hostagent::AllToAllRank::block_in(job.block_ends, to);
    std::vector<std::byte> expected(block.size.count());
    if (results[to].size() != expected.size() * results.size()) {
      throw std::logic_error("an all-to-all's result has the wrong size");
    }
    for (std::size_t from = 0; from < results.size(); ++from) {
      inputs.fill(static_cast<Rank>(from), block.offset, expected);
      const auto found = results[to].subspan(from * expected.size(), expected.size());
      if (found.empty() || std::memcmp(found.data(), expected.data(), found.size()) == 0) continue;
      for (std::size_t at = 0; at < found.size(); at += element) {
        wrong += std::memcmp(&found[at], &expected[at], element) == 0 ? 0 : 1;
      }
    }
  }
  return wrong;
}

}  // namespace weft::experiment
