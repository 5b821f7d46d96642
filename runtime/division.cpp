#include "runtime/division.h"

#include <map>

namespace weft::runtime {
namespace {

constexpr std::uint32_t kUnreached = std::numeric_limits<std::uint32_t>::max();

/// `links` are a node's links to the level below, by part. `loads` are all such links that each
/// part has taken on at this level.
std::uint32_t choose_part(const std::map<std::uint32_t, std::size_t>& links,
                          std::vector<std::size_t>& loads) {
  std::size_t all = 0;
  for (const auto& [part, count] : links) all += count;
  const auto merit = [&](const auto& entry) {
    const bool has_nearly_all = entry.second * 4 > all * 3;
    return std::pair{!has_nearly_all, loads[entry.first]};
  };
  const std::uint32_t part = std::ranges::min_element(links, {}, merit)->first;
  loads[part] += all;
  return part;
}

}  // namespace

Division divide(std::span<const NodePlan* const> nodes, std::span<const NodeId> busy,
                std::uint32_t ranks, std::uint32_t threads) {
  Division division{WindowRule::of(nodes), threads, std::vector<std::uint32_t>(nodes.size()),
                    sides_of(nodes)};
  const std::size_t parts = std::size_t{ranks} * threads;
  if (parts == 1) return division;

  std::vector<std::uint32_t> levels(nodes.size(), kUnreached);
  for (std::size_t index = 0; index < busy.size(); ++index) {
    levels[number(busy[index])] = 0;
    division.parts[number(busy[index])] = static_cast<std::uint32_t>(index * parts / busy.size());
  }
  std::vector front(busy.begin(), busy.end());
  for (std::uint32_t level = 1; !front.empty(); ++level) {
    for (const NodeId node : std::exchange(front, {})) {
      for (const LinkPlan& link : nodes[number(node)]->links) {
        if (levels[number(link.peer)] != kUnreached) continue;
        levels[number(link.peer)] = level;
        front.push_back(link.peer);
      }
    }
    std::vector<std::size_t> loads(parts);
    for (const NodeId node : front) {
      std::map<std::uint32_t, std::size_t> links;
      for (const LinkPlan& link : nodes[number(node)]->links) {
        if (levels[number(link.peer)] < level) ++links[division.parts[number(link.peer)]];
      }
      division.parts[number(node)] = choose_part(links, loads);
    }
  }
  return division;
}

}  // namespace weft::runtime
