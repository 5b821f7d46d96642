#include "switchd/switch_port.h"

#include "roce/ipv4.h"

namespace weft::switchd {

SwitchPort::SwitchPort(const SwitchPlan& plan, PortId port, Timer wake)
    : ethernet_(plan.node, port),
      takes_turns_(plan.in_host || plan.node.links[number(port)].has_credits()),
      alarm_(wake),
      marker_({}, ethernet_.link().rate()) {
  const LinkPlan& link = plan.node.links[number(port)];
  if (link.has_credits()) {
    // A frame keeps its credit while it is in the pipeline.
    credits_ = std::make_unique<Credits>(
        link.credits, plan.extra_credits + bytes_in(plan.settings.latency, link.rate));
  }
}

[[gnu::noinline]] SwitchPort::Lane& SwitchPort::add_lane(Priority priority) {
  lanes_[number(priority)] = std::make_unique<Lane>(
      Lane{{}, Occupancy{counted_from_}, takes_turns_ ? std::make_unique<Turns>() : nullptr});
  return lane_at(priority);
}

void SwitchPort::prefetch_step(int step) const {
  if (step == 0) ethernet_.prefetch_counters();
  if (step == 0 && credits() != nullptr) credits_->prefetch_accounts();
  // On a port that takes turns, every frame goes through its lane.
  PrioritySet priorities = waiting_;
  if (takes_turns_ && lanes_[number(roce::kDataPriority)]) priorities.insert(roce::kDataPriority);
  for (const Priority priority : priorities) {
    const Lane& lane = lane_at(priority);
    if (step == 0) {
      prefetch(&lane, sizeof lane);
    } else if (takes_turns_) {
      prefetch(lane.turns.get(), sizeof(Turns));
    } else {
      prefetch(&lane.frames.front());
      lane.occupancy.prefetch_bin();
    }
  }
}

void SwitchPort::configure(const SwitchSettings& settings, Bytes largest_frame, Timer watchdog) {
  EcnSettings ecn = settings.ecn;
  ecn.enabled = ecn.enabled && ethernet_.link().protocol() == Protocol::kEthernet;
  marker_ = {ecn, ethernet_.link().rate()};

  if (const auto* weighted = std::get_if<WeightedScheduling>(&settings.scheduling)) {
    if (!weights_) weights_ = std::make_unique<WeightedScheduler>();
    weights_->configure(*weighted, largest_frame + kFraming);
  } else {
    weights_.reset();
  }
  if (settings.pfc.watchdog.is_on() && !credits_) {
    if (!watchdog_) watchdog_ = std::make_unique<Watchdog>(watchdog);
    watchdog_->configure(settings.pfc.watchdog);
  } else {
    watchdog_.reset();
  }
  is_plain_ = !takes_turns_ && !watchdog_;
}

SwitchPort::Prospect SwitchPort::prospect_for(Time now, const Frame& frame) const {
  const auto is_paused = [&](Priority priority) {
    return credits_ ? starved_since(priority) != kNever : ethernet_.paused_until(priority) > now;
  };
  Bytes ahead = expected_ + frame.size();
  for (const Priority priority : waiting_) {
    if (priority == frame.priority || !is_paused(priority)) ahead += queued(priority);
  }
  const LinkEnd& link = ethernet_.link();
  return {link.is_dead(), is_paused(frame.priority) || drops(now, frame.priority),
          std::max(link.idle_from() - now, Time{}) + time_to_send(ahead, link.rate())};
}

PrioritySet SwitchPort::poll_trips(NodeContext& context) {
  if (!watchdog_) return {};
  const PrioritySet tripped = watchdog_->poll_trips(context, ethernet_, waiting_);
  for (const Priority priority : tripped) ++ethernet_.lane(priority).watchdog_trips;
  return tripped;
}

std::optional<SwitchPort::Departure> SwitchPort::drop_waiting(Time now, Priority priority) {
  if (!waiting_.contains(priority)) return std::nullopt;
  Lane& lane = lane_at(priority);
  LaneQueues* const queues = takes_turns_ ? &lane.turns->queues : nullptr;
  const auto any = [](VirtualLane /*lane*/, const Frame& /*first*/) { return true; };
  const QueueChoice choice = queues != nullptr ? *queues->find(any) : QueueChoice{};
  const FramePtr frame = queues != nullptr ? queues->pop(choice) : lane.frames.pop();
  if (queues != nullptr ? queues->empty() : lane.frames.empty()) waiting_.erase(priority);
  if (!choice.is_own()) lane.occupancy.change(now, Bytes{} - frame->size());
  ++ethernet_.lane(priority).buffer_drops;
  return Departure::of(*frame, choice.is_own());
}

Time SwitchPort::refresh_period() const {
  return roce::pause_refresh_period(ethernet_.link().rate());
}

void SwitchPort::pause_peer(Priority priority) {
  peer_paused_.insert(priority);
  to_announce_.insert(priority);
}

void SwitchPort::resume_peer(Priority priority) {
  peer_paused_.erase(priority);
  to_announce_.insert(priority);
}

void SwitchPort::hold_peer(PrioritySet priorities) {
  for (const Priority priority : std::exchange(peer_held_, priorities)) {
    if (!priorities.contains(priority)) to_announce_.insert(priority);
  }
  renew_pauses();
}

PrioritySet SwitchPort::pauses_in_force() const { return peer_paused_ | peer_held_; }

void SwitchPort::renew_pauses() {
  for (const Priority priority : pauses_in_force()) to_announce_.insert(priority);
}

bool SwitchPort::poll_refresh(Time now) {
  if (now < refresh_at_) return false;
  refresh_at_ = kNever;
  if (!credits_) return true;
  for (const Priority priority : waiting_) {
    turns_at(priority).queues.find([&](VirtualLane lane, const Frame& first) {
      if (!credits_->allow(priority, lane, first.size())) credits_->ask(priority, lane);
      return false;
    });
  }
  return false;
}

bool SwitchPort::serve(NodeContext& context, Random& random, Departure& departure) {
  if (!is_plain_ && watchdog_) watchdog_->watch(context, ethernet_, waiting_);
  bool has_sent = false;
  if (ethernet_.link().idle_from() <= context.now()) {
    if (!to_announce_.empty()) {
      send_pause(context);
    } else if (credits() != nullptr && credits_->has_credit()) {
      ethernet_.transmit(context, credits_->poll_credit());
    } else {
      has_sent = waiting_.has_several() && weights_ ? send_by_weight(context, random, departure)
                                                    : send_most_urgent(context, random, departure);
    }
  }
  set_alarm(context);
  return has_sent;
}

// Each pause frame renews every pause in force, so one deadline serves them all.
[[gnu::noinline]] void SwitchPort::send_pause(NodeContext& context) {
  const PrioritySet paused = pauses_in_force();
  ethernet_.transmit(context, roce::pause_for(paused, std::exchange(to_announce_, {})));
  refresh_at_ = paused.empty() ? kNever : context.now() + refresh_period();
}

bool SwitchPort::send_most_urgent(NodeContext& context, Random& random, Departure& departure) {
  for (const Priority priority : waiting_) {
    if (send_from(context, priority, random, departure)) return true;
  }
  return false;
}

[[gnu::noinline]] bool SwitchPort::send_by_weight(NodeContext& context, Random& random,
                                                  Departure& departure) {
  for (PrioritySet ready = waiting_; !ready.empty();) {
    const Priority priority = weights_->pick(ready);
    const Bytes before = ethernet_.lane(priority).wire_bytes;
    if (send_from(context, priority, random, departure)) {
      weights_->charge(priority, ethernet_.lane(priority).wire_bytes - before);
      return true;
    }
    ready.erase(priority);
  }
  return false;
}

inline bool SwitchPort::send_from(NodeContext& context, Priority priority, Random& random,
                                  Departure& departure) {
  if (credits() == nullptr && held_until(context.now(), priority) > context.now()) {
    return false;
  }
  if (takes_turns_) return send_in_turn(context, priority, random, departure);
  FrameQueue& frames = lane_at(priority).frames;
  FramePtr frame = frames.pop();
  if (frames.empty()) {
    waiting_.erase(priority);
  } else {
    prefetch(&frames.front());
  }
  send(context, std::move(frame), {}, random, departure);
  return true;
}

bool SwitchPort::send_in_turn(NodeContext& context, Priority priority, Random& random,
                              Departure& departure) {
  const Time now = context.now();
  auto& [queues, starved_since] = turns_at(priority);
  // A dead link brings no credit back, and takes frames as any dead link does.
  const bool needs_credit = credits_ && !ethernet_.link().is_dead();
  const auto choice = queues.find([&](VirtualLane lane, const Frame& first) {
    if (!needs_credit || credits_->allow(priority, lane, first.size())) return true;
    if (refresh_at_ == kNever) refresh_at_ = now + refresh_period();
    return false;
  });
  if (!choice) {
    starved_since.lower_to(now);
    return false;
  }
  if (starved_since != kNever) {
    ethernet_.lane(priority).paused += now - std::exchange(starved_since, kNever);
  }
  FramePtr frame = queues.pop(*choice);
  if (queues.empty()) waiting_.erase(priority);
  if (credits_) credits_->spend(priority, choice->lane, frame->size());
  send(context, std::move(frame), *choice, random, departure);
  return true;
}

void SwitchPort::send(NodeContext& context, FramePtr frame, QueueChoice choice, Random& random,
                      Departure& departure) {
  const Priority priority = frame->priority;
  departure = Departure::of(*frame, choice.is_own());
  if (!choice.is_own()) {
    Occupancy& occupancy = lane_at(priority).occupancy;
    occupancy.change(context.now(), Bytes{} - departure.size);
    if (marker_.should_mark(occupancy.length(), random)) mark(*frame);
    if (roce::carries_telemetry(*frame)) stamp(context.now(), *frame, occupancy.length());
  }
  ethernet_.transmit(context, std::move(frame), choice.lane);
}

[[gnu::noinline]] void SwitchPort::mark(Frame& frame) {
  using enum roce::Ecn;
  const auto ip = roce::find_ipv4(frame.header_bytes());
  if (!ip || ip->ecn() == kNotCapable || ip->ecn() == kCongested) return;
  roce::rewrite(frame, *ip, [](roce::Ipv4Header& header) { header.tos |= number(kCongested); });
  ++ethernet_.lane(frame.priority).ecn_marks;
}

[[gnu::noinline]] void SwitchPort::stamp(Time now, Frame& frame, Bytes queued) {
  if (ethernet_.link().protocol() != Protocol::kEthernet) return;
  roce::stamp_telemetry(
      frame, {now, ethernet_.link().rate(), queued, ethernet_.lane(frame.priority).wire_bytes});
}

void SwitchPort::set_alarm(NodeContext& context) {
  const Time idle_from = ethernet_.link().idle_from();
  Time ready = to_announce_.empty() ? refresh_at_ : Time{};
  if (credits() != nullptr) {
    // An idle link has been served, so what still waits there waits for credit.
    if (credits_->has_credit() || (!waiting_.empty() && idle_from > context.now())) ready = Time{};
  } else {
    for (const Priority priority : waiting_) {
      ready.lower_to(held_until(context.now(), priority));
    }
  }
  alarm_.ring_by(context, std::max(ready, idle_from));
}

}  // namespace weft::switchd
