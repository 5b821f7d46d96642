#include "experiment/route_finder.h"

#include <fmt/core.h>

#include "core/errors.h"

namespace weft::experiment {
namespace {

constexpr std::size_t kMostKept = 1 << 24;

std::string_view algorithm_of(const roce::NicSettings& nic) {
  return std::visit([](const auto& cc) { return cc.kKind; }, nic.cc);
}

/// The hosts of a switch share one search.
NodeId root_for(const topologies::Graph& graph, NodeId peer) {
  return hangs_on_switch(graph, peer) ? graph.links(peer).front().peer : peer;
}

bool is_ethernet(const LinkPlan& link) { return link.protocol == Protocol::kEthernet; }

}  // namespace

void check_nic(const roce::NicSettings& nic, const FabricPlan& fabric) {
  const auto has_ethernet = [](const auto& plan) {
    return std::ranges::any_of(plan.node.links, is_ethernet);
  };
  if (nic.needs().acks && std::ranges::none_of(fabric.hosts, has_ethernet) &&
      std::ranges::none_of(fabric.switches, has_ethernet)) {
    throw SettingError("nic.cc", fmt::format("{} is for Ethernet, and no link of this fabric is; "
                                             "use none, or links of protocol ethernet",
                                             algorithm_of(nic)));
  }
  const std::vector<NodeId> rxe_hosts = fabric.rxe_hosts();
  if (rxe_hosts.empty() || nic.annex_size() == Bytes{}) return;
  const bool of_cc = nic.needs().acks;
  throw SettingError(
      of_cc ? "nic.cc" : "nic.recovery",
      fmt::format("{} needs headers that soft-RoCE on {} does not know; use {}, or "
                  "make every host builtin",
                  of_cc ? algorithm_of(nic) : "selective repeat", fabric.name(rxe_hosts.front()),
                  of_cc ? "dcqcn or none" : "go-back-n"));
}

void check_service(const roce::NicSettings& nic, roce::Service service) {
  if (service == roce::Service::kRc || !nic.needs().acks) return;
  throw SettingError("nic.cc", fmt::format("{} works from ACKs, and a {} transfer has none; use "
                                           "service rc, or dcqcn",
                                           algorithm_of(nic), name_of(service)));
}

RouteFinder::RouteFinder(const topologies::Graph& graph, const FabricPlan& fabric,
                         const roce::NicSettings& nic, std::span<const Time> changes,
                         Time reconvergence)
    : graph_(graph),
      fabric_(fabric),
      nic_(nic),
      reorders_(std::ranges::any_of(fabric.switches, [](const switchd::SwitchPlan& plan) {
        return plan.settings.routing != switchd::Routing::kEcmp;
      })) {
  std::optional<NodeId> last_root;
  for (std::size_t index = 0; index < graph.hosts(); ++index) {
    const NodeId root = root_for(graph, topologies::node_id(index));
    if (first_kept_ == index && number(root) != index) ++first_kept_;
    if (std::exchange(last_root, root) != root) ++roots_;
  }
  if (nic.needs().acks) list_outages(changes, reconvergence);
  if (nic.needs().telemetry_hops > 0) fabric_rtt_ = longest_round_trip();
}

/// A flap comes back to the same few, and each costs a search for every destination.
void RouteFinder::list_outages(std::span<const Time> changes, Time reconvergence) {
  std::map<std::vector<bool>, Time> known;
  for (const Time change : changes) {
    std::vector<bool> avoided;
    for (std::size_t index = 0; index < graph_.size(); ++index) {
      const NodeId node = topologies::node_id(index);
      for (const LinkPlan& link : graph_.links(node)) {
        if (!link.changes.empty()) avoided.push_back(!is_routed_over(graph_, node, link, change));
      }
    }
    Outage outage;
    if (std::ranges::any_of(avoided, std::identity{})) {
      outage = known.try_emplace(std::move(avoided), change).first->second;
    }
    if (outage == change) outages_.push_back(change);
    epochs_.emplace_back(change == Time{} ? change : change + reconvergence, outage);
  }
}

RouteFinder::Way RouteFinder::extend(Way way, const LinkPlan& link) const {
  const Bytes frame = roce::largest_frame(nic_);
  const Bytes charge = charge_for(link.protocol, frame, nic_.mtu) +
                       charge_for(link.protocol, frame - nic_.mtu, Bytes{});
  way.round_trip += link.delay * 2 + time_to_send(charge, link.rate);
  way.has_ethernet = way.has_ethernet || is_ethernet(link);
  return way;
}

RouteFinder::Way RouteFinder::cross(Way way, NodeId node, bool onto_ethernet) const {
  if (onto_ethernet) ++way.switches;
  if (!graph_.is_endpoint(node)) {
    way.round_trip += fabric_.switches[number(node) - graph_.endpoints()].settings.latency * 2;
  }
  return way;
}

void RouteFinder::follow(std::span<const NodeId> order, std::span<const topologies::Reach> reach,
                         NodeId root, Outage outage, std::span<Way> ways) const {
  ways[number(root)].exists = true;
  for (const NodeId node : order) {
    Way& longest = ways[number(node)];
    for (const LinkPlan& link : graph_.links(node)) {
      const std::int64_t rest = reach[number(node)].distance - length_of(graph_, node, link, root);
      if (reach[number(link.peer)].distance != rest) continue;
      if (link.peer != root && !relays(graph_, link.peer)) continue;
      if (outage && !is_routed_over(graph_, node, link, *outage)) continue;
      const Way& onward = ways[number(link.peer)];
      const Way way = extend(
          link.peer == root ? Way{} : cross(onward, link.peer, onward.starts_on_ethernet), link);
      longest = {std::max(longest.round_trip, way.round_trip),
                 std::max(longest.switches, way.switches), longest.has_ethernet || way.has_ethernet,
                 longest.starts_on_ethernet || is_ethernet(link), true};
    }
  }
}

RouteFinder::Way RouteFinder::search_pair(NodeId root, NodeId node, Outage outage) {
  // Each end of each of a pair's connections asks for both directions.
  if (latest_pairs_.size() > kMostKept / 256) latest_pairs_.clear();
  const auto [known, is_new] = latest_pairs_.try_emplace({root, node, outage});
  if (!is_new) return known->second;
  pair_reach_.resize(graph_.size());
  pair_ways_.resize(graph_.size());
  std::vector<NodeId> order;
  for (const auto& [distance, each] : pairs_.nodes_between(node, root, outage)) {
    pair_reach_[number(each)].distance = distance;
    order.push_back(each);
  }
  if (order.empty()) return {};
  follow(order, pair_reach_, root, outage, pair_ways_);
  known->second = pair_ways_[number(node)];
  for (const NodeId each : order) {
    pair_reach_[number(each)] = {};
    pair_ways_[number(each)] = {};
  }
  return known->second;
}

std::vector<RouteFinder::Way> RouteFinder::search(NodeId root, Outage outage) const {
  std::vector<NodeId> order;
  const auto reach = reach_to(graph_, root, {.time = outage, .payload = nic_.mtu, .order = &order});
  for (std::size_t index = first_kept_; index < graph_.endpoints(); ++index) {
    const NodeId end = topologies::node_id(index);
    if (end != root && !relays(graph_, end)) order.push_back(end);
  }
  std::vector<Way> ways(graph_.size());
  follow(order, reach, root, outage, ways);
  return {ways.begin() + static_cast<std::ptrdiff_t>(first_kept_), ways.end()};
}

const RouteFinder::Ways& RouteFinder::ways_to(NodeId root) {
  if (const auto known = ways_.find(root); known != ways_.end()) return known->second;
  if (ways_kept_ > kMostKept) {
    ways_.clear();
    ways_kept_ = 0;
  }
  Ways ways{search(root, {})};
  for (const Time outage : outages_) {
    const std::vector<Way> left = search(root, outage);
    for (std::size_t index = 0; index < left.size(); ++index) {
      if (left[index] == ways.healthy[index]) continue;
      ways.detours[{outage, topologies::node_id(first_kept_ + index)}] = left[index];
    }
  }
  // An entry of a map is about five times as large.
  ways_kept_ += ways.healthy.size() + 5 * ways.detours.size();
  return ways_[root] = std::move(ways);
}

RouteFinder::Way RouteFinder::way_to(NodeId root, NodeId node, Outage outage) {
  if (number(node) < first_kept_) {
    const LinkPlan& link = graph_.links(node).front();
    const Way onward = way_to(root, link.peer, outage);
    if (!onward.exists) return {};
    Way way = extend(
        link.peer == root ? onward : cross(onward, link.peer, onward.starts_on_ethernet), link);
    way.starts_on_ethernet = is_ethernet(link);
    return way;
  }
  if (roots_ * (graph_.size() - first_kept_) > kMostKept && !ways_.contains(root)) {
    return search_pair(root, node, outage);
  }
  const Ways& ways = ways_to(root);
  const auto detour = ways.detours.find({outage, node});
  return detour == ways.detours.end() ? ways.healthy[number(node) - first_kept_] : detour->second;
}

RouteFinder::Way RouteFinder::way_between(NodeId node, NodeId peer, Outage outage) {
  if (root_for(graph_, peer) == peer) return way_to(peer, node, outage);
  const LinkPlan& last = graph_.links(peer).front();
  if (node == last.peer) return extend({.exists = true}, last);
  return extend(cross(way_to(last.peer, node, outage), last.peer, is_ethernet(last)), last);
}

roce::PathLength RouteFinder::length_of_way(Way way, NodeId node, NodeId peer) const {
  // An aggregation engine's packets pass through its switch.
  if (!graph_.is_endpoint(node) || !graph_.is_endpoint(peer)) {
    way = cross(way, graph_.is_endpoint(node) ? peer : node, false);
  }
  return {std::max(way.round_trip, nanoseconds(1)), way.switches};
}

/// Goes to the farthest host until none is farther. That is exact on a tree and where all hosts
/// are placed alike, and takes a few searches in place of one for each host.
Time RouteFinder::longest_round_trip() {
  Time longest;
  for (std::optional farthest = NodeId{}; farthest;) {
    const NodeId to = *std::exchange(farthest, std::nullopt);
    ways_to(root_for(graph_, to));
    for (std::size_t index = 0; index < graph_.hosts(); ++index) {
      const NodeId from = topologies::node_id(index);
      const Way way = from == to ? Way{} : way_between(from, to);
      if (!way.has_ethernet || way.round_trip <= longest) continue;
      longest = way.round_trip;
      farthest = from;
    }
  }
  return longest;
}

void RouteFinder::check(NodeId node, NodeId peer, const roce::CongestionPath& path) const {
  std::visit(
      [&](const auto& cc) {
        if constexpr (requires { cc.objection(path); }) {
          if (const auto found = cc.objection(path)) {
            throw SettingError("nic.cc." + found->key,
                               fmt::format("between {} and {}, {}", graph_.name(node),
                                           graph_.name(peer), found->reason));
          }
        }
      },
      nic_.cc);
}

void RouteFinder::add_reroutings(NodeId node, NodeId peer, roce::Route& route) {
  for (const auto& [from, outage] : epochs_) {
    const Way way = way_between(node, peer, outage);
    const roce::PathLength length = length_of_way(way, node, peer);
    if (!way.exists || length == route.length_at(from)) continue;
    if (from == Time{}) {
      route.base_rtt = length.base_rtt;
      route.switches = length.switches;
    } else {
      route.reroutings.push_back({from, length.base_rtt, length.switches});
    }
  }
}

roce::Route RouteFinder::find(NodeId node, NodeId peer, Rate line_rate) {
  const Way way = way_between(node, peer);
  // Both ends must agree on it.
  const bool has_ethernet = way.has_ethernet || way_between(peer, node).has_ethernet;
  const auto [base_rtt, switches] = length_of_way(way, node, peer);
  roce::Route route{base_rtt, switches, reorders_, has_ethernet, fabric_rtt_};
  if (!has_ethernet) return route;
  check(node, peer, roce::congestion_path(nic_, nic_.mtu, line_rate, route));
  add_reroutings(node, peer, route);
  return route;
}

}  // namespace weft::experiment
