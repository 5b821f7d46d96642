/// The sending end of a real link: it stamps frames, and holds back those for which the peer's ring
/// has no room.
#pragma once

#include <deque>

#include "runtime/board.h"
#include "runtime/port.h"

namespace weft::runtime {

class Outbox {
 public:
  Outbox(Port& port, LinkCounts& counts) : port_(port), counts_(counts) {}
  Outbox(const Outbox&) = delete;
  Outbox(Outbox&&) = default;

  /// In order of arrival.
  void queue(FramePtr frame, Time arrival) { backlog_.push_back({std::move(frame), arrival}); }
  [[nodiscard]] std::size_t backlog() const { return backlog_.size(); }
  [[nodiscard]] bool can_transmit() const { return !backlog_.empty() && room() > 0; }
  /// Needs `can_transmit`. Sends what fits, counts it as sent, and returns the earliest arrival.
  Time transmit();
  void clear() { backlog_.clear(); }

 private:
  struct Departure {
    FramePtr frame;
    Time arrival;
  };
  [[nodiscard]] std::size_t room() const {
    return Port::kMostInFlight - (counts_.sent - counts_.received);
  }

  Port& port_;
  LinkCounts& counts_;
  std::deque<Departure> backlog_;
};

}  // namespace weft::runtime
