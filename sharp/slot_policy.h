/// An aggregation policy decides which chunks an engine reduces itself. A chunk that gets no slot
/// goes to a host, which combines its operands in the same order.
///
/// A policy is one file in `policies/`. Its settings have `kKind`, `declare`,
///
///     /// Trees own their slots from placement on, so `acquire` never refuses.
///     static constexpr bool kReserves;
///     /// `slots` is what the switch's memory holds.
///     std::unique_ptr<SlotPolicy> make(std::int64_t slots) const;
///
/// and are listed in `PolicySettings`, in `sharp/settings.h`.
#pragma once

#include <memory>

#include "core/ids.h"
#include "core/units.h"

namespace weft::sharp {

struct ChunkName {
  JobId job{};
  /// Among all that this engine holds.
  std::uint32_t tree = 0;
  std::int64_t index = 0;
};

/// One serves all trees of an engine.
class SlotPolicy {
 public:
  virtual ~SlotPolicy() = default;

  /// As the first operand of a chunk arrives.
  virtual bool acquire(Time now, ChunkName chunk) = 0;
  /// As the result of a chunk that got a slot passes the switch, or its tree is given up.
  virtual void release(Time now, ChunkName chunk) = 0;
};

}  // namespace weft::sharp
