/// Each connection first takes its cheapest path, and then the crowded ones are rearranged. More
/// than two tiers are Clos networks inside each other, so paths are settled a tier at a time from
/// their ends inwards, and then as wholes.
#include "experiment/paths/spreader.h"

#include <map>
#include <numeric>
#include <set>

#include "experiment/flow_path.h"
#include "experiment/paths/link_loads.h"

namespace weft::experiment {
namespace {

/// The ports that are tried: for a whole link's worth of demand, for all demands, and at least for
/// each.
constexpr std::int64_t kTrialsForALink = 4096;
constexpr std::int64_t kTrialsForAll = 1 << 24;
constexpr std::int64_t kLeastTrials = 32;

/// In Mb/s.
std::int64_t weight_of(Rate rate) { return std::clamp<std::int64_t>(rate / mbps(1), 1, 1 << 26); }

/// Has a path for each way in which the open paths of `whole` cross that tier.
Routed tier_of(Routed& whole, std::size_t depth) {
  Routed part{.demand = whole.demand,
              .weight = whole.weight,
              .hops = std::min<std::size_t>(2, whole.hops - 2 * depth),
              .whole = &whole};
  part.places.resize(part.hops);
  for (const std::size_t path : whole.open) {
    const auto links = whole.tier(path, depth);
    std::size_t known = 0;
    while (known < part.ports.size() && part.tier(known, 0) != links) ++known;
    if (known < part.ports.size()) continue;
    part.ports.push_back(whole.ports[path]);
    std::copy_n(links.begin(), part.hops, back_inserter(part.links));
  }
  return part;
}

/// By node, where its links start in a list of all. The last entry is their number.
std::vector<std::uint32_t> first_links_of(const FabricPlan& fabric) {
  std::vector<std::uint32_t> firsts(fabric.names.size() + 1);
  for (std::uint32_t node = 0; node < fabric.names.size(); ++node) {
    firsts[node + 1] =
        firsts[node] + static_cast<std::uint32_t>(fabric.node(NodeId{node}).links.size());
  }
  return firsts;
}

class Spreader {
 public:
  Spreader(const FabricPlan& fabric, std::size_t demands, std::uint64_t seed)
      : fabric_(fabric),
        most_trials_(kTrialsForAll / static_cast<std::int64_t>(demands)),
        first_links_(first_links_of(fabric)),
        loads_(first_links_.back(), Random{hash(seed, 8)}) {}

  /// Demands that all overlap, and start no sooner than those before them.
  void add_wave(std::span<const Demand> demands) {
    for (; !ends_.empty() && ends_.begin()->first < demands.front().start;
         ends_.erase(ends_.begin())) {
      const auto [link, weight] = ends_.begin()->second;
      loads_.shed(link, weight);
    }
    std::vector<Routed> wave(demands.size());
    std::ranges::transform(demands, wave.begin(), [&](const Demand& one) { return routed(one); });
    const std::size_t hops = std::ranges::max_element(wave, {}, &Routed::hops)->hops;
    for (std::size_t depth = 0; 2 * depth < hops; ++depth) settle_tier(wave, depth);
    for (Routed& one : wave) {
      // It takes the place of its tiers.
      loads_.enter(one, one.open.front());
      for (std::size_t hop = 0; hop < one.hops; ++hop)
        loads_.shed(one.link(one.chosen, hop), one.weight);
    }
    loads_.rearrange(wave);
    for (const Routed& one : wave) {
      one.demand->connection->udp_source_port = one.ports[one.chosen];
      for (std::size_t hop = 0; hop < one.hops; ++hop) {
        loads_.freeze(one.link(one.chosen, hop));
        if (one.demand->end == kNever) continue;
        ends_.emplace(one.demand->end, std::pair{one.link(one.chosen, hop), one.weight});
      }
    }
  }

