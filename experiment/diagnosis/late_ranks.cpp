/// Collectives that spent much of their time waiting for a rank to start.
#include <fmt/format.h>

#include "core/quantity.h"
#include "experiment/diagnosis/causes.h"

namespace weft::experiment {
namespace {

constexpr double kLargeWait = 0.25;

}  // namespace

void find_stragglers(Evidence& evidence, Findings& findings) {
  const CollectiveResult* worst = nullptr;
  std::int64_t count = 0;
  for (const CollectiveResult& one : evidence.result.collectives) {
    const Time wait = one.waiting.longest.value_or(Time{});
    if (!one.time || !evidence.is_long(wait) || share_of(wait, *one.time) < kLargeWait) continue;
    ++count;
    if (worst == nullptr || wait > worst->waiting.longest) worst = &one;
  }
  if (worst == nullptr) return;

  const Waiting& waiting = worst->waiting;
  const std::int64_t others = waiting.last_count - 1;
  findings.add(
      "straggler",
      fmt::format(
          "In the {} {} of {}, ranks waited up to {} for {}{} to start, which is "
          "{:.0f}% of its {}. No algorithm can finish before its last rank starts.{}",
          name_of(worst->requested), spelt_out(worst->operation), to_text(worst->size),
          about(*waiting.longest), waiting.last.value_or(""),
          others > 0 ? " and " + count_of(others, "other") : "",
          share_of(*waiting.longest, *worst->time) * 100, about(*worst->time),
          count > 1 ? fmt::format(" The like holds for {}.", count_of(count - 1, "more collective"))
                    : ""));
}

}  // namespace weft::experiment
