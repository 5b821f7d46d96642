/// What a port tells of its queues.
#include <set>

#include "switchd/switch_port.h"

namespace weft::switchd {

void SwitchPort::report(Time now, LiveCounters& counters) const {
  for (LaneReport lane : ethernet_.lanes(now)) {
    lane.queued = queued(lane.priority);
    const auto& own = lanes_[number(lane.priority)];
    lane.queue_max = std::max(lane.queued, own ? own->occupancy.peak() : Bytes{});
    counters.lanes.push_back(lane);
  }
}

void SwitchPort::read(Time at, Readings& readings) {
  // A priority may wait before it has sent anything, and counts as changed while it does.
  for (const Priority priority : waiting_) ethernet_.lane(priority);
  ethernet_.read(at, readings, [&](Readings::Lane& reading) {
    Lane* const lane = lanes_[number(reading.priority)].get();
    if (lane == nullptr) return;
    if (readings.ends_warm_up) lane->occupancy.settle(at);
    reading.total.queue_peak = lane->occupancy.poll_peak(at);
    if (!is_plain_) reading.total.paused += at - std::min(at, starved_since(reading.priority));
  });
  if (!readings.ends_warm_up) return;
  counted_from_ = at;
  for (const auto& lane : lanes_) {
    if (lane) lane->occupancy.restart(at);
  }
}

void SwitchPort::report_blockages(Time now, NodeReport& report) const {
  for (const Priority priority : waiting_) {
    if (!credits_ && held_until(now, priority) <= now) continue;
    std::set<PortId> sources;
    const auto note = [&](const Frame& frame) { sources.insert(frame.ingress); };
    lane_at(priority).frames.for_each(note);
    if (takes_turns_) turns_at(priority).queues.for_each(note);
    for (const PortId source : sources) {
      report.blockages.push_back({source, ethernet_.link().port(), priority});
    }
  }
}

void SwitchPort::finish(Time now, Time end, NodeReport& report) {
  for (std::size_t index = 0; index < kPriorities; ++index) {
    if (!lanes_[index]) continue;
    Occupancy& occupancy = lanes_[index]->occupancy;
    occupancy.settle(end);
    if (occupancy.peak() == Bytes{}) continue;
    LaneReport& lane = ethernet_.lane(static_cast<Priority>(index));
    lane.queue_mean = occupancy.mean();
    lane.queue_p50 = occupancy.percentile(50);
    lane.queue_p99 = occupancy.percentile(99);
    lane.queue_max = occupancy.peak();
  }
  for (const Priority priority : credits_ ? waiting_ : PrioritySet{}) {
    LaneReport& lane = ethernet_.lane(priority);
    lane.stuck = true;
    lane.paused += end - std::min(end, starved_since(priority));
  }
  report_blockages(now, report);
  ethernet_.finish(now, end, waiting_, report);
}

}  // namespace weft::switchd
