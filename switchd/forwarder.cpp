#include "switchd/forwarder.h"

namespace weft::switchd {

Forwarder::Forwarder(const SwitchPlan& plan, NodeContext& context)
    : plan_(plan),
      context_(context),
      random_(plan.node.random_stream()),
      ecmp_seed_(random_.next()),
      is_instant_(plan.settings.latency == Time{} && plan.bus_rate == kUnlimited),
      id_(plan.node.id),
      routes_(&plan.routes.at(0)),
      buffer_(plan.settings, plan.node.links, plan.largest_frame, plan.ports) {
  ports_.reserve(plan.node.links.size());
  for (std::uint32_t port = 0; port < plan.node.links.size(); ++port) {
    ports_.emplace_back(plan, static_cast<PortId>(port), Timer{port, kPortWake, true});
  }
  take_settings(plan.settings, plan.ports);
}

void Forwarder::take_settings(const SwitchSettings& settings,
                              std::span<const PortOverride> overrides) {
  balancer_.configure(settings);
  for (std::uint32_t port = 0; port < ports_.size(); ++port) {
    ports_[port].configure(settings_at(static_cast<PortId>(port), settings, overrides),
                           plan_.largest_frame, {port, kWatchdog});
  }
  const auto has_map = [](const PortOverride& port) { return !port.settings.dscp_map.empty(); };
  const bool maps = !settings.dscp_map.empty() || std::ranges::any_of(overrides, has_map);
  is_plain_ = is_instant_ && only_hashes(plan_) && settings.routing == Routing::kEcmp && !maps &&
              std::ranges::all_of(ports_, &SwitchPort::is_plain);
  dscp_maps_.resize(maps ? ports_.size() + 1 : 0);
  for (std::size_t port = 0; port < dscp_maps_.size(); ++port) {
    const SwitchSettings& own = settings_at(static_cast<PortId>(port), settings, overrides);
    for (std::size_t dscp = 0; dscp < kCodePoints; ++dscp) {
      dscp_maps_[port][dscp] = own.priority_of(static_cast<std::uint8_t>(dscp));
    }
  }
}

void Forwarder::start() {
  for (std::uint32_t port = 0; port < ports_.size(); ++port) {
    ports_[port].ethernet().link().schedule_changes(context_, {port, kLinkChange});
  }
  for (std::uint32_t table = 1; table < plan_.routes.size(); ++table) {
    context_.set_timer(plan_.routes[table].from, {table, kRouteChange});
  }
}

void Forwarder::handle_timer(Timer timer) {
  switch (timer.kind) {
    case kPortWake: wake(static_cast<PortId>(timer.index)); break;
    case kLinkChange:
      follow_link(ports_[timer.index],
                  ports_[timer.index].ethernet().handle_link_change(context_.now()));
      break;
    case kRouteChange: routes_ = &plan_.routes[timer.index]; break;
    case kLiveRouteChange:
      live_routes_ = std::move(coming_routes_.front());
      coming_routes_.pop_front();
      routes_ = &live_routes_;
      break;
    case kWatchdog: review_watchdog(ports_[timer.index]); break;
    default: leave_pipeline(timer);
  }
}

void Forwarder::handle_routes(const topologies::RouteTable& routes) {
  coming_routes_.push_back(routes);
  context_.set_timer(context_.now() + plan_.settings.reconvergence, {.kind = kLiveRouteChange});
}

void Forwarder::handle_links(std::span<const LinkUpdate> links) {
  for (const LinkUpdate& link : links) {
    SwitchPort& port = ports_.at(number(link.port));
    follow_link(port, port.ethernet().handle_update(context_.now(), link));
  }
}

void Forwarder::configure(const SwitchSettings& settings, std::span<const PortOverride> overrides) {
  buffer_.configure(settings, overrides);
  take_settings(settings, overrides);
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    review_pauses(static_cast<PortId>(port));
    serve(ports_[port]);
  }
}

void Forwarder::hold_peers(PrioritySet priorities) {
  for (SwitchPort& port : ports_) {
    if (port.credits() != nullptr) continue;
    port.hold_peer(priorities);
    serve(port);
  }
}

void Forwarder::prefetch_step(int step) const {
  // A node with more ports than this is seldom busy on all of them.
  constexpr std::size_t kMostPorts = 128;
  if (ports_.size() > kMostPorts) return;
  if (step == 0) {
    prefetch(ports_.data(), ports_.size() * sizeof(SwitchPort));
    buffer_.prefetch_accounts();
    prefetch(routes_);
    if (!is_plain_) prefetch(&plan_.in_host);
    return;
  }
  if (step == 1) routes_->prefetch_entries();
  for (const SwitchPort& port : ports_) port.prefetch_step(step - 1);
}

LiveCounters Forwarder::counters(Time now) const {
  LiveCounters counters{.discards = discards_};
  for (const SwitchPort& port : ports_) port.report(now, counters);
  return counters;
}

bool Forwarder::accounts_balance() const {
  Bytes excess = buffer_.held();
  for (const SwitchPort& port : ports_) {
    if (const Credits* const credits = port.credits()) excess += credits->held();
    for (const Priority priority : PrioritySet::all()) excess -= port.queued(priority);
  }
  pipeline_.for_each([&](const Frame& frame) { excess -= frame.size(); });
  return excess == Bytes{};
}

void Forwarder::finish(Time end, NodeReport& report) {
  assert(accounts_balance());
  report.discards += discards_;
  for (SwitchPort& port : ports_) port.finish(context_.now(), end, report);
}

void Forwarder::review_watchdog(SwitchPort& port) {
  // No port is served until the queues are empty, or this one might send from them.
  std::vector<SwitchPort*> freed;
  for (const Priority priority : port.poll_trips(context_)) {
    if (!port.drops(context_.now(), priority)) continue;
    while (const auto dropped = port.drop_waiting(context_.now(), priority)) {
      if (SwitchPort* const ingress = release(*dropped)) freed.push_back(ingress);
    }
  }
  for (SwitchPort* const ingress : freed) serve(*ingress);
  serve(port);
}

/// The threshold may have risen without any of this port's frames leaving.
[[gnu::noinline]] void Forwarder::review_pauses(PortId id) {
  SwitchPort& port = ports_[number(id)];
  for (const Priority priority : port.peer_paused()) {
    if (buffer_.poll_resume(id, priority)) port.resume_peer(priority);
  }
  port.renew_pauses();
}

/// Any change may have lost credits.
void Forwarder::follow_link(SwitchPort& port, bool renews_pauses) {
  if (Credits* const credits = port.credits()) {
    if (!port.ethernet().link().is_dead()) credits->resynchronise();
  } else if (renews_pauses) {
    port.renew_pauses();
  } else {
    return;
  }
  serve(port);
}

}  // namespace weft::switchd
