#include "runtime/recorder.h"

namespace weft::runtime {

Time Recorder::next_reading() const {
  const Time next = plan_.points == 0 ? kNever : log_.step * (last_reading_ / log_.step + 1);
  return last_reading_ < plan_.warm_up ? std::min(next, plan_.warm_up) : next;
}

void Recorder::read_until(Node& node, Time now) {
  for (; due_ <= now; due_ = next_reading()) {
    if (read(node, due_)) continue;
    // An idle node stays so until its next event, and a timer that finds nothing to do must not
    // stretch the series.
    const Time skipped = std::max(last_reading_, log_.step * (now / log_.step));
    if (last_reading_ < plan_.warm_up && skipped >= plan_.warm_up) read(node, plan_.warm_up);
    last_reading_ = skipped;
  }
}

inline std::uint32_t Recorder::source_of(PortId port, Priority priority) {
  const std::size_t key = number(port) * kPriorities + number(priority);
  return key < lane_sources_.size() && lane_sources_[key] != 0 ? lane_sources_[key] - 1
                                                               : add_lane(port, priority);
}

std::uint32_t Recorder::add_lane(PortId port, Priority priority) {
  const std::size_t key = number(port) * kPriorities + number(priority);
  lane_sources_.resize(std::max(lane_sources_.size(), key + 1));
  sources_.push_back({.index = static_cast<std::uint32_t>(history_.lanes.size())});
  history_.lanes.push_back({.warm_up = {port, priority}});
  lane_sources_[key] = static_cast<std::uint32_t>(sources_.size());
  return lane_sources_[key] - 1;
}

inline bool Recorder::book(std::uint32_t source, const Sample& total) {
  Source& own = sources_[source];
  const Sample& before = own.last_reading;
  const Sample step{total.sent - before.sent, total.paused - before.paused, total.queue_peak,
                    total.ecn_marks - before.ecn_marks, total.buffer_drops - before.buffer_drops};
  if (step == Sample{}) return false;
  own.last_reading = total;
  own.longest_queue.raise_to(step.queue_peak);
  if (plan_.points == 0) return false;

  const bool has_moved = step.sent > Bytes{};
  if (!finer_.empty() && has_moved) finer_.clear();
  while (point_ >= plan_.points) {
    if (!has_moved) finer_.push_back(log_);
    double_step();
  }
  Entry& entry = log_.entries.emplace_back();
  entry.sample = step;
  entry.source = source;
  entry.point = static_cast<std::uint32_t>(point_);
  return true;
}

bool Recorder::read(Node& node, Time at) {
  thread_local Readings scratch;
  Readings& readings = scratch;
  readings.wants_all = readings.ends_warm_up = at == plan_.warm_up;
  readings.lanes.clear();
  readings.jobs.clear();
  node.read(at, readings);

  point_ = last_reading_ / log_.step;
  bool active = false;
  for (const Readings::Lane& lane : readings.lanes) {
    const std::uint32_t source = source_of(lane.port, lane.priority);
    // A frame may be leaving, though no whole byte of it has left since the last reading.
    const bool was_busy = std::exchange(sources_[source].busy, lane.busy) != lane.busy;
    active = book(source, lane.total) || was_busy || active;
  }
  for (std::uint32_t index = 0; index < readings.jobs.size(); ++index) {
    if (index == job_sources_.size()) {
      job_sources_.push_back(static_cast<std::uint32_t>(sources_.size()));
      sources_.push_back({.index = index, .is_job = true});
      history_.jobs.push_back({readings.jobs[index].job});
    }
    active = book(job_sources_[index], {.sent = readings.jobs[index].delivered}) || active;
  }
  if (readings.ends_warm_up) note_warm_up(node.counters(at), readings);
  last_reading_ = at;
  return active;
}

void Recorder::note_warm_up(const LiveCounters& counters, const Readings& readings) {
  const auto counts_of = [&](const auto& lane) -> LaneReport& {
    const std::uint32_t source = source_of(lane.port, lane.priority);
    return history_.lanes[sources_[source].index].warm_up;
  };
  for (const LaneReport& lane : counters.lanes) counts_of(lane) = lane;
  for (const Readings::Lane& lane : readings.lanes) {
    LaneReport& counts = counts_of(lane);
    counts.busy = lane.busy;
    counts.wire_bytes = lane.total.sent;
    counts.paused = lane.total.paused;
  }
  for (Source& source : sources_) source.longest_queue = Bytes{};
}

void Recorder::double_step() {
  log_.step = log_.step * 2;
  point_ /= 2;
  std::vector<Entry*> latest(sources_.size());
  auto kept = log_.entries.begin();
  for (Entry entry : log_.entries) {
    entry.point /= 2;
    Entry*& own = latest[entry.source];
    if (own != nullptr && own->point == entry.point) {
      own->sample += entry.sample;
    } else {
      own = &(*kept++ = entry);
    }
  }
  log_.entries.erase(kept, log_.entries.end());
}

void Recorder::write_series(Time end) {
  const auto finest =
      std::ranges::find_if(finer_, [&](const Log& log) { return end / log.step < plan_.points; });
  const Log& log = finest == finer_.end() ? log_ : *finest;
  history_.step = log.step;
  // Backwards, so that each series gets its whole length at once.
  for (auto entry = log.entries.rbegin(); entry != log.entries.rend(); ++entry) {
    const auto add = [&](auto& series, const auto& point) {
      if (series.empty()) series.resize(entry->point + 1);
      series[entry->point] += point;
    };
    const Source& source = sources_[entry->source];
    if (source.is_job) {
      add(history_.jobs[source.index].series, entry->sample.sent);
    } else {
      add(history_.lanes[source.index].series, entry->sample);
    }
  }
}

History Recorder::finish(Node& node, Time now, Time end) {
  if (plan_.points == 0 && plan_.warm_up == Time{}) return {};
  // So that the last reading holds what happened at the very end.
  const Time after = std::max(now, end) + Time{1};
  catch_up(node, after);
  if (after > last_reading_) read(node, after);
  write_series(end);
  for (const Source& source : sources_) {
    if (!source.is_job) history_.lanes[source.index].warm_up.queue_max = source.longest_queue;
  }
  return std::move(history_);
}

}  // namespace weft::runtime
