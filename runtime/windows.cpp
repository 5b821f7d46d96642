#include "runtime/windows.h"

#include "core/errors.h"
#include "roce/pause.h"

namespace weft::runtime {
namespace {

/// The end is judged at multiples of this, which no window crosses, so that it does not depend on
/// how long the windows are.
constexpr Time kCheckpointPeriod = microseconds(100);
/// About half of what a count of picoseconds can hold.
constexpr Time kLongestRun = seconds(std::int64_t{50} * 24 * 3600);

Time checkpoint_before(Time time) { return kCheckpointPeriod * (time / kCheckpointPeriod); }

}  // namespace

std::vector<Side> sides_of(std::span<const NodePlan* const> nodes) {
  std::vector<Side> sides(nodes.size());
  std::vector<bool> seen(nodes.size());
  for (std::size_t start = 0; start < nodes.size(); ++start) {
    if (seen[start]) continue;
    seen[start] = true;
    for (std::vector open{start}; !open.empty();) {
      const std::size_t node = open.back();
      open.pop_back();
      const Side across = sides[node] == Side::kFirst ? Side::kSecond : Side::kFirst;
      for (const LinkPlan& link : nodes[node]->links) {
        const std::size_t peer = number(link.peer);
        if (seen[peer] && sides[peer] != across) return std::vector<Side>(nodes.size());
        if (!seen[peer]) open.push_back(peer);
        seen[peer] = true;
        sides[peer] = across;
      }
    }
  }
  return sides;
}

WindowRule WindowRule::of(std::span<const NodePlan* const> nodes) {
  WindowRule rule{.lookahead = kCheckpointPeriod,
                  .has_two_sides = std::ranges::count(sides_of(nodes), Side::kSecond) > 0};
  for (const NodePlan* node : nodes) {
    for (const LinkPlan& link : node->links) {
      rule.lookahead = std::min(rule.lookahead,
                                link.delay + time_to_send(least_charge(link.protocol), link.rate));
      Rate slowest = link.rate;
      for (const LinkChange& change : link.changes) {
        slowest = std::min(slowest, change.rate.value_or(slowest));
      }
      rule.grace =
          std::max(rule.grace, (roce::pause_time(roce::kLongestPause, slowest) + link.delay) * 2);
    }
  }
  return rule;
}

std::optional<Window> WindowRule::next_window(const SideOutlooks& fabric) const {
  const auto [next, horizon, last_arrival] = fabric.both();
  if (next == kNever) return std::nullopt;
  const Time checkpoint = checkpoint_before(next);
  if (checkpoint > horizon + grace) return std::nullopt;
  if (next > kLongestRun) {
    throw InputError("the run passed 50 days of virtual time; use smaller sizes or higher rates");
  }
  // The earliest at which a neighbour can send: of itself, or in answer to this side.
  const Time across =
      has_two_sides ? std::min(std::max(fabric.first.next, fabric.second.next), next + lookahead)
                    : next;
  return Window{std::min(across + lookahead, checkpoint + kCheckpointPeriod),
                next == fabric.first.next ? Side::kFirst : Side::kSecond};
}

Time WindowRule::stop_time(const Outlook& fabric) {
  return fabric.next == kNever ? fabric.horizon : checkpoint_before(fabric.next);
}

}  // namespace weft::runtime
