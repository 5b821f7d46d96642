/// One end of a link: serialisation on the way out, loss and outages on the way in.
#pragma once

#include "core/node.h"

namespace weft {

class LinkEnd {
 public:
  LinkEnd(PortId port, const LinkPlan& plan)
      : rate_(plan.rate), delay_(plan.delay), port_(port), protocol_(plan.protocol) {
    if (!plan.changes.empty()) condition().changes = plan.changes;
  }

  [[nodiscard]] PortId port() const { return port_; }
  [[nodiscard]] Rate rate() const { return rate_; }
  [[nodiscard]] Time idle_from() const { return idle_from_; }
  [[nodiscard]] bool is_dead() const {
    return ever_changed_ && (!condition_->up || condition_->loss == 1);
  }
  [[nodiscard]] Protocol protocol() const { return protocol_; }
  [[nodiscard]] Bytes charge(const Frame& frame) const {
    return protocol_ == Protocol::kEthernet ? frame.wire_size() : charge_for(protocol_, frame);
  }

  /// Needs an idle link. Returns how long the frame occupies it. A dead link takes frames too:
  /// it is the receiver that drops them.
  Time transmit(NodeContext& context, FramePtr frame) {
    const Bytes size = charge(*frame);
    return transmit(context, std::move(frame), size);
  }
  /// For a caller that has the frame's `charge` already.
  Time transmit(NodeContext& context, FramePtr frame, Bytes size) {
    const Time span = time_to_send(size, rate_);
    idle_from_ = context.now() + span;
    context.send(port_, std::move(frame), idle_from_ + delay_);
    return span;
  }

  /// False for a frame whose flight overlapped an outage, or that chance takes.
  bool survives(Time now, const Frame& frame, Random& random) const {
    if (!ever_changed_) return true;
    const Condition& state = *condition_;
    if (!state.up || (state.up_since && began_before_up(now - delay_, charge(frame)))) return false;
    return state.loss == 0 || !random.chance(state.loss);
  }

  /// Whether chance damages a frame that has survived.
  bool corrupts(Random& random) const {
    return ever_changed_ && condition_->corruption > 0 && random.chance(condition_->corruption);
  }
  /// False as long as every frame arrives as it left.
  [[nodiscard]] bool has_changed() const { return ever_changed_; }

  /// Sets `timer` once for each change; each expiry calls for `apply_next_change`.
  void schedule_changes(NodeContext& context, Timer timer) const {
    if (!condition_) return;
    for (const LinkChange& change : condition_->changes) context.set_timer(change.at, timer);
  }

  /// These are true if the link has come back up.
  bool apply_next_change() {
    Condition& state = *condition_;
    const LinkChange& change = state.changes[state.applied++];
    rate_ = state.rate_under(change);
    state.slowest.lower_to(rate_);
    state.corruption = change.corruption;
    return apply(change);
  }
  bool apply(Time now, const LinkUpdate& update) {
    Condition& state = condition();
    rate_ = state.healthy_rate = update.rate;
    state.slowest.lower_to(rate_);
    const bool came_up =
        apply({now, update.up.value_or(state.up), update.loss.value_or(state.loss)});
    // An idle node takes an update only when a frame comes, which may be long after the change.
    if (came_up) state.up_since.reset();
    return came_up;
  }

 private:
  struct Condition {
    Rate healthy_rate;
    /// Of all its rates so far.
    Rate slowest;
    bool up = true;
    std::uint32_t applied = 0;
    double loss = 0;
    double corruption = 0;
    std::optional<Time> up_since;
    std::vector<LinkChange> changes;

    [[nodiscard]] Rate rate_under(const LinkChange& change) const {
      return std::min(healthy_rate, change.rate.value_or(kUnlimited));
    }
  };

  /// Of a frame whose last bit left at `end`. It kept the rate at which it began, which need not be
  /// the present one. Just after a rise in rate two beginnings may fit. The later one counts,
  /// since only one frame can span the rise and many may follow it.
  [[nodiscard, gnu::noinline]] bool began_before_up(Time end, Bytes size) const {
    const Condition& state = *condition_;
    const Time earliest = end - time_to_send(size, state.slowest);
    if (earliest >= *state.up_since) return false;
    Time until = kNever;
    for (std::uint32_t count = state.applied; until >= earliest; --count) {
      const LinkChange change =
          count > 0 ? state.changes[count - 1] : LinkChange{earliest - Time{1}};
      const Time start = end - time_to_send(size, state.rate_under(change));
      if (start >= change.at && start <= until) return start < *state.up_since;
      until = change.at;
    }
    return false;
  }

  Condition& condition() {
    if (!condition_) condition_ = std::make_unique<Condition>(Condition{rate_, rate_});
    return *condition_;
  }

  bool apply(const LinkChange& change) {
    Condition& state = *condition_;
    ever_changed_ = true;
    state.loss = change.loss;
    if (std::exchange(state.up, change.carries()) || !state.up) return false;
    state.up_since = change.at;
    return true;
  }

  Time idle_from_;
  Rate rate_;
  Time delay_;
  PortId port_;
  Protocol protocol_;
  bool ever_changed_ = false;
  /// Null on a link without faults.
  std::unique_ptr<Condition> condition_;
};

}  // namespace weft
