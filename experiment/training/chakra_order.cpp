/// The order of a trace's nodes.
#include <fmt/core.h>

#include <queue>
#include <unordered_map>
#include <utility>

#include "experiment/training/chakra_trace.h"

namespace weft::experiment {
namespace {

/// Fills each node's `after` with places in the file.
void resolve_ids(Trace& trace, const std::vector<std::vector<std::uint64_t>>& dependencies) {
  std::unordered_map<std::uint64_t, std::uint32_t> places;
  for (const TraceNode& node : trace.nodes) {
    if (!places.try_emplace(node.id, places.size()).second) {
      trace.refuse(node, "has the id of an earlier node; give each its own");
    }
  }
  for (std::size_t place = 0; place < trace.nodes.size(); ++place) {
    for (const std::uint64_t id : dependencies[place]) {
      const auto found = places.find(id);
      if (found == places.end()) {
        trace.refuse(trace.nodes[place],
                     fmt::format("depends on node {}, which the file lacks; is it cut short?", id));
      }
      trace.nodes[place].after.push_back(found->second);
    }
  }
}

/// Each node that is left waits for another, so a walk from any of them ends in a cycle.
[[noreturn]] void refuse_cycle(const Trace& trace, const std::vector<std::size_t>& awaited) {
  const auto is_left = [&](std::size_t place) { return awaited[place] > 0; };
  const auto next = [&](std::size_t place) {
    return *std::ranges::find_if(trace.nodes[place].after, is_left);
  };
  std::size_t place = 0;
  while (!is_left(place)) ++place;
  for (std::vector<bool> seen(awaited.size()); !seen[place]; place = next(place)) {
    seen[place] = true;
  }
  trace.refuse(trace.nodes[place],
               fmt::format("is in a cycle of dependencies, by way of node {}; break the cycle",
                           trace.nodes[next(place)].id));
}

}  // namespace

void sort_trace(Trace& trace, const std::vector<std::vector<std::uint64_t>>& dependencies) {
  resolve_ids(trace, dependencies);
  const std::size_t count = trace.nodes.size();
  std::vector<std::vector<std::uint32_t>> followers(count);
  std::vector<std::size_t> awaited(count);
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
  for (std::uint32_t place = 0; place < count; ++place) {
    for (const std::uint32_t earlier : trace.nodes[place].after)
      followers[earlier].push_back(place);
    awaited[place] = trace.nodes[place].after.size();
    if (awaited[place] == 0) ready.push(place);
  }
  std::vector<TraceNode> sorted;
  sorted.reserve(count);
  std::vector<std::uint32_t> new_places(count);
  while (!ready.empty()) {
    const std::uint32_t place = ready.top();
    ready.pop();
    new_places[place] = static_cast<std::uint32_t>(sorted.size());
    for (std::uint32_t& earlier : sorted.emplace_back(std::move(trace.nodes[place])).after) {
      earlier = new_places[earlier];
    }
    for (const std::uint32_t follower : followers[place]) {
      if (--awaited[follower] == 0) ready.push(follower);
    }
  }
  if (sorted.size() < count) refuse_cycle(trace, awaited);
  trace.nodes = std::move(sorted);
}

void add_stream_order(Trace& trace) {
  using enum TraceNode::Kind;
  std::map<std::int64_t, std::uint32_t> last_of_stream;
  std::optional<std::uint32_t> last_kernel;
  for (std::uint32_t place = 0; place < trace.nodes.size(); ++place) {
    TraceNode& node = trace.nodes[place];
    if (node.kind == kGpu) {
      const auto [last, is_first] = last_of_stream.try_emplace(node.stream, place);
      if (!is_first) node.after.push_back(std::exchange(last->second, place));
      last_kernel = place;
    } else if (last_kernel && (node.kind == kCollective || node.kind == kSend)) {
      node.after.push_back(*last_kernel);
    }
  }
}

}  // namespace weft::experiment
