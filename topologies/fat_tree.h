/// `kind: fat-tree`: three tiers of k-port switches (Al-Fares et al., SIGCOMM 2008).
#pragma once

#include "core/errors.h"
#include "topologies/graph.h"

namespace weft::topologies {

struct FatTree {
  static constexpr std::string_view kKind = "fat-tree";

  std::int64_t k = 4;
  LinkSettings link;
  LinkOverride uplink;

  static void declare(auto& self, auto& visit) {
    visit("k", self.k, "Ports on each `edge`, `agg` and `core` switch, for k^3/4 hosts. Even.",
          Limits{2, 128}, Required{});
    visit("link", self.link, "Every link.");
    visit("uplink", self.uplink, "What differs on the links between switches.");
  }

  [[nodiscard]] Graph build() const {
    if (k % 2 != 0) {
      throw SettingError("topology.k", "half of a switch's ports face up; use an even number");
    }
    const std::int64_t half = k / 2;
    Graph graph;
    const auto hosts = graph.add_hosts(k * half * half);
    const auto edges = graph.add_switches("edge", k * half);
    const auto aggs = graph.add_switches("agg", k * half);
    const auto cores = graph.add_switches("core", half * half);
    for (const NodeId host : hosts) graph.connect(host, edges[number(host) / half], link);
    for (std::int64_t i = 0; i < k * half; ++i) {
      for (std::int64_t up = 0; up < half; ++up) {
        graph.connect(edges[i], aggs[i / half * half + up], uplink.over(link));
      }
    }
    for (std::int64_t i = 0; i < k * half; ++i) {
      for (std::int64_t up = 0; up < half; ++up) {
        graph.connect(aggs[i], cores[i % half * half + up], uplink.over(link));
      }
    }
    return graph;
  }
};

}  // namespace weft::topologies
