/// What the flags of `weft bench` ask for, read as nccl-tests reads them.
#pragma once

#include "cli/commands.h"
#include "experiment/plan.h"

namespace weft::cli {

struct Sweep {
  /// Throws an `InputError` that names the flag.
  explicit Sweep(const BenchArguments& arguments);

  sharp::Reduction reduction;
  /// Rising, and each rounded down to whole elements.
  std::vector<Bytes> sizes;
  std::vector<experiment::Algorithm> algorithms;
};

}  // namespace weft::cli
