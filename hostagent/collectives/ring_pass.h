/// The operations that take one pass round a ring: all but the all-reduce and all-to-all.
///
/// Every block has an owner, and a broadcast or reduce has one block, the root's. A block that is
/// copied starts at its owner; one that is reduced starts at the next rank and ends at its owner.
/// A barrier's blocks are empty. Each channel carries a part of every block, slice by slice. A
/// slice's immediate names the owner, so a rank needs to know only its neighbours.
#pragma once

#include "hostagent/collectives/stage.h"

namespace weft::hostagent {

struct RingPassRank {
  struct Neighbours {
    Rank previous{};
    Rank next{};

    WEFT_FIELDS(previous, next)
  };

  sharp::Shape shape;
  sharp::Reduction reduction;
  Bytes slice;
  Rank rank{};
  /// By channel. The connections are as those of `make_ring_stage`.
  std::vector<Neighbours> channels;

  /// What one of `channels` carries of a rank's block.
  static Share part_of(const sharp::Shape& shape, Rank owner, std::int64_t channels,
                       std::int64_t channel);

  [[nodiscard]] std::unique_ptr<Task> make(const TaskContext& context) const;

  WEFT_FIELDS(shape, reduction, slice, rank, channels)
};

}  // namespace weft::hostagent
