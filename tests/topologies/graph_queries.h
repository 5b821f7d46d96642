/// What the tests of the generators ask of a graph.
#pragma once

#include <map>
#include <numeric>
#include <set>

#include "tests/property.h"
#include "topologies/topology.h"

namespace weft::topologies {

inline const std::vector<LinkPlan>& links_at(const Graph& graph, std::string_view name) {
  return graph.links(graph.find(name).value());
}

inline const LinkPlan& link_from(const Graph& graph, std::string_view a, std::string_view b) {
  const auto& links = links_at(graph, a);
  return links.at(std::ranges::find(links, graph.find(b).value(), &LinkPlan::peer) - links.begin());
}

/// By name, the physical links that lead there and carry frames at `time`.
inline std::map<std::string, int> peers_of(const Graph& graph, std::string_view name,
                                           Time time = {}) {
  std::map<std::string, int> peers;
  for (const LinkPlan& link : links_at(graph, name)) {
    if (state_at(link, time).carries()) peers[graph.name(link.peer)] += link.width;
  }
  return peers;
}

inline std::int64_t cables_in(const Graph& graph) {
  std::int64_t ends = 0;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    ends += std::ranges::count_if(graph.links(node_id(node)), is_cable, &LinkPlan::protocol);
  }
  return ends / 2;
}

/// How many nodes lie 0, 1, 2, ... links from `start`.
inline std::vector<std::int64_t> shells_around(const Graph& graph, NodeId start, Time time = {}) {
  std::vector<std::int64_t> shells;
  std::set seen{start};
  for (std::vector front{start}; !front.empty();) {
    shells.push_back(std::ssize(front));
    for (const NodeId node : std::exchange(front, {})) {
      for (const LinkPlan& link : graph.links(node)) {
        if (state_at(link, time).carries() && seen.insert(link.peer).second) {
          front.push_back(link.peer);
        }
      }
    }
  }
  return shells;
}

inline bool is_in_one_piece(const Graph& graph) {
  const auto shells = shells_around(graph, NodeId{});
  return std::reduce(shells.begin(), shells.end()) == std::ssize(graph.names());
}

inline std::string key_refused_in(const Topology& topology) {
  try {
    build(topology);
  } catch (const SettingError& error) {
    return error.key();
  }
  return "none";
}

inline std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

}  // namespace weft::topologies
