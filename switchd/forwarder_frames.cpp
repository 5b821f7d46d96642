/// A frame's way through the forwarding element: in, routed, admitted, queued and released.
#include "roce/arp.h"
#include "switchd/forwarder.h"
#include "switchd/ip_services.h"

namespace weft::switchd {
namespace {

/// A switch with credits has no DSCP map.
Priority priority_in(const Frame& frame) {
  const auto ip = roce::find_ipv4(frame.header_bytes());
  return ip ? roce::priority_of(ip->dscp()) : Priority{};
}

}  // namespace

/// What `handle_frame` does with such a frame, without its tests for all that this switch lacks.
/// A change to either way needs its twin in the other, and a test compares what they send.
[[gnu::flatten]] bool Forwarder::forward_plainly(PortId port, FramePtr& frame) {
  if (!is_plain_ || ports_[number(port)].ethernet().link().has_changed()) return false;
  const auto ip = roce::find_ipv4(frame->header_bytes());
  if (!ip || ip->header.ttl <= 1) return false;
  const FlowKey flow = flow_of(*frame, *ip);
  const topologies::Route route = routes_->find(flow.destination);
  if (route.ports.empty() || flow.destination == id_) return false;
  const PortId way = hashed_hop(ecmp_seed_, route, flow).port;
  const Priority priority = roce::priority_of(ip->dscp());
  const Bytes size = frame->size();
  context_.note_arrival(port, *frame);
  frame->ingress = port;
  frame->priority = priority;
  roce::spend_hop(*frame, *ip);
  if (!buffer_.admit_lossless(port, priority, size) && !admit_otherwise(*frame, way)) return true;

  SwitchPort& egress = ports_[number(way)];
  const Time now = context_.now();
  if (egress.is_clear(now, priority)) {
    egress.pass(context_, std::move(frame));
    if (release_from_buffer(port, priority, size)) serve(ports_[number(port)]);
    return true;
  }
  egress.enqueue(now, std::move(frame), {});
  if (egress.ethernet().link().idle_from() > now) {
    egress.set_alarm(context_);
  } else {
    serve(egress);
  }
  return true;
}

[[gnu::noinline, gnu::flatten]] FramePtr Forwarder::handle_frame(PortId port, FramePtr frame) {
  using Arrival = roce::EthernetPort::Arrival;
  SwitchPort& ingress = ports_[number(port)];
  const Arrival arrival = ingress.ethernet().receive(
      context_.now(), *frame, random_, [&](std::uint8_t dscp) { return classify(port, dscp); });
  if (arrival != Arrival::kLost) context_.note_arrival(port, *frame);
  frame->ingress = port;
  if (arrival == Arrival::kFlowControl) {
    serve(ingress);
    return nullptr;
  }
  if (ingress.credits() != nullptr) {
    return handle_on_credit(ingress, std::move(frame), arrival == Arrival::kLost);
  }
  if (arrival == Arrival::kLost || !route(frame)) return nullptr;
  return frame;
}

/// A frame that the link lost gives its credit back at once, as after a link-level resync.
[[gnu::noinline, gnu::flatten]] FramePtr Forwarder::handle_on_credit(SwitchPort& ingress,
                                                                     FramePtr frame, bool lost) {
  Credits& credits = *ingress.credits();
  bool is_for_node = false;
  if (const auto credit = roce::parse_credit_frame(*frame)) {
    if (!lost) {
      credits.handle_credit(*credit);
    } else if (!ingress.ethernet().link().is_dead()) {
      // Asking again is housekeeping, but a run that waits for it is not deadlocked.
      context_.set_timer(context_.now(), {number(frame->ingress), kPortWake});
    }
  } else {
    const Priority priority = priority_in(*frame);
    const VirtualLane lane = roce::lane_of(*frame);
    if (!credits.hold(priority, lane, frame->size())) {
      ingress.ethernet().lane(priority).buffer_drops += lost ? 0 : 1;
      return nullptr;
    }
    is_for_node = !lost && route(frame);
    if (!frame) return nullptr;
    credits.release(priority, lane, frame->size());
    if (!credits.has_credit()) return is_for_node ? std::move(frame) : nullptr;
  }
  serve(ingress);
  return is_for_node ? std::move(frame) : nullptr;
}

[[gnu::noinline, gnu::flatten]] void Forwarder::originate(FramePtr frame) {
  if (!frame) return;
  frame->ingress = buffer_.internal_port();
  route(frame);
  if (frame && plan_.in_host) departures_.push_back(frame->awaited_by);
}

bool Forwarder::route(FramePtr& frame) {
  const auto ip = roce::find_ipv4(frame->header_bytes());
  if (!ip) {
    handle_arp(*frame);
    return false;
  }
  frame->priority = classify(frame->ingress, ip->dscp());
  const bool internal = frame->ingress == buffer_.internal_port();
  if (!internal && ports_[number(frame->ingress)].drops(context_.now(), frame->priority)) {
    ++ports_[number(frame->ingress)].ethernet().lane(frame->priority).buffer_drops;
    return false;
  }
  if (ip->destination() == id_) return true;

  const topologies::Route route = routes_->find(ip->destination());
  if (route.ports.empty()) {
    ++discards_;
    return false;
  }
  const FlowKey flow = flow_of(*frame, *ip);
  Hop hop = next_hop(plan_, ecmp_seed_, route, frame->ingress, flow);
  if (balancer_.moves(*frame, *ip) && route.ports.size() > 1) {
    hop.port =
        balancer_.choose(context_.now(), *frame, flow.hashed(ecmp_seed_), route.ports, ports_);
  }
  // Only a link with PFC is a hop of an IP network. A large torus has paths beyond any TTL.
  const bool is_own = internal && plan_.in_host;
  if ((ports_[number(hop.port)].credits() == nullptr || route.is_static) && !is_own) {
    if (ip->header.ttl <= 1) {
      ++discards_;
      // A real switch answers a small share of a flood, and no NIC heeds the answer.
      if (frame->icrc_state == IcrcState::kAbsent) originate(time_exceeded(*frame, plan_.node.id));
      return false;
    }
    roce::spend_hop(*frame, *ip);
  }
  if (is_own) {
    enqueue(hop, std::move(frame), true);
  } else {
    forward(hop, frame);
  }
  return false;
}

void Forwarder::forward(Hop hop, FramePtr& frame) {
  SwitchPort& egress = ports_[number(hop.port)];
  if (!admit(*frame, hop.port)) return;
  if (is_instant_ || frame->ingress == buffer_.internal_port()) {
    return enqueue(hop, std::move(frame));
  }
  Time ready = context_.now() + plan_.settings.latency;
  if (plan_.bus_rate != kUnlimited) {
    ready = std::max(ready, bus_idle_from_);
    bus_idle_from_ = ready + time_to_send(egress.ethernet().link().charge(*frame), plan_.bus_rate);
  }
  egress.expect(frame->size());
  pipeline_.push(std::move(frame));
  context_.set_timer(ready,
                     {number(hop.port) | std::uint32_t{number(hop.lane)} << kLaneShift, kPipeline});
}

void Forwarder::leave_pipeline(Timer timer) {
  const Hop hop{static_cast<PortId>(timer.index),
                static_cast<VirtualLane>(timer.index >> kLaneShift)};
  ports_[number(hop.port)].expect(Bytes{} - pipeline_.front().size());
  enqueue(hop, pipeline_.pop());
}

[[gnu::noinline]] void Forwarder::handle_arp(const Frame& frame) {
  const auto target = roce::arp_target(frame);
  if (!target || frame.ingress == buffer_.internal_port() ||
      (target != plan_.node.id && routes_->next_hops(*target).empty())) {
    ++discards_;
    return;
  }
  FramePtr answer = roce::answer_arp(frame, roce::mac_of(plan_.node.id, frame.ingress));
  answer->ingress = buffer_.internal_port();
  forward({frame.ingress, {}}, answer);
}

bool Forwarder::admit(const Frame& frame, PortId egress) {
  return (frame.ingress != buffer_.internal_port() &&
          (ports_[number(frame.ingress)].credits() != nullptr ||
           buffer_.admit_lossless(frame.ingress, frame.priority, frame.size()))) ||
         admit_otherwise(frame, egress);
}

[[gnu::noinline]] bool Forwarder::admit_otherwise(const Frame& frame, PortId egress) {
  using enum SharedBuffer::Verdict;
  SwitchPort& port = ports_[number(egress)];
  const auto verdict = buffer_.admit_otherwise(frame.ingress, frame.priority, frame.size(), egress,
                                               port.queued(frame.priority));
  if (verdict == kAdmitAndPause || verdict == kDropAndPause) {
    ports_[number(frame.ingress)].pause_peer(frame.priority);
    serve(ports_[number(frame.ingress)]);
  }
  if (verdict == kAdmit || verdict == kAdmitAndPause) return true;
  ++port.ethernet().lane(frame.priority).buffer_drops;
  return false;
}

bool Forwarder::joins(PortId ingress, PortId egress) const {
  if (ingress == buffer_.internal_port()) return true;
  const LinkPlan& from = plan_.node.links[number(ingress)];
  const LinkPlan& to = plan_.node.links[number(egress)];
  return from.precedence != to.precedence || from.protocol != to.protocol;
}

void Forwarder::enqueue(Hop hop, FramePtr frame, bool own) {
  SwitchPort& port = ports_[number(hop.port)];
  if (port.drops(context_.now(), frame->priority)) {
    ++port.ethernet().lane(frame->priority).buffer_drops;
    if (SwitchPort* const freed = release(SwitchPort::Departure::of(*frame, own))) serve(*freed);
    return;
  }
  const VirtualLane lane = port.credits() != nullptr ? hop.lane : VirtualLane{};
  Origin origin = own ? Origin::kOwn : Origin::kUnderWay;
  if (!own && port.credits() != nullptr && joins(frame->ingress, hop.port))
    origin = Origin::kJoining;
  port.enqueue(context_.now(), std::move(frame), {lane, origin});
  serve(port);
}

[[gnu::flatten]] void Forwarder::wake(PortId id) {
  SwitchPort& port = ports_[number(id)];
  port.on_wake(context_.now());
  if (port.poll_refresh(context_.now())) review_pauses(id);
  serve(port);
}

/// A departure can free the sender behind another port, which then has that to tell it.
[[gnu::noinline, gnu::flatten]] void Forwarder::serve(SwitchPort& first) {
  for (SwitchPort* port = &first; port != nullptr;) {
    SwitchPort::Departure departure;
    port = port->serve(context_, random_, departure) ? release(departure) : nullptr;
  }
}

SwitchPort* Forwarder::release(const SwitchPort::Departure& departure) {
  if (departure.own) {
    departures_.push_back(departure.awaited_by);
    return nullptr;
  }
  SwitchPort* const ingress =
      departure.ingress == buffer_.internal_port() ? nullptr : &ports_[number(departure.ingress)];
  if (Credits* const credits = ingress != nullptr ? ingress->credits() : nullptr) {
    credits->release(departure.priority, departure.ingress_lane, departure.size);
    return credits->has_credit() ? ingress : nullptr;
  }
  return release_from_buffer(departure.ingress, departure.priority, departure.size) ? ingress
                                                                                    : nullptr;
}

bool Forwarder::release_from_buffer(PortId ingress, Priority priority, Bytes size) {
  buffer_.release(ingress, priority, size);
  if (!buffer_.poll_resume(ingress, priority)) return false;
  ports_[number(ingress)].resume_peer(priority);
  return true;
}

}  // namespace weft::switchd
