/// `kind: star`: every host on one switch.
#pragma once

#include "topologies/graph.h"

namespace weft::topologies {

struct Star {
  static constexpr std::string_view kKind = "star";

  std::int64_t hosts = 8;
  LinkSettings link;

  static void declare(auto& self, auto& visit) {
    visit("hosts", self.hosts, "Hosts on `switch0`.", Limits<std::int64_t>{1, kMostPorts},
          Required{});
    visit("link", self.link, "Every link.");
  }

  [[nodiscard]] Graph build() const {
    Graph graph;
    const auto host_ids = graph.add_hosts(hosts);
    const NodeId centre = graph.add_switch("switch0");
    for (const NodeId host : host_ids) graph.connect(host, centre, link);
    return graph;
  }
};

}  // namespace weft::topologies
