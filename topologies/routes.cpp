#include "topologies/routes.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "topologies/distances.h"

namespace weft::topologies {
namespace {

/// By node, the links to the nearest host.
std::vector<std::uint32_t> heights_of(const Graph& graph) {
  std::vector<std::uint32_t> heights(graph.size());
  std::vector<NodeId> queue;
  for (std::size_t host = 0; host < graph.hosts(); ++host) queue.push_back(node_id(host));
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const LinkPlan& link : graph.links(queue[next])) {
      if (graph.is_host(link.peer) || heights[number(link.peer)] != 0) continue;
      heights[number(link.peer)] = heights[number(queue[next])] + 1;
      queue.push_back(link.peer);
    }
  }
  return heights;
}

DestinationOrder order_for(const Graph& graph) {
  const auto servers = graph.servers();
  if (servers.size() < 2 || servers.size() * servers.front().hosts != graph.hosts()) return {};
  return {servers.front().hosts, static_cast<std::uint32_t>(servers.size())};
}

/// Nodes are ordered by height and then id, so each hop goes up or down. Hops that only go up and
/// then down cannot wait for one another in a cycle. A hop's virtual lane is the number of turns
/// from down to up that may still follow it, so each such turn leads into a lower lane.
class RouteBuilder {
 public:
  RouteBuilder(const Graph& graph, Time time)
      : graph_(graph),
        time_(time),
        lanes_(kVirtualLanes / (graph.first_memory() == node_id(graph.hosts()) ? 1 : 2)),
        heights_(heights_of(graph)),
        ahead_(graph.size()),
        is_stale_(graph.size()),
        tables_(graph.size(), RouteTable{order_for(graph)}) {}

  /// Destinations come in the tables' order.
  void add(NodeId at, NodeId destination, Route route) {
    tables_[number(at)].append(destination, route);
  }

  /// From `destination` on, every node forwards towards `target`. Only the nodes for which
  /// something has changed since the last target are looked at, the nearest first.
  void add_towards(NodeId destination, NodeId target) {
    const Role kind = graph_.is_endpoint(destination) ? graph_.role(destination) : Role::kHost;
    const bool is_afresh = std::exchange(kind_, kind) != kind;
    if (is_afresh) distances_.emplace(graph_, time_, destination);
    const std::span<const NodeId> moved = distances_->move_target(target);
    for (std::size_t node = 0; is_afresh && node < graph_.size(); ++node) review(node_id(node));
    for (const NodeId node : moved) review(node);
    for (const NodeId node : moved) {
      if (!relays(graph_, node) && node != target && node != last_target_) continue;
      for (const Distances::Edge& edge : distances_->edges(node)) review(edge.peer);
    }
    last_target_ = target;
    while (!stale_.empty()) {
      const auto [distance, node] = stale_.pop();
      is_stale_[number(node)] = false;
      const Ahead ahead = add_next_hops(node, destination);
      if (std::exchange(ahead_[number(node)], ahead) == ahead) continue;
      for (const Distances::Edge& edge : distances_->edges(node)) {
        if (distances_->of(edge.peer) > distance) review(edge.peer);
      }
    }
  }

  void add_nowhere(NodeId destination) {
    for (std::size_t node = 0; node < graph_.size(); ++node) add(node_id(node), destination, {});
    kind_.reset();
  }

  std::vector<RouteTable> take() { return std::move(tables_); }

 private:
  /// What lies between a node and the target.
  struct Ahead {
    std::uint32_t turns = 0;
    bool may_go_up = false;

    bool operator==(const Ahead&) const = default;
  };

  void review(NodeId node) {
    if (is_stale_[number(node)] || !has_routes(graph_, node)) return;
    is_stale_[number(node)] = true;
    stale_.push(distances_->of(node), node);
  }

  void choose_edges(NodeId node) {
    chosen_.clear();
    const std::int64_t distance = distances_->of(node);
    for (const Distances::Edge& edge : distances_->edges(node)) {
      if (distance - distances_->of(edge.peer) != edge.length || !distances_->leads_on(edge.peer)) {
        continue;
      }
      const int best = chosen_.empty() ? edge.precedence : chosen_.front()->precedence;
      if (edge.precedence < best) chosen_.clear();
      if (edge.precedence <= best) chosen_.push_back(&edge);
    }
  }

  Ahead add_next_hops(NodeId node, NodeId destination) {
    choose_edges(node);
    ports_.clear();
    Ahead here;
    bool has_lanes = false;
    for (const Distances::Edge* const edge : chosen_) {
      const bool up = std::pair{heights_[number(edge->peer)], edge->peer} >
                      std::pair{heights_[number(node)], node};
      const Ahead& there = ahead_[number(edge->peer)];
      here.turns = std::max(here.turns, there.turns + (!up && there.may_go_up ? 1 : 0));
      here.may_go_up = here.may_go_up || up;
      has_lanes = has_lanes || edge->has_credits;
      ports_.push_back(edge->port);
    }
    if (has_lanes && here.turns >= lanes_) {
      throw SettingError(
          "topology",
          fmt::format("the paths from {} to {} need more than {} virtual lanes to be free of "
                      "deadlock; shorten them, or list the nodes in the order of their links",
                      graph_.name(node), graph_.name(destination), lanes_));
    }
    const std::size_t first = kind_ == Role::kStorage ? lanes_ : 0;
    add(node, destination, {ports_, static_cast<VirtualLane>(has_lanes ? first + here.turns : 0)});
    return here;
  }

  const Graph& graph_;
  Time time_;
  /// Storage has as many again of its own, since a real drive fetches data only as it has room, and
  /// so holds up nothing else.
  std::size_t lanes_;
  std::vector<std::uint32_t> heights_;
  /// Links have the same lengths for all destinations of one kind. Switches count as hosts.
  std::optional<Role> kind_;
  std::optional<Distances> distances_;
  std::optional<NodeId> last_target_;
  std::vector<Ahead> ahead_;
  /// The nodes whose next hops may have changed, by distance.
  NearestFirst stale_;
  std::vector<bool> is_stale_;
  std::vector<const Distances::Edge*> chosen_;
  std::vector<PortId> ports_;
  std::vector<RouteTable> tables_;
};

}  // namespace

bool has_routes(const Graph& graph, NodeId node) {
  const auto& links = graph.links(node);
  return !graph.is_endpoint(node) || links.size() != 1 || links.front().has_credits();
}

std::vector<RouteTable> compute_routes(const Graph& graph, Time time,
                                       std::span<const NodeId> addressed_switches,
                                       std::span<const NodeId> unused) {
  RouteBuilder builder{graph, time};
  std::optional<NodeId> last_target;
  const DestinationOrder order = order_for(graph);
  for (std::uint32_t place = 0; place < graph.endpoints(); ++place) {
    const NodeId endpoint = order.node_at(place);
    const auto& links = graph.links(endpoint);
    // The hosts of one switch share the way to it.
    const bool hangs = hangs_on_switch(graph, endpoint);
    if (!hangs && std::ranges::binary_search(unused, endpoint)) continue;
    const NodeId target = hangs ? links.front().peer : endpoint;
    if (std::exchange(last_target, target) != target) builder.add_towards(endpoint, target);
    if (hangs) builder.add(target, endpoint, {{&links.front().peer_port, 1}});
  }
  builder.add_nowhere(node_id(graph.endpoints()));
  for (const NodeId node : addressed_switches) builder.add_towards(node, node);
  if (!addressed_switches.empty())
    builder.add_nowhere(node_id(number(addressed_switches.back()) + 1));
  return builder.take();
}

}  // namespace weft::topologies
