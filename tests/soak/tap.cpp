#include "tests/soak/tap.h"

#include <unordered_map>

#include "hostagent/host.h"
#include "roce/ipv4.h"
#include "roce/pause.h"
#include "runtime/simulation.h"
#include "switchd/switch.h"
#include "tests/soak/relay.h"

namespace weft::soak {
namespace {

class Tap final : public Relay {
 public:
  Tap(NodeContext& outer, const runtime::NodeFactory& factory, const experiment::FabricPlan& fabric,
      NodeId id, std::vector<Books>& all, Verdict& verdict)
      : Relay(outer, factory),
        plan_(fabric.node(id)),
        forwarder_(forwarder_at(fabric, id)),
        all_(all),
        books_(all[number(id)]),
        verdict_(verdict),
        paused_until_(plan_.links.size()) {}

  void handle_frame(PortId port, FramePtr frame) override {
    Node& node = inner();
    const LinkPlan& link = plan_.links[number(port)];
    Wire& wire = all_[number(link.peer)].wires[number(link.peer_port)];
    wire.on_arrival(now(), *frame);
    survived_ = false;
    node.handle_frame(port, std::move(frame));
    wire.on_handled(survived_);
  }

  void send(PortId port, FramePtr frame, Time arrival) override {
    books_.wires[number(port)].on_send(now(), *frame, arrival);
    if (const auto ip = roce::find_ipv4(frame->header_bytes())) {
      books_.marks += ip->ecn() == roce::Ecn::kCongested ? 1 : 0;
      check_pause(port, frame->priority);
      check_out(port, *frame, roce::node_at(roce::IpAddress{ip->header.source.value()}));
    } else if (const auto pause = roce::parse_pause_frame(*frame)) {
      note_pause_sent(port, *pause);
    }
    Relay::send(port, std::move(frame), arrival);
  }

  NodeReport finish(Time end) override {
    for (const LaneReport& lane : counters(end).lanes) books_.queued += lane.queued;
    for (Wire& wire : books_.wires) wire.on_end();
    return Relay::finish(end);
  }

 private:
  struct Guest {
    Time since;
    Bytes in_buffer;
  };

  void on_received(PortId port, const Frame& frame) override {
    survived_ = true;
    const auto ip = roce::find_ipv4(frame.header_bytes());
    if (!ip) {
      if (const auto pause = roce::parse_pause_frame(frame)) note_pause_received(port, *pause);
    } else if (ip->destination() == plan_.id) {
      books_.is_an_end = true;
      // The eight bytes of an atomic travel in its headers.
      books_.payload_received += Bytes{frame.payload_size > 0 ? frame.payload_size : 8};
    } else {
      books_.marks -= ip->ecn() == roce::Ecn::kCongested ? 1 : 0;
      check_in(port, frame);
    }
  }

  void check_in(PortId port, const Frame& frame) {
    const Bytes in_buffer = plan_.links[number(port)].has_credits() ? Bytes{} : frame.size();
    guests_[fingerprint(frame)].push_back({now(), in_buffer});
    ++books_.missing;
    books_.peak.raise_to(books_.missing_bytes += frame.size());
    books_.peak_in_buffer.raise_to(in_buffer_ += in_buffer);
  }

  void check_out(PortId port, const Frame& frame, NodeId source) {
    const std::string& way = books_.wires[number(port)].name();
    const auto alike = guests_.find(fingerprint(frame));
    if (alike == guests_.end()) {
      books_.is_an_end = true;
      verdict_.expect(Invariant::kNodesConserve, source == plan_.id,
                      "a packet that never came in left by {} at {} ps", way, now().count());
      return;
    }
    const Guest guest = alike->second.front();
    alike->second.erase(alike->second.begin());
    if (alike->second.empty()) guests_.erase(alike);
    --books_.missing;
    books_.missing_bytes -= frame.size();
    in_buffer_ -= guest.in_buffer;
    verdict_.note_tested(Invariant::kNodesConserve);
    // A packet that a loop has brought home may be taken for its own repetition.
    verdict_.expect(Invariant::kFramesKeepRate,
                    source == plan_.id || now() >= guest.since + forwarder_->settings.latency,
                    "a packet left by {} at {} ps, within the pipeline's latency", way,
                    now().count());
  }

  void note_pause_sent(PortId port, const roce::Pause& pause) {
    PrioritySet& pausing = books_.pausing[number(port)];
    bool stops = false;
    for (const Priority priority : pause.priorities) {
      pausing.erase(priority);
      if (pause.quanta[number(priority)] == 0) continue;
      pausing.insert(priority);
      stops = true;
    }
    ++(stops ? books_.pause_frames : books_.resume_frames);
  }

  /// Faults lift pauses or change their length, and a watchdog disregards them.
  void note_pause_received(PortId port, const roce::Pause& pause) {
    const LinkPlan& link = plan_.links[number(port)];
    if (!link.changes.empty()) return;
    if (forwarder_ != nullptr && forwarder_->settings_at(port).pfc.watchdog.is_on()) return;
    verdict_.note_tested(Invariant::kPausesObeyed);
    for (const Priority priority : pause.priorities) {
      const Bytes quanta = Bytes{512 / 8} * pause.quanta[number(priority)];
      paused_until_[number(port)][number(priority)] = now() + time_to_send(quanta, link.rate);
    }
  }

  void check_pause(PortId port, Priority priority) {
    verdict_.expect(Invariant::kPausesObeyed,
                    now() >= paused_until_[number(port)][number(priority)],
                    "{} sent at priority {} at {} ps", books_.wires[number(port)].name(),
                    number(priority), now().count());
  }

  const NodePlan& plan_;
  const switchd::SwitchPlan* forwarder_;
  std::vector<Books>& all_;
  Books& books_;
  Verdict& verdict_;
  bool survived_ = false;
  /// Packets on their way through, by fingerprint and then in order of arrival.
  std::unordered_map<std::uint64_t, std::vector<Guest>> guests_;
  Bytes in_buffer_;
  std::vector<std::array<Time, kPriorities>> paused_until_;
};

runtime::NodeFactory factory_of(const hostagent::HostPlan& plan) {
  return [&plan](NodeContext& context) { return make_host(plan, context); };
}

runtime::NodeFactory factory_of(const switchd::SwitchPlan& plan) {
  return [&plan](NodeContext& context) { return make_switch(plan, context); };
}

}  // namespace

Observation observe(const experiment::FabricPlan& fabric, Verdict& verdict,
                    const Sabotage& sabotage) {
  Observation seen;
  std::vector<runtime::SimulatedNode> nodes;
  for_each_plan(fabric, [&](const auto& plan) {
    const NodeId id = plan.node.id;
    Books& books = seen.books.emplace_back();
    books.pausing.resize(plan.node.links.size());
    for (const LinkPlan& link : plan.node.links) {
      books.wires.emplace_back(fabric.name(id) + " to " + fabric.name(link.peer), link, verdict);
    }
    const auto factory = sabotage ? sabotage(id, factory_of(plan)) : factory_of(plan);
    nodes.push_back({&plan.node, [&, id, factory](NodeContext& context) {
                       return std::make_unique<Tap>(context, factory, fabric, id, seen.books,
                                                    verdict);
                     }});
  });
  // The taps share their books, so they run on one thread.
  seen.outcome = *runtime::simulate(runtime::divide(nodes_of(fabric), {}, 1, 1), nodes);
  return seen;
}

}  // namespace weft::soak