 private:
  /// That of a port leading to this path.
  [[nodiscard]] double chance_of(const FlowPath& path, const Demand& demand) const {
    double chance = 1;
    for (const Egress hop : path.hops) {
      const switchd::SwitchPlan* const plan = forwarder_at(fabric_, hop.node);
      if (plan == nullptr || plan->in_pcie_tree || plan->staging) continue;
      chance /= static_cast<double>(
          ports_towards(fabric_, hop.node, demand.connection->peer, demand.start).size());
    }
    return chance;
  }

  std::uint32_t priced(Egress egress, Time at) {
    const std::uint32_t index = first_links_[number(egress.node)] + number(egress.port);
    const LinkPlan& link = link_at(fabric_, egress);
    const Rate rate = topologies::state_at(link, at).rate.value_or(link.rate);
    loads_.set_price(index, (std::int64_t{1} << 26) / weight_of(rate));
    return index;
  }

  /// Tries ports until it has one for every path, or has tried enough.
  Routed routed(const Demand& demand) {
    Routed one{&demand, weight_of(demand.rate)};
    roce::ConnectionPlan& trial = *demand.connection;
    const std::int64_t due = kTrialsForALink * one.weight / weight_of(trial.line_rate);
    std::int64_t trials = std::max(kLeastTrials, std::min(due, most_trials_));
    std::set<std::vector<Egress>> found;
    for (double covered = 0; trials > 0 && covered < 1 - 1e-9; --trials) {
      const std::uint16_t port = trial.udp_source_port;
      const FlowPath path = path_of(fabric_, demand.from, trial, demand.start);
      trial.udp_source_port = static_cast<std::uint16_t>(roce::kFirstUdpSourcePort | (port + 1));
      if (found.empty()) one.hops = path.hops.size();
      if (!found.insert(path.hops).second) continue;
      covered += chance_of(path, demand);
      const bool will_do = path.end == FlowPath::End::kArrives && path.hops.size() == one.hops;
      if (!will_do && !one.ports.empty()) continue;
      one.ports.push_back(port);
      for (const Egress hop : path.hops) one.links.push_back(priced(hop, demand.start));
    }
    one.places.resize(one.hops);
    one.open.resize(one.ports.size());
    std::iota(one.open.begin(), one.open.end(), std::size_t{0});
    return one;
  }

  /// Leaves the tier's loads on its links.
  void settle_tier(std::span<Routed> wave, std::size_t depth) {
    std::vector<Routed> tier;
    for (Routed& one : wave) {
      if (2 * depth < one.hops) tier.push_back(tier_of(one, depth));
    }
    // The light ones fill the gaps that the heavy leave.
    std::ranges::stable_sort(tier, std::greater{}, [](const Routed& one) {
      return std::pair{one.ports.size() == 1, one.weight};
    });
    for (Routed& part : tier) loads_.enter(part, loads_.cheapest(part, part.ports.size()));
    loads_.rearrange(tier);
    for (const Routed& part : tier) {
      const auto chosen = part.tier(part.chosen, 0);
      std::erase_if(part.whole->open,
                    [&](std::size_t path) { return part.whole->tier(path, depth) != chosen; });
      for (const std::uint32_t link : chosen) loads_.freeze(link);
    }
  }

  const FabricPlan& fabric_;
  std::int64_t most_trials_;
  std::vector<std::uint32_t> first_links_;
  /// By node, then by port.
  LinkLoads loads_;
  /// When a link sheds a weight.
  std::multimap<Time, std::pair<std::uint32_t, std::int64_t>> ends_;
};

}  // namespace

void spread_over_paths(const FabricPlan& fabric, std::vector<Demand> demands, std::uint64_t seed) {
  if (demands.empty()) return;
  std::ranges::stable_sort(demands, {}, &Demand::start);
  Spreader spreader{fabric, demands.size(), seed};
  for (auto first = demands.begin(); first != demands.end();) {
    auto last = first;
    for (Time end = kNever; last != demands.end() && last->start <= end; ++last)
      end = std::min(end, last->end);
    spreader.add_wave({first, last});
    first = last;
  }
}

}  // namespace weft::experiment
