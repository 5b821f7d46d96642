/// Keeps a node's time series in bounded memory, by reading its counters between events. When a
/// series is full its step doubles, so sums stay exact and peaks are kept.
#pragma once

#include "core/node.h"

namespace weft::runtime {

class Recorder {
 public:
  explicit Recorder(RecordingPlan plan) : plan_(plan), log_{.step = plan.first_step} {
    due_ = next_reading();
  }

  /// Call before each event.
  void catch_up(Node& node, Time now) {
    if (now >= due_) read_until(node, now);
  }
  /// Before the node's own `finish`. `end` is when the fabric's last frame arrived; the node's
  /// clock is far past it if the run was stuck.
  History finish(Node& node, Time now, Time end);

 private:
  /// A lane, or a job, whose deliveries count as `sent`.
  struct Source {
    Sample last_reading;
    /// Since the warm-up.
    Bytes longest_queue;
    /// At the last reading.
    Time busy;
    /// Its index among the history's lanes or jobs.
    std::uint32_t index = 0;
    bool is_job = false;
  };
  struct Entry {
    Sample sample;
    std::uint32_t source = 0;
    std::uint32_t point = 0;
  };
  /// The steps in which something happened, in order of time. A reading thus writes to one place,
  /// where a series for each lane would cost it a cache miss for each.
  struct Log {
    Time step;
    std::vector<Entry> entries;
  };

  [[nodiscard]] Time next_reading() const;
  void read_until(Node& node, Time now);
  /// Books what happened since the last reading. False if nothing did.
  bool read(Node& node, Time at);
  void note_warm_up(const LiveCounters& counters, const Readings& readings);
  std::uint32_t source_of(PortId port, Priority priority);
  std::uint32_t add_lane(PortId port, Priority priority);
  bool book(std::uint32_t source, const Sample& total);
  void double_step();
  /// Of the finest log that reaches `end`.
  void write_series(Time end);

  Time due_;
  RecordingPlan plan_;
  Time last_reading_;
  /// During a reading, the step that it belongs to.
  std::int64_t point_ = 0;
  Log log_;
  /// The log before each doubling since a frame last moved here. The wait that proves a deadlock is
  /// far longer than the run before it, and must not blur that.
  std::vector<Log> finer_;
  std::vector<Source> sources_;
  /// By port and priority, one more than the lane's index in `sources_`; and by job that index.
  std::vector<std::uint32_t> lane_sources_;
  std::vector<std::uint32_t> job_sources_;
  /// Without series until the end.
  History history_;
};

}  // namespace weft::runtime
