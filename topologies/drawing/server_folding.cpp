#include "topologies/drawing/server_folding.h"

#include <algorithm>

#include "core/random.h"

namespace weft::topologies {
namespace {

class ServerFolder {
 public:
  ServerFolder(const Graph& graph, const Tiers& tiers)
      : graph_(graph), tiers_(tiers), keys_(graph.size(), {kHostRow, kLoose}) {}

  ServerFolding fold(std::span<const std::vector<NodeId>> servers, Ends server_ends,
                     Ends column_ends) && {
    sort_servers(servers, server_ends);
    for (const auto& [slot, members] : slots_) {
      for (const std::size_t server : members) key_server(servers[server], slot, column_ends);
    }
    key_others(column_ends);
    return {std::move(keys_), std::move(slots_)};
  }

 private:
  static ServerRow row_in_server(Role role) {
    if (role == Role::kHost) return kHostRow;
    if (role == Role::kNic) return kNicRow;
    return role == Role::kScaleUpSwitch ? kScaleUpRow : kPcieRow;
  }

  /// Unlike servers stay apart, unless there are many sorts.
  void sort_servers(std::span<const std::vector<NodeId>> servers, Ends ends) {
    std::map<std::uint64_t, std::vector<std::size_t>> sorts;
    for (std::size_t server = 0; server < servers.size(); ++server) {
      std::uint64_t shape = 0;
      for (const NodeId node : servers[server]) {
        for (const LinkPlan& link : graph_.links(node)) {
          shape += hash(link.rate.count(), graph_.role(node), graph_.role(link.peer));
        }
      }
      sorts[shape].push_back(server);
    }
    if (sorts.size() > 4) {
      sorts.clear();
      for (std::size_t server = 0; server < servers.size(); ++server) sorts[0].push_back(server);
    }
    for (const auto& [shape, alike] : sorts) {
      for (std::size_t i = 0; i < alike.size(); ++i) {
        slots_[alike[ends.first_of_fold(i, alike.size())]].push_back(alike[i]);
      }
    }
  }

  void key_server(const std::vector<NodeId>& parts, std::size_t slot, Ends ends) {
    std::map<ServerRow, std::vector<NodeId>> rows;
    for (const NodeId node : parts) rows[row_in_server(graph_.role(node))].push_back(node);
    for (auto& [row, nodes] : rows) {
      if (row == kNicRow) {
        cabled_row_ = kNicRow;
        std::ranges::stable_sort(nodes, {}, [&](NodeId nic) { return graph_.info(nic).rail; });
      }
      const Ends own = row == kHostRow || row == kNicRow ? ends : Ends{};
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        keys_[number(nodes[i])] = {row, slot, own.first_of_fold(i, nodes.size())};
      }
    }
  }

  void key_others(Ends rail_ends) {
    std::map<std::size_t, std::vector<NodeId>> rows;
    std::size_t rails = 0;
    for (std::size_t index = 0; index < graph_.size(); ++index) {
      const NodeId node = node_id(index);
      if (keys_[index][1] != kLoose) continue;
      if (is_tiered(graph_, node)) {
        rows[kLeafRow + std::max<std::size_t>(tiers_.tier_of(node), 1) - 1].push_back(node);
        rails = std::max<std::size_t>(rails, graph_.info(node).rail.value_or(0) + 1);
      } else if (graph_.role(node) == Role::kScaleUpSwitch) {
        rows[kAcrossRow].push_back(node);
      } else {
        keys_[index] = {cabled_row_, kLoose, static_cast<std::size_t>(graph_.role(node))};
      }
    }
    for (const auto& [row, nodes] : rows) {
      std::map<std::size_t, std::vector<NodeId>> by_rail;
      for (const NodeId node : nodes) {
        const std::optional rail = graph_.info(node).rail;
        by_rail[rail ? rail_ends.first_of_fold(*rail, rails) : kLoose].push_back(node);
      }
      key_switches(row, by_rail, nodes.size());
    }
  }

  void key_switches(std::size_t row, const std::map<std::size_t, std::vector<NodeId>>& by_rail,
                    std::size_t count) {
    const std::size_t room = row == kLeafRow ? 12 : 8;
    Ends ends;
    if (by_rail.size() * 3 <= room) ends = {1, 1};
    if (count <= room) ends = kAllApart;
    for (const auto& [rail, nodes] : by_rail) {
      const bool is_one = graph_.info(nodes.front()).rail == graph_.info(nodes.back()).rail;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        keys_[number(nodes[i])] = {row, rail, is_one ? ends.first_of_fold(i, nodes.size()) : 0};
      }
    }
  }

  const Graph& graph_;
  const Tiers& tiers_;
  std::vector<BoxKey> keys_;
  std::map<std::size_t, std::vector<std::size_t>> slots_;
  ServerRow cabled_row_ = kHostRow;
};

}  // namespace

ServerFolding fold_servers(const Graph& graph, const Tiers& tiers,
                           std::span<const std::vector<NodeId>> servers, Ends server_ends,
                           Ends column_ends) {
  return ServerFolder{graph, tiers}.fold(servers, server_ends, column_ends);
}

}  // namespace weft::topologies
