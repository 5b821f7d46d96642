#include "switchd/watchdog.h"

namespace weft::switchd {

void Watchdog::configure(const WatchdogSettings& settings) {
  detect_ = settings.detection_time();
  restore_ = settings.restoration_time();
  action_ = settings.action.value_or(WatchdogAction::kDrop);
}

[[gnu::noinline]] void Watchdog::watch(NodeContext& context, const roce::EthernetPort& port,
                                       PrioritySet waiting) {
  const Time now = context.now();
  for (std::size_t index = 0; index < kPriorities; ++index) {
    const auto priority = static_cast<Priority>(index);
    const Time paused_until = port.paused_until(priority);
    const bool storm = in_storm(now, priority);
    if (storm) storm_until_[index] = paused_until + restore_;
    Time& since = stalled_since_[index];
    if (storm || paused_until <= now || !waiting.contains(priority)) {
      since = kNever;
    } else {
      since = std::min(since, now);
      alarm_.ring_by(context, since + detect_);
    }
  }
}

PrioritySet Watchdog::poll_trips(NodeContext& context, const roce::EthernetPort& port,
                                 PrioritySet waiting) {
  const Time now = context.now();
  alarm_.on_ring(now);
  PrioritySet tripped;
  for (const Priority priority : waiting) {
    const Time paused_until = port.paused_until(priority);
    if (paused_until <= now || stalled_since_[number(priority)] > now - detect_) continue;
    storm_until_[number(priority)] = paused_until + restore_;
    tripped.insert(priority);
  }
  watch(context, port, waiting);
  return tripped;
}

}  // namespace weft::switchd
