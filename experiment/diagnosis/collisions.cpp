/// Links that ECMP overfilled while it left their equals idle.
#include <fmt/format.h>

#include "experiment/diagnosis/causes.h"

namespace weft::experiment {
namespace {

/// Lower than saturation, since congestion control leaves a link idle after it has overreacted.
constexpr double kCrowded = 0.6;
constexpr std::int64_t kLeastQueuedFrames = 8;

struct Collision {
  const PortResult* port = nullptr;
  const Stream* stream = nullptr;
  double load = 0;
  Egress idle;
  double idle_load = 0;
  std::vector<std::string> others;
};

/// The slowest flow, or else the first connection of a collective.
const Stream* worst_stream(Evidence& evidence, const PortResult& port) {
  const Stream* worst = nullptr;
  double slowest = 0;
  for (const Stream* const stream : evidence.crossing(port)) {
    if (!stream->path.fixed || !evidence.resolves(stream->span)) continue;
    const double slowdown =
        stream->flow != nullptr ? stream->flow->slowdown().value_or(0) : kLeastSlowdown;
    if (slowdown < kLeastSlowdown || slowdown <= slowest) continue;
    slowest = slowdown;
    worst = stream;
  }
  return worst;
}

std::optional<Collision> collision_at(Evidence& evidence, const PortResult& port) {
  const Stream* const stream = worst_stream(evidence, port);
  if (stream == nullptr || evidence.is_impaired(egress_of(port), stream->span)) return std::nullopt;
  std::set<std::string> others;
  // The longest time that it had company.
  Span span;
  for (const Stream* const other : evidence.crossing(port)) {
    const Time together = other->span.overlap(stream->span);
    if ((other->from == stream->from && other->to == stream->to) ||
        together < std::min(stream->span.length(), other->span.length()) / 2) {
      continue;
    }
    others.insert(evidence.fabric.name(other->from) + " to " + evidence.fabric.name(other->to));
    if (together > span.length()) span = other->span.within(stream->span);
  }
  if (!evidence.resolves(span)) return std::nullopt;

  const auto& hops = stream->path.hops;
  Collision collision{&port, stream, evidence.load(egress_of(port), span)};
  // Flows that meet at a sender or a receiver would be as slow on paths of their own.
  const double at_ends =
      std::max(evidence.load(hops.front(), span), evidence.load(hops.back(), span));
  if (collision.load < kCrowded || at_ends > collision.load * 0.8) return std::nullopt;
  collision.others.assign(others.begin(), others.end());

  const auto place = std::ranges::find(hops, egress_of(port)) - hops.begin();
  const auto offered = offered_links(evidence.fabric, stream->from, stream->to, span.from,
                                     static_cast<std::size_t>(place + 1));
  collision.idle_load = collision.load;
  for (const Egress link : offered.back()) {
    if (evidence.is_impaired(link, span)) continue;
    const double load = evidence.load(link, span);
    if (load < collision.idle_load)
      std::tie(collision.idle, collision.idle_load) = std::pair{link, load};
  }
  if (collision.idle_load > collision.load * 0.6) return std::nullopt;
  return collision;
}

}  // namespace

void find_collisions(Evidence& evidence, Findings& findings) {
  const FabricPlan& fabric = evidence.fabric;
  std::vector<Collision> collisions;
  for (const PortResult& port : evidence.result.ports) {
    if (evidence.is_host(port.node_id) || evidence.is_host(port.peer_id) ||
        !is_cable(link_at(fabric, egress_of(port)).protocol) ||
        port.lane.queue_max < fabric.hosts.front().nic.mtu * kLeastQueuedFrames) {
      continue;
    }
    if (auto collision = collision_at(evidence, port)) collisions.push_back(*std::move(collision));
  }
  if (collisions.empty()) return;

  const Collision& worst = *std::ranges::max_element(collisions, {}, [](const Collision& one) {
    return std::pair{one.stream->flow != nullptr ? *one.stream->flow->slowdown() : 0, one.load};
  });
  const FlowResult* const flow = worst.stream->flow;
  const std::string full = label_of(*worst.port);
  std::string idle =
      fabric.name(worst.idle.node) + " to " + fabric.name(link_at(fabric, worst.idle).peer);
  if (idle == full) {
    idle = fmt::format("port {}, beside its port {}", number(worst.idle.port),
                       number(worst.port->lane.port));
  }
  const std::string who =
      flow != nullptr
          ? fmt::format(
                "the flow from {}, which took {:.2g} times its ideal, on {} together with {}",
                label_of(*flow), *flow->slowdown(), full, list_of(worst.others))
          : "connections of several hosts on " + full;
  const std::int64_t more = std::ssize(collisions) - 1;
  const std::int64_t qps = fabric.hosts.front().nic.qps * 4;
  findings.add(
      "hash-collision",
      fmt::format(
          "ECMP put {}. That link was {:.0f}% busy while {}, on an equal path, was {:.0f}% busy.{} "
          "Another seed hashes otherwise. Try {}{}switch.routing=spray with "
          "nic.recovery=selective.",
          who, worst.load * 100, idle, worst.idle_load * 100,
          more > 0 ? fmt::format(" The same holds for {}.", count_of(more, "more link")) : "",
          qps <= 64 ? fmt::format("nic.qps={}, or ", qps) : "",
          fabric.hosts.front().nic.paths == roce::Paths::kHashed ? "nic.paths=planned, or " : ""));
}

}  // namespace weft::experiment
