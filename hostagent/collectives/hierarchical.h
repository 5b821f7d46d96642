/// The hierarchical all-reduce: a reduce-scatter inside each server, an all-reduce of each shard
/// between the servers, and an all-gather inside.
///
/// The three steps overlap: a shard is scattered piece by piece in the order in which the middle
/// step takes it, and each part of a result is passed on at once. Inside a server, pieces go round
/// its rings in turn or, if it has none, straight to and from their shard's rank.
#pragma once

#include "hostagent/collectives/in_network.h"
#include "hostagent/collectives/ring.h"

namespace weft::hostagent {

/// How a tensor is cut. Each rank of a server has a place in it, and the shard of that place.
struct Shards {
  Bytes total;
  std::int64_t count = 0;
  Bytes piece;

  static Shards choose(Bytes total, std::int64_t count, Bytes mtu);

  [[nodiscard]] Share at(std::int64_t place) const {
    return share_of(total, Bytes{8}, count, place);
  }
  [[nodiscard]] sharp::Chunks pieces(std::int64_t place) const { return {at(place).size, piece}; }
  /// Within its shard.
  [[nodiscard]] Share piece_at(std::int64_t place, std::int64_t index) const {
    return {pieces(place).offset(index), pieces(place).size(index)};
  }

  WEFT_FIELDS(total, count, piece)
};

/// Its connections are one to each other rank of its server for scattering, starting with the next
/// place; the same again for gathering; and then those of the middle step, if its shard has one.
struct HierarchicalRank {
  Rank rank{};
  std::int64_t ranks = 0;
  Shards shards;
  std::int64_t place = 0;
  /// Orders of the places. A piece gains its operands from the place after its shard's onwards.
  std::vector<std::vector<std::int64_t>> rings;
  /// Of the ring between servers, over the first shard. Where there is none, it has one rank.
  RingLayout layout;
  std::int64_t position = 0;
  /// If the middle step runs in the switches.
  std::optional<InNetworkPlan> in_network;

  [[nodiscard]] std::unique_ptr<Task> make(const TaskContext& context) const;

  WEFT_FIELDS(rank, ranks, shards, place, rings, layout, position, in_network)
};

}  // namespace weft::hostagent
