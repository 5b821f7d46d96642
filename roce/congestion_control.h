/// What a queue pair asks of a congestion control algorithm.
#pragma once

#include "core/units.h"

namespace weft::roce {

/// One for each queue pair, serving both its sending and its receiving half. Time never goes back
/// between calls. An algorithm has no timers: it catches up with `now` when it is called.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  /// The rate, on the wire, at which to pace the packet that leaves now.
  virtual Rate rate(Time now) = 0;
  virtual void on_cnp(Time now) = 0;
  /// A packet arrived with a congestion mark. True if its sender should get a CNP.
  virtual bool on_marked_packet(Time now) = 0;
};

}  // namespace weft::roce
