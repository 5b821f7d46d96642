/// What the sections of a random experiment must know of each other to fit together.
#pragma once

#include "tests/soak/generator/dice.h"
#include "topologies/graph.h"

namespace weft::soak {

struct Draft {
  Dice dice;
  topologies::Graph graph;
  std::int64_t mtu = 4096;
  /// Congestion control that lives on ACKs allows no unreliable service.
  bool needs_acks = false;
  bool has_training = false;
  Words lossless{"3"};

  Keys keys() { return Keys{dice}; }
  [[nodiscard]] std::vector<NodeId> nodes(auto&& is_wanted) const {
    std::vector<NodeId> found;
    for (std::size_t index = 0; index < graph.size(); ++index) {
      if (is_wanted(topologies::node_id(index))) found.push_back(topologies::node_id(index));
    }
    return found;
  }
  [[nodiscard]] std::vector<NodeId> nodes_in(topologies::Role role) const {
    return nodes([&](NodeId node) { return graph.role(node) == role; });
  }
  [[nodiscard]] Words names_in(topologies::Role role) const {
    Words names;
    for (const NodeId node : nodes_in(role)) names.push_back(graph.name(node));
    return names;
  }
  [[nodiscard]] Words hosts() const { return names_in(topologies::Role::kHost); }
  [[nodiscard]] bool has_link(auto&& is_wanted) const {
    return !nodes([&](NodeId node) {
              return std::ranges::any_of(graph.links(node), is_wanted);
            }).empty();
  }
};

/// The text that follows `topology:`.
std::string draw_topology(Dice& dice);
/// These three need the graph, and go in this order.
void draw_settings(Draft& draft, Keys& file);
Words draw_workload(Draft& draft);
Words draw_faults(Draft& draft);

}  // namespace weft::soak
