/// Tries an experiment in a process of its own, so that a crash or a hang is one more failure.
#pragma once

#include <chrono>
#include <functional>

#include "tests/soak/verdict.h"

namespace weft::soak {

struct Attempt {
  enum class End { kPassed, kRefused, kFailed };

  End end = End::kFailed;
  /// Empty if it did not get as far.
  std::string yaml;
  /// Why it was refused, or failed.
  std::string reason;
  std::bitset<kInvariants> tested;
};

/// The child calls `write`, and `judge` on what that gives. An `InputError` is a refusal.
Attempt attempt_in_child(const std::function<std::string()>& write,
                         const std::function<Verdict(const std::string&)>& judge,
                         std::chrono::seconds cpu_limit);

}  // namespace weft::soak
