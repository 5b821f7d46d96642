#include "switchd/switch.h"

#include "roce/ipv4.h"
#include "switchd/shared_buffer.h"
#include "switchd/switch_port.h"

namespace weft::switchd {
namespace {

enum TimerKind : std::uint8_t { kPortWake, kLinkChange, kRouteChange, kPipeline, kEngineWake };

class Switch final : public Node {
 public:
  Switch(const SwitchPlan& plan, NodeContext& context)
      : plan_(plan),
        context_(context),
        random_(plan.node.random_stream()),
        ecmp_seed_(random_.next()),
        routes_(&plan.routes.at(0)),
        buffer_(plan.settings, plan.node.links, plan.largest_frame) {
    ports_.reserve(plan.node.links.size());
    for (std::uint32_t port = 0; port < plan.node.links.size(); ++port) {
      ports_.emplace_back(plan.node, static_cast<PortId>(port), plan.settings.ecn,
                          Timer{port, kPortWake, true});
    }
    if (!plan.engine.trees.empty()) {
      engine_ = std::make_unique<sharp::Engine>(plan.node.id, plan.engine);
    }
  }

  void start() override {
    for (std::uint32_t port = 0; port < ports_.size(); ++port) {
      ports_[port].ethernet().link().schedule_changes(context_, {port, kLinkChange});
    }
    for (std::uint32_t table = 1; table < plan_.routes.size(); ++table) {
      context_.set_timer(plan_.routes[table].from, {table, kRouteChange});
    }
  }

  void handle_frame(PortId port, FramePtr frame) override {
    using Arrival = roce::EthernetPort::Arrival;
    SwitchPort& ingress = ports_[number(port)];
    const Arrival arrival = ingress.ethernet().receive(context_.now(), *frame, random_);
    if (arrival == Arrival::kLost) return;
    context_.on_received(port, *frame);
    if (arrival == Arrival::kFlowControl) {
      serve(ingress);
    } else {
      route(port, std::move(frame));
    }
    serve_engine();
  }

  void handle_timer(Timer timer) override {
    switch (timer.kind) {
      case kPortWake: wake(static_cast<PortId>(timer.index)); break;
      case kLinkChange: change_link(ports_[timer.index]); break;
      case kRouteChange: routes_ = &plan_.routes[timer.index]; break;
      case kPipeline: deliver(static_cast<PortId>(timer.index), pipeline_.pop()); break;
      default:
        engine_alarm_.on_ring(context_.now());
        engine_->handle_timer(context_.now());
        engine_may_send_ = true;
    }
    serve_engine();
  }

  [[nodiscard]] Bytes delivered() const override { return Bytes{}; }

  NodeReport finish(Time end) override {
    NodeReport report{.discards = discards_};
    for (SwitchPort& port : ports_) port.finish(context_.now(), end, report);
    if (engine_) engine_->report(report);
    return report;
  }

 private:
  /// Nothing if the packet has no route or no hop left. Spends one hop.
  std::optional<PortId> choose_egress(Frame& frame) const {
    auto ip = roce::find_ipv4(frame.header_bytes());
    if (!ip) return std::nullopt;
    frame.priority = roce::priority_of(ip->dscp());
    const NodeId destination = roce::node_at(roce::IpAddress{ip->header.destination.value()});
    if (destination == plan_.node.id && engine_) return buffer_.internal_port();

    const auto ports = routes_->next_hops(destination);
    if (ports.empty() || ip->header.ttl <= 1) return std::nullopt;
    --ip->header.ttl;
    roce::rewrite(frame, *ip);
    if (ports.size() == 1) return ports.front();

    // Both UDP ports, or both TCP ports.
    const auto flow = roce::read_header<roce::Be32>(frame.header_bytes(), ip->end());
    const std::uint64_t addresses =
        std::uint64_t{ip->header.source.value()} << 32 | number(destination);
    return ports[scale_hash(hash(ecmp_seed_, addresses, flow ? flow->value() : 0), ports.size())];
  }

