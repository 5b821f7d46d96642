#include "roce/ethernet_port.h"

#include "roce/corruption.h"
#include "roce/ipv4.h"

namespace weft::roce {

EthernetPort::EthernetPort(const NodePlan& node, PortId port)
    : link_(port, node.links[number(port)]),
      addresses_{mac_of(node.links[number(port)].peer, node.links[number(port)].peer_port),
                 mac_of(node.id, port)} {}

EthernetPort::FlowControl& EthernetPort::flow_control() {
  if (!flow_control_) flow_control_ = std::make_unique<FlowControl>();
  return *flow_control_;
}

LaneReport& EthernetPort::add_lane(Priority priority) {
  lanes_.push_back({.port = link_.port(), .priority = priority});
  lane_places_[number(priority)] = static_cast<std::uint8_t>(lanes_.size());
  return lanes_.back();
}

void EthernetPort::transmit(NodeContext& context, const Pause& pause) {
  bool stops = false;
  for (const Priority priority : pause.priorities) {
    if (pause.quanta[number(priority)] == 0) continue;
    stops = true;
    ++lane(priority).pauses_sent;
  }
  leaving_.reset();
  ++(stops ? flow_control().pause_frames : flow_control().resume_frames);
  link_.transmit(context, build_pause_frame(addresses_[1], pause));
}

void EthernetPort::transmit(NodeContext& context, const Credit& credit) {
  leaving_.reset();
  ++flow_control().credit_frames;
  link_.transmit(context, build_credit_frame(addresses_, credit));
}

EthernetPort::Arrival EthernetPort::lose(const Frame& frame, const Classifier& classify) {
  Priority priority{};
  if (const auto ip = find_ipv4(frame.header_bytes())) {
    priority = classify(ip->dscp());
  } else if (const auto pause = parse_pause_frame(frame); pause && !pause->priorities.empty()) {
    priority = *pause->priorities.begin();
  } else if (const auto credit = parse_credit_frame(frame)) {
    priority = credit->priority;
  }
  ++lane(priority).link_drops;
  return Arrival::kLost;
}

void EthernetPort::damage(Frame& frame, Random& random, const Classifier& classify) {
  const auto ip = find_ipv4(frame.header_bytes());
  ++lane(ip ? classify(ip->dscp()) : Priority{}).corrupted;
  corrupt(frame, random.next());
}

EthernetPort::Arrival EthernetPort::obey(Time now, const Frame& frame) {
  if (const auto pause = parse_pause_frame(frame)) {
    for (const Priority priority : pause->priorities) {
      pause_until(now, priority, now + pause_time(pause->quanta[number(priority)], link_.rate()));
    }
  }
  return Arrival::kFlowControl;
}

void EthernetPort::pause_until(Time now, Priority priority, Time until) {
  Time& since = flow_control().paused_since[number(priority)];
  Time& current = flow_control().paused_until[number(priority)];
  if (current <= now) {
    if (current > since) count_pause({priority, since, current});
    since = now;
  }
  current = until;
}

void EthernetPort::count_pause(PastPause pause) {
  constexpr std::size_t kMostKept = 4096;
  lane(pause.priority).paused += pause.until - pause.since;
  std::int64_t packets = 0;
  for (const LaneReport& counters : lanes_) packets += counters.packets;
  FlowControl& state = flow_control();
  if (std::exchange(state.packets_before_latest, packets) != packets ||
      state.latest.size() == kMostKept) {
    state.latest.clear();
  }
  state.latest.push_back(pause);
}

void EthernetPort::lift_pauses(Time now) {
  for (Time& until : flow_control().paused_until) until = std::min(until, now);
}

bool EthernetPort::handle_link_change(Time now) {
  const Rate before = link_.rate();
  const bool came_up = link_.apply_next_change();
  if (came_up) lift_pauses(now);
  return came_up || link_.rate() != before;
}

bool EthernetPort::handle_update(Time now, const LinkUpdate& update) {
  const Rate before = link_.rate();
  const bool came_up = link_.apply(now, update);
  if (came_up) lift_pauses(now);
  return came_up || link_.rate() != before;
}

std::vector<LaneReport> EthernetPort::lanes(Time until) const {
  std::vector<LaneReport> used;
  for (std::size_t index = 0; index < kPriorities; ++index) {
    const auto priority = static_cast<Priority>(index);
    const std::uint8_t place = lane_places_[index];
    if (place == 0 && last_pause(priority, until) == Time{}) continue;
    used.push_back(place != 0 ? lanes_[place - 1] : LaneReport{link_.port(), priority});
    if (!flow_control_) continue;
    used.back().paused += last_pause(priority, until);
    for (const PastPause& pause : flow_control_->latest) {
      if (pause.priority != priority || pause.until <= until) continue;
      used.back().paused -= pause.until - std::max(pause.since, until);
    }
  }
  return used;
}

void EthernetPort::finish(Time now, Time end, PrioritySet waiting, NodeReport& report) {
  for (const Priority priority : waiting) {
    if (paused_until(priority) > now) lane(priority).stuck = true;
  }
  for (const LaneReport& counters : lanes(end)) {
    report.lanes.push_back(counters);
    report.frames_sent += counters.packets;
  }
  if (!flow_control_) return;
  const FlowControl& sent = *flow_control_;
  report.frames_sent += sent.pause_frames + sent.resume_frames + sent.credit_frames;
  report.pause_frames += sent.pause_frames;
  report.resume_frames += sent.resume_frames;
}

}  // namespace weft::roce
