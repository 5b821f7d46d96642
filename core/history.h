/// What a node records of a run over time, and what a runtime reads from it to do so.
#pragma once

#include "core/lane_report.h"

namespace weft {

struct RecordingPlan {
  /// Ports' statistics begin here.
  Time warm_up;
  /// The most that a series holds; an even number. Zero records none.
  std::uint32_t points = 0;
  /// A microsecond times a power of two.
  Time first_step = microseconds(1);

  WEFT_FIELDS(warm_up, points, first_step)
};

/// The flows with lower ids than this get a series each.
inline constexpr JobId kTracedJobs{64};

/// One step of a lane's series.
struct Sample {
  Bytes sent;
  Time paused;
  Bytes queue_peak;
  std::uint32_t ecn_marks = 0;
  std::uint32_t buffer_drops = 0;

  /// Makes one step of two.
  Sample& operator+=(const Sample& later) {
    sent += later.sent;
    paused += later.paused;
    queue_peak.raise_to(later.queue_peak);
    ecn_marks += later.ecn_marks;
    buffer_drops += later.buffer_drops;
    return *this;
  }
  bool operator==(const Sample&) const = default;

  WEFT_FIELDS(sent, paused, queue_peak, ecn_marks, buffer_drops)
};

/// A node's counts from the start of the run up to one instant.
struct Readings {
  /// A frame that is leaving counts as far as it has left.
  struct Lane {
    PortId port{};
    Priority priority{};
    Time busy;
    /// Its peak is since the last reading.
    Sample total;
  };
  struct Job {
    JobId job{};
    Bytes delivered;
  };

  /// Set by the runtime: the queues' percentiles start afresh.
  bool ends_warm_up = false;
  /// Otherwise a lane that has not changed since the last reading may be left out.
  bool wants_all = false;
  std::vector<Lane> lanes;
  /// The same ones each time.
  std::vector<Job> jobs;
};

/// Makes one step of every `factor`.
template <class Point>
void coarsen(std::vector<Point>& series, std::size_t factor) {
  if (factor == 1) return;
  std::size_t steps = 0;
  for (std::size_t first = 0; first < series.size(); first += factor) {
    Point sum = series[first];
    for (std::size_t index = first + 1; index < std::min(first + factor, series.size()); ++index) {
      sum += series[index];
    }
    series[steps++] = sum;
  }
  series.resize(steps);
}

struct LaneHistory {
  /// The lane's counts when the warm-up ended, and its longest queue since.
  LaneReport warm_up;
  std::vector<Sample> series;

  WEFT_FIELDS(warm_up, series)
};

struct JobHistory {
  JobId job{};
  /// The payload that this node accepted in each step.
  std::vector<Bytes> series;

  WEFT_FIELDS(job, series)
};

/// Series start at time zero, and end where nothing more happened.
struct History {
  /// A microsecond times a power of two.
  Time step = microseconds(1);
  std::vector<LaneHistory> lanes;
  std::vector<JobHistory> jobs;

  WEFT_FIELDS(step, lanes, jobs)
};

}  // namespace weft
