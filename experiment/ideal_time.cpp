#include "experiment/ideal_time.h"

#include "experiment/flow_path.h"

namespace weft::experiment {
namespace {

constexpr Bytes kBareFrame{sizeof(roce::EthernetHeader) + sizeof(roce::Ipv4Header) +
                           sizeof(roce::UdpHeader) + sizeof(roce::Bth) + kIcrcSize};

/// A flow as the NIC cuts it up: writes of one size, each of which opens with a RETH.
struct Cut {
  Bytes size;
  Bytes message;
  Bytes mtu;

  [[nodiscard]] std::int64_t packets() const { return divide_up(size.count(), mtu.count()); }
  [[nodiscard]] std::int64_t messages() const { return divide_up(size.count(), message.count()); }
  [[nodiscard]] bool last_opens() const { return size - message * (messages() - 1) <= mtu; }
};

/// How long one link takes for a flow's packets.
struct Passage {
  Passage(const Cut& cut, Protocol protocol, Rate rate) {
    const auto packet = [&](Bytes payload, bool opens) {
      const Bytes padded{divide_up<std::int64_t>(payload.count(), 4) * 4};
      const Bytes frame = kBareFrame + padded + Bytes{opens ? std::int64_t{sizeof(roce::Reth)} : 0};
      return time_to_send(charge_for(protocol, frame, padded), rate);
    };
    first = packet(std::min(cut.size, cut.mtu), true);
    full = packet(cut.mtu, false);
    last = packet(cut.size - cut.mtu * (cut.packets() - 1), cut.last_opens());
    const std::int64_t opening = cut.messages() - (cut.last_opens() ? 1 : 0);
    all_but_last = first * opening + full * (cut.packets() - 1 - opening);
  }

  Time first;
  Time full;
  Time last;
  Time all_but_last;
};

/// One hop of a flow's way.
struct Leg {
  Protocol protocol;
  Rate rate;
  /// The cable's, and the pipeline's before it.
  Time delay;
  /// The rate of all the links that the flow can use at once.
  Rate width;
};

Leg leg_at(const FabricPlan& fabric, Egress hop, bool is_first) {
  const LinkPlan& link = link_at(fabric, hop);
  const Time pipeline = is_first ? Time{} : forwarder_at(fabric, hop.node)->settings.latency;
  return {link.protocol, link.rate, link.delay + pipeline, link.rate};
}

/// A flow that may leave `path` has, at each hop, the best of the links that it could take.
std::vector<Leg> legs_along(const FabricPlan& fabric, const FlowPath& path, Time at,
                            std::int64_t queue_pairs) {
  std::vector<Leg> legs;
  legs.reserve(path.hops.size());
  for (const Egress hop : path.hops) legs.push_back(leg_at(fabric, hop, legs.empty()));
  if (path.fixed && queue_pairs == 1) return legs;
  const NodeId to = link_at(fabric, path.hops.back()).peer;
  const auto offered = offered_links(fabric, path.hops.front().node, to, at, legs.size());
  for (std::size_t hop = 0; hop < legs.size(); ++hop) {
    // The routes do not show the way through host memory.
    if (std::ranges::count(offered[hop], path.hops[hop]) == 0) break;
    Leg& leg = legs[hop];
    Rate all;
    for (const Egress link : offered[hop]) {
      const Leg other = leg_at(fabric, link, hop == 0);
      if (charge_for(other.protocol, kBareFrame, Bytes{}) <
          charge_for(leg.protocol, kBareFrame, Bytes{})) {
        leg.protocol = other.protocol;
      }
      leg.rate.raise_to(other.rate);
      leg.delay.lower_to(other.delay);
      all += other.rate;
      if (link_at(fabric, link).peer == to) legs.resize(hop + 1);
    }
    leg.width = path.sprayed ? all : std::min(all, leg.rate * queue_pairs);
  }
  return legs;
}

Time ack_time(std::span<const Leg> legs) {
  constexpr Bytes kAck = kBareFrame + Bytes{sizeof(roce::Aeth)};
  Time time;
  for (const Leg& leg : legs) {
    time += leg.delay + time_to_send(charge_for(leg.protocol, kAck, Bytes{}), leg.rate);
  }
  return time;
}

/// Store and forward: a packet leaves once it has arrived and the one before it has left. That is
/// followed for the first packet and the last two, which is all that the end depends on.
Time data_time(const FabricPlan& fabric, const FlowResult& flow, const FlowPath& path, Time at,
               const Cut& cut, std::span<const roce::ConnectionPlan> connections) {
  const std::int64_t queue_pairs = std::ssize(connections);
  // A queue pair's pacing makes up for one packet's time of idleness.
  const Passage paced{cut, Protocol::kEthernet, connections.front().line_rate * queue_pairs};
  Time first;
  const Time early =
      paced.first * (queue_pairs - 1) + std::min(flow.start, paced.first * queue_pairs);
  Time last = std::max(Time{}, paced.all_but_last - early);
  Time before_last = std::max(Time{}, last - paced.first);
  Time delay;
  bool has_split = false;
  for (const Leg& leg : legs_along(fabric, path, at, queue_pairs)) {
    delay += leg.delay;
    const Passage one{cut, leg.protocol, leg.rate};
    if (leg.width > leg.rate) {
      const Passage all{cut, leg.protocol, leg.width};
      before_last = std::max(before_last + one.full, first + all.all_but_last);
      last = std::max(last + one.last, first + all.all_but_last + all.last);
      has_split = true;
    } else if (has_split && cut.packets() > 1) {
      // The last packet may have overtaken, so `last` is the end of whichever is last now.
      last = std::max({last, before_last, first + one.all_but_last}) + one.last;
      before_last = std::max(before_last + one.full, first + one.all_but_last);
    } else {
      before_last = std::max(before_last + one.full, first + one.all_but_last);
      last = std::max(last, cut.packets() > 1 ? before_last : Time{}) + one.last;
    }
    // Over several paths a short last packet may arrive first.
    first += !path.sprayed && queue_pairs == 1 ? one.first : one.last;
  }
  return std::max(last, cut.packets() > 1 ? before_last : Time{}) + delay;
}

/// On the paths that the routes give at `at`.
std::optional<Time> ideal_time_of(const FabricPlan& fabric, const FlowJob& job,
                                  const FlowResult& flow, Time at) {
  const auto& connections = fabric.task(job.from, flow.job).connections;
  const FlowPath there = path_of(fabric, job.from, connections.front(), at);
  FlowPath back = path_of(fabric, job.to, fabric.task(job.to, flow.job).connections.front(), at);
  if (there.end != FlowPath::End::kArrives || back.end != FlowPath::End::kArrives)
    return std::nullopt;
  const Bytes mtu = fabric.hosts[number(job.from)].nic.mtu;
  const Cut cut{flow.size, std::max(job.block, mtu), mtu};
  back.fixed = true;  // An ACK keeps to its hash under any routing.
  return data_time(fabric, flow, there, at, cut, connections) +
         ack_time(legs_along(fabric, back, at, std::ssize(connections)));
}

}  // namespace

void add_ideal_times(const Plan& plan, std::span<FlowResult> flows) {
  for (FlowResult& flow : flows) {
    const auto* const job = get_if<FlowJob>(&plan.jobs[number(flow.job)]);
    if (job == nullptr || flow.size == Bytes{}) continue;
    flow.ideal_time = ideal_time_of(plan.fabric, *job, flow, flow.start);
    if (!flow.ideal_time && flow.completion_time)
      flow.ideal_time = ideal_time_of(plan.fabric, *job, flow, flow.start + *flow.completion_time);
  }
}

}  // namespace weft::experiment
