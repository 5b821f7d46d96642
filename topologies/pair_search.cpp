#include "topologies/pair_search.h"

#include <unordered_set>

namespace weft::topologies {
namespace {

void keep_better(Reach& kept, Reach other) {
  if (other.distance == kept.distance) kept.rate = std::max(kept.rate, other.rate);
  if (other.distance < kept.distance) kept = other;
}

}  // namespace

void PairSearch::restart(Front& front, NodeId root) const {
  front.marks.resize(graph_.size());
  for (const NodeId node : front.touched) front.marks[number(node)] = {};
  front.root = root;
  front.touched = {root};
  front.marks[number(root)].reach = {0, kUnlimited};
  front.queue = {};
  front.queue.push(0, root);
}

std::optional<std::int64_t> PairSearch::length(NodeId node, const LinkPlan& link) const {
  if (time_ && !is_routed_over(graph_, node, link, *time_)) return std::nullopt;
  return length_of(graph_, node, link, *from_destination_.root);
}

void PairSearch::advance(Front& front, Front& other) {
  const NodeId node = front.queue.pop().second;
  if (std::exchange(front.marks[number(node)].is_settled, true)) return;
  const Reach here = front.marks[number(node)].reach;
  front.work += graph_.links(node).size();
  for (const LinkPlan& link : graph_.links(node)) {
    const auto more = length(node, link);
    if (!more) continue;
    const Reach step{here.distance + *more, std::min(here.rate, ethernet_rate(link, payload_))};
    const Front::Mark& met = other.marks[number(link.peer)];
    if (met.is_settled && step.distance + met.reach.distance <= best_.distance) {
      if (step.distance + met.reach.distance < best_.distance) front.meetings = other.meetings = {};
      keep_better(best_, {step.distance + met.reach.distance, std::min(step.rate, met.reach.rate)});
      front.meetings.push_back(node);
      other.meetings.push_back(link.peer);
    }
    Reach& there = front.marks[number(link.peer)].reach;
    if (step.distance > there.distance || !relays(graph_, link.peer)) continue;
    if (there.distance == kUnreachable) front.touched.push_back(link.peer);
    if (step.distance < there.distance) front.queue.push(step.distance, link.peer);
    keep_better(there, step);
  }
}

void PairSearch::search(NodeId node, NodeId destination, std::optional<Time> time) {
  best_ = {};
  restart(from_node_, node);
  if (std::exchange(time_, time) != time || from_destination_.root != destination) {
    restart(from_destination_, destination);
    advance(from_destination_, from_node_);
  }
  from_destination_.work = from_node_.work = 0;
  from_destination_.meetings = from_node_.meetings = {};
  advance(from_node_, from_destination_);
  // Until then, a nearest path may have no link whose two ends are settled, one from each side.
  while (!from_destination_.queue.empty() && !from_node_.queue.empty() &&
         from_destination_.queue.nearest() + from_node_.queue.nearest() <= best_.distance) {
    if (from_destination_.work <= from_node_.work) {
      advance(from_destination_, from_node_);
    } else {
      advance(from_node_, from_destination_);
    }
  }
}

std::optional<Rate> PairSearch::even_rate_between(NodeId node, NodeId destination) {
  if (domains_.empty()) {
    domains_ = domains_of_nodes(graph_);
    Rate slowest = kUnlimited;
    Rate fastest_cable;
    for (std::size_t each = 0; each < graph_.size(); ++each) {
      for (const LinkPlan& link : graph_.links(node_id(each))) {
        slowest.lower_to(ethernet_rate(link, payload_));
        if (is_cable(link.protocol)) fastest_cable.raise_to(ethernet_rate(link, payload_));
      }
    }
    // Host 0 relays or has one link, so all that it reaches also reach each other.
    const auto is_apart = [](const Reach& reach) { return reach.distance == kUnreachable; };
    const bool is_whole = std::ranges::none_of(reach_to(graph_, NodeId{}), is_apart);
    if (slowest == fastest_cable && is_whole) even_rate_ = slowest;
  }
  return domains_[number(node)] != domains_[number(destination)] ? even_rate_ : std::nullopt;
}

std::optional<Rate> PairSearch::rate_between(NodeId node, NodeId destination) {
  if (node == destination) return kUnlimited;
  if (const auto rate = even_rate_between(node, destination)) return rate;
  search(node, destination, std::nullopt);
  return best_.distance == kUnreachable ? std::nullopt : std::optional{best_.rate};
}

std::vector<NodeId> PairSearch::trace_back(const Front& front) const {
  std::vector<NodeId> nodes;
  std::unordered_set<NodeId> seen;
  for (const NodeId node : front.meetings) {
    if (seen.insert(node).second) nodes.push_back(node);
  }
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const NodeId node = nodes[next];
    for (const LinkPlan& link : graph_.links(node)) {
      const Front::Mark& before = front.marks[number(link.peer)];
      const std::int64_t gain = front.marks[number(node)].reach.distance - before.reach.distance;
      if (before.is_settled && gain > 0 && gain == length(node, link) &&
          seen.insert(link.peer).second) {
        nodes.push_back(link.peer);
      }
    }
  }
  return nodes;
}

std::vector<std::pair<std::int64_t, NodeId>> PairSearch::nodes_between(NodeId node,
                                                                       NodeId destination,
                                                                       std::optional<Time> time) {
  if (node == destination) return {{0, node}};
  search(node, destination, time);
  std::vector<std::pair<std::int64_t, NodeId>> nodes;
  for (const NodeId each : trace_back(from_destination_)) {
    nodes.emplace_back(from_destination_.marks[number(each)].reach.distance, each);
  }
  for (const NodeId each : trace_back(from_node_)) {
    nodes.emplace_back(best_.distance - from_node_.marks[number(each)].reach.distance, each);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

}  // namespace weft::topologies
