/// Flows that were paused for congestion in which they had no part.
#include <fmt/format.h>

#include "experiment/diagnosis/causes.h"
#include "experiment/diagnosis/pause_trail.h"
#include "experiment/diagnosis/remedies.h"

namespace weft::experiment {
namespace {

constexpr std::size_t kMostSuspects = 1000;

struct Victim {
  const Stream* stream = nullptr;
  PauseTrail trail;
  double paused = 0;
};

/// A victim lost rate; pauses account for a good part of the loss; they began off its path; and no
/// link of its own was full.
std::optional<Victim> as_victim(Evidence& evidence, const Stream& stream) {
  Victim victim{&stream};
  const PortResult* held = nullptr;
  for (const Egress hop : stream.path.hops) {
    if (evidence.load(hop, stream.span) >= kSaturated) return std::nullopt;
    const PortResult* const port = evidence.lane(hop, stream.priority);
    const double paused = port != nullptr ? evidence.paused(*port, stream.span) : 0;
    if (paused <= victim.paused) continue;
    victim.paused = paused;
    held = port;
  }
  const double lost = 1 - 1 / *stream.flow->slowdown();
  if (held == nullptr || victim.paused < lost / 3) return std::nullopt;
  victim.trail = trace_pauses(evidence, *held, stream.span);
  const PortResult* const origin = victim.trail.origin;
  if (origin == nullptr || std::ranges::count(stream.path.hops, egress_of(*origin)) > 0)
    return std::nullopt;
  return victim;
}

void name_victims(const Evidence& evidence, std::span<const Victim> victims, Findings& findings) {
  const Victim& worst = victims.front();
  const FlowResult& flow = *worst.stream->flow;
  const PortResult& origin = *worst.trail.origin;
  std::vector<std::string> trail;
  trail.reserve(worst.trail.paused.size());
  for (const PortResult* const port : worst.trail.paused) trail.push_back(label_of(*port));
  const std::string cause =
      worst.trail.from_nic
          ? fmt::format("the NIC of {}, to which it sends nothing", origin.peer)
          : fmt::format("the congestion at {}, which it does not cross and whose queue reached {}",
                        label_of(origin), about(evidence.queue_peak(origin, worst.stream->span)));
  findings.add(
      "victim-flow",
      fmt::format(
          "The flow from {} got {:.3g} Gb/s where alone it would get {:.3g}, though no link of its "
          "path was full. It was paused for {:.0f}% of its time for {}. The ports waited in turn: "
          "{}.{} Try another priority for it, or {}.",
          label_of(flow), *flow.goodput_gbps(), *flow.goodput_gbps() * *flow.slowdown(),
          worst.paused * 100, cause, list_of(trail),
          victims.size() > 1 ? fmt::format(" {} suffered likewise.",
                                           count_of(std::ssize(victims) - 1, "more flow"))
                             : "",
          worst.trail.from_nic ? nic_remedy(origin) : congestion_remedy(evidence, origin)));
}

}  // namespace

void find_victims(Evidence& evidence, Findings& findings) {
  std::vector<const Stream*> suspects;
  for (const Stream& stream : evidence.streams()) {
    if (stream.whole && stream.path.fixed && stream.flow->slowdown() >= kLeastSlowdown &&
        evidence.resolves(stream.span)) {
      suspects.push_back(&stream);
    }
  }
  std::ranges::stable_sort(suspects, std::greater{},
                           [](const Stream* stream) { return *stream->flow->slowdown(); });
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  std::map<const PortResult*, std::vector<Victim>> by_origin;
  for (const Stream* const stream : suspects) {
    if (const auto victim = as_victim(evidence, *stream))
      by_origin[victim->trail.origin].push_back(*victim);
  }
  for (const auto& [origin, victims] : by_origin) name_victims(evidence, victims, findings);
}

}  // namespace weft::experiment
