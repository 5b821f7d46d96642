/// One end of a link: serialisation on the way out, loss and outages on the way in.
#pragma once

#include "core/node.h"

namespace weft {

class LinkEnd {
 public:
  LinkEnd(PortId port, const LinkPlan& plan)
      : rate_(plan.rate), delay_(plan.delay), port_(port), changes_(plan.changes) {}

  [[nodiscard]] PortId port() const { return port_; }
  [[nodiscard]] Rate rate() const { return rate_; }
  [[nodiscard]] Time idle_from() const { return idle_from_; }

  /// Needs an idle link. Returns how long the frame occupies it. A dead link takes frames too:
  /// it is the receiver that drops them.
  Time transmit(NodeContext& context, FramePtr frame) {
    const Time span = time_to_send(frame->wire_size(), rate_);
    idle_from_ = context.now() + span;
    context.send(port_, std::move(frame), idle_from_ + delay_);
    return span;
  }

  /// False for a frame whose flight overlapped an outage, or that chance takes.
  bool survives(Time now, const Frame& frame, Random& random) const {
    if (applied_ == 0) return true;
    const LinkChange& state = changes_[applied_ - 1];
    if (!state.up || now - delay_ - time_to_send(frame.wire_size(), rate_) < up_since_)
      return false;
    return state.loss == 0 || !random.chance(state.loss);
  }

  /// Sets `timer` once for each change; each expiry calls for `apply_next_change`.
  void schedule_changes(NodeContext& context, Timer timer) const {
    for (const LinkChange& change : changes_) context.set_timer(change.at, timer);
  }

  /// True if the link has come back up.
  bool apply_next_change() {
    const bool was_up = applied_ == 0 || changes_[applied_ - 1].up;
    const LinkChange& change = changes_[applied_++];
    if (was_up || !change.up) return false;
    up_since_ = change.at;
    return true;
  }

 private:
  Time idle_from_;
  Rate rate_;
  Time delay_;
  PortId port_;
  std::uint32_t applied_ = 0;
  Time up_since_;
  std::vector<LinkChange> changes_;
};

}  // namespace weft