  void route(PortId ingress, FramePtr frame) {
    frame->ingress = ingress;
    const auto egress = choose_egress(*frame);
    if (!egress) {
      ++discards_;
      return;
    }
    if (*egress != buffer_.internal_port() && !admit(*frame, ports_[number(*egress)])) return;
    if (plan_.settings.latency == Time{}) {
      deliver(*egress, std::move(frame));
    } else {
      pipeline_.push(std::move(frame));
      context_.set_timer(context_.now() + plan_.settings.latency, {number(*egress), kPipeline});
    }
  }

  bool admit(const Frame& frame, SwitchPort& egress) {
    using enum SharedBuffer::Verdict;
    const auto verdict =
        buffer_.admit(frame.ingress, frame.priority, frame.size(), egress.queued(frame.priority));
    if (verdict == kAdmitAndPause || verdict == kDropAndPause) {
      ports_[number(frame.ingress)].pause_peer(frame.priority);
      serve(ports_[number(frame.ingress)]);
    }
    if (verdict == kAdmit || verdict == kAdmitAndPause) return true;
    ++egress.ethernet().lane(frame.priority).buffer_drops;
    return false;
  }

  void deliver(PortId egress, FramePtr frame) {
    if (egress == buffer_.internal_port()) {
      engine_->handle_frame(context_.now(), *frame);
      engine_may_send_ = true;
    } else {
      ports_[number(egress)].enqueue(context_.now(), std::move(frame));
      serve(ports_[number(egress)]);
    }
  }

  /// A departure can free the sender behind another port, which then has a pause frame to serve.
  void serve(SwitchPort& first) {
    for (SwitchPort* port = &first; port != nullptr;) {
      const auto departure = std::exchange(port, nullptr)->serve(context_, random_);
      if (!departure) return;
      buffer_.release(departure->ingress, departure->priority, departure->size);
      if (buffer_.poll_resume(departure->ingress, departure->priority)) {
        port = &ports_[number(departure->ingress)];
        port->resume_peer(departure->priority);
      }
    }
  }

  void wake(PortId id) {
    SwitchPort& port = ports_[number(id)];
    port.on_wake(context_.now());
    if (port.poll_refresh(context_.now())) {
      // The threshold may have risen without any of this port's frames leaving.
      for (const Priority priority : port.peer_paused()) {
        if (buffer_.poll_resume(id, priority)) {
          port.resume_peer(priority);
        } else {
          port.pause_peer(priority);
        }
      }
    }
    serve(port);
  }

  void change_link(SwitchPort& port) {
    if (!port.ethernet().handle_link_change(context_.now())) return;
    for (const Priority priority : port.peer_paused()) port.pause_peer(priority);
    serve(port);
  }

  /// Takes frames from the engine for as long as the buffer has room for them.
  void serve_engine() {
    if (!std::exchange(engine_may_send_, false)) return;
    const Time now = context_.now();
    roce::Endpoint& endpoint = engine_->endpoint();
    Time next = kNever;
    for (const Priority priority : endpoint.waiting()) {
      while (endpoint.waiting().contains(priority)) {
        if (!buffer_.has_room_for_engine(priority)) {
          engine_may_send_ = true;  // Look again after each event, since any may free room.
          break;
        }
        if (const Time ready = endpoint.ready_at(priority); ready > now) {
          next = std::min(next, ready);
          break;
        }
        if (FramePtr frame = endpoint.poll_frame(now, priority)) {
          route(buffer_.internal_port(), std::move(frame));
        }
      }
    }
    engine_alarm_.ring_by(context_, std::min(next, engine_->deadline()));
  }

  const SwitchPlan& plan_;
  NodeContext& context_;
  Random random_;
  std::uint64_t ecmp_seed_;
  const topologies::RouteTable* routes_;
  bool engine_may_send_ = false;
  std::vector<SwitchPort> ports_;
  SharedBuffer buffer_;
  FrameQueue pipeline_;
  std::unique_ptr<sharp::Engine> engine_;
  Alarm engine_alarm_{{.kind = kEngineWake}};
  std::int64_t discards_ = 0;
};

}  // namespace

std::unique_ptr<Node> make_switch(const SwitchPlan& plan, NodeContext& context) {
  return std::make_unique<Switch>(plan, context);
}

}  // namespace weft::switchd
