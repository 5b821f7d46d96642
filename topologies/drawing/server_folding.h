/// Decides which nodes share a box in a picture of servers, and which servers share an outline.
#pragma once

#include <map>

#include "topologies/drawing/folding.h"

namespace weft::topologies {

/// From the bottom. The tiers of switches follow.
enum ServerRow : std::size_t { kAcrossRow, kScaleUpRow, kHostRow, kPcieRow, kNicRow, kLeafRow };
/// Stands for a server, in the keys of nodes that are in none.
inline constexpr std::size_t kLoose = kMostNodes;

struct ServerFolding {
  /// By node: its row, its slot or rail, and its place there.
  std::vector<BoxKey> keys;
  /// The servers that share an outline, by the first of them.
  std::map<std::size_t, std::vector<std::size_t>> slots;
};

/// Each server is given as its nodes, in order. A column is a host with its NIC and its rail.
ServerFolding fold_servers(const Graph& graph, const Tiers& tiers,
                           std::span<const std::vector<NodeId>> servers, Ends server_ends,
                           Ends column_ends);

}  // namespace weft::topologies
