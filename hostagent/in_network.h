/// A rank of the in-network all-reduce. `sharp/tree_node.h` describes the protocol.
#pragma once

#include "hostagent/task.h"
#include "sharp/reduction.h"
#include "sharp/settings.h"

namespace weft::hostagent {

/// Its one connection leads to the engine in its switch.
struct InNetworkRank {
  sharp::DataType type{};
  Rank rank{};
  sharp::SharpSettings settings;

  [[nodiscard]] std::unique_ptr<Task> make(const TaskContext& context) const;

  WEFT_FIELDS(type, rank, settings)
};

}  // namespace weft::hostagent
