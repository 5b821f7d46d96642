/// Timed faults on links.
#pragma once

#include "experiment/workload.h"
#include "topologies/graph.h"

namespace weft::experiment {

enum class LinkState { kDown, kUp };
constexpr auto names_of(LinkState /*tag*/) {
  return std::to_array<Named<LinkState>>({{"down", LinkState::kDown}, {"up", LinkState::kUp}});
}

struct Fault {
  Time at;
  std::vector<std::string> link;
  std::optional<LinkState> state;
  std::optional<double> loss;

  static void declare(auto& self, auto& visit) {
    visit("at", self.at, "When it happens.", kInstants);
    visit("link", self.link, "Two nodes. The fault is on every link between them, both ways.",
          Required{});
    visit("state", self.state, "Takes the link down or brings it up. Auto: as it was.");
    visit("loss", self.loss, "The share of frames lost from then on. Auto: as it was.",
          Limits{0.0, 1.0});
  }
};

/// Each of these times costs a routing table in every switch.
inline constexpr std::size_t kMostRouteChanges = 1000;

/// Writes the faults into the links. Returns zero, and then the times at which routes go stale.
std::vector<Time> plan_faults(std::span<const Fault> faults, topologies::Graph& graph);

}  // namespace weft::experiment
