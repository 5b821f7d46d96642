/// Counts experiments, and tells whether they tested enough to be worth passing.
#pragma once

#include <algorithm>

#include "tests/soak/isolation.h"

namespace weft::soak {

struct Tally {
  /// Fewer experiments may miss an invariant by chance.
  static constexpr std::int64_t kEnough = 100;

  std::int64_t experiments = 0;
  std::int64_t refused = 0;
  std::int64_t failed = 0;
  std::array<std::int64_t, kInvariants> tested{};

  void add(const Attempt& attempt) {
    ++experiments;
    refused += attempt.end == Attempt::End::kRefused ? 1 : 0;
    failed += attempt.end == Attempt::End::kFailed ? 1 : 0;
    for (std::size_t index = 0; index < kInvariants; ++index) {
      tested[index] += attempt.tested[index] ? 1 : 0;
    }
  }

  /// Over a tenth were refused, or some invariant was tested by under one in a hundred.
  [[nodiscard]] bool is_hollow() const {
    return experiments >= kEnough &&
           (refused * 10 > experiments || std::ranges::min(tested) * 100 < experiments);
  }

  [[nodiscard]] std::string text() const {
    std::string lines =
        fmt::format("{} experiments, {} refused, {} failed. So many put each to the test:\n",
                    experiments, refused, failed);
    for (std::size_t index = 0; index < kInvariants; ++index) {
      lines += fmt::format("{:9}  {}\n", tested[index], kClaims[index]);
    }
    return lines;
  }
};

}  // namespace weft::soak
