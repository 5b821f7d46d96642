/// Works out the way between the ends of a connection, for the transports that need to know it.
#pragma once

#include <map>
#include <unordered_map>

#include "experiment/plan.h"
#include "topologies/pair_search.h"

namespace weft::experiment {

/// Throws a `SettingError` if the NIC's settings cannot work with the hosts and links of `fabric`.
void check_nic(const roce::NicSettings& nic, const FabricPlan& fabric);
/// Likewise for a service.
void check_service(const roce::NicSettings& nic, roce::Service service);

class RouteFinder {
 public:
  /// Keeps its first three arguments by reference. `fabric` has its switches, and `changes` are as
  /// `plan_faults` returns them.
  RouteFinder(const topologies::Graph& graph, const FabricPlan& fabric,
              const roce::NicSettings& nic, std::span<const Time> changes, Time reconvergence);

  /// The longest of the nearest paths. An algorithm that needs ACKs gets it for each state of the
  /// routes, and any other with every link up. Throws a `SettingError` if the congestion control
  /// cannot work even with every link up.
  roce::Route find(NodeId node, NodeId peer, Rate line_rate);

 private:
  /// What lies between two nodes, themselves left out.
  struct Way {
    Time round_trip;
    /// Those that send on over Ethernet.
    std::int32_t switches = 0;
    bool has_ethernet = false;
    bool starts_on_ethernet = false;
    bool exists = false;

    bool operator==(const Way&) const = default;
  };
  /// A set of links that routes avoid, named by the first time at which they do. Nothing for none.
  using Outage = std::optional<Time>;
  struct Ways {
    /// By node, from `first_kept_` on.
    std::vector<Way> healthy;
    /// Where they differ from those.
    std::map<std::pair<Outage, NodeId>, Way> detours;
  };

  [[nodiscard]] Way extend(Way way, const LinkPlan& link) const;
  [[nodiscard]] Way cross(Way way, NodeId node, bool onto_ethernet) const;
  void list_outages(std::span<const Time> changes, Time reconvergence);
  /// Works out `ways` for the nodes of `order`, which has the nearer first.
  void follow(std::span<const NodeId> order, std::span<const topologies::Reach> reach, NodeId root,
              Outage outage, std::span<Way> ways) const;
  Way search_pair(NodeId root, NodeId node, Outage outage);
  /// Like `Ways::healthy`.
  [[nodiscard]] std::vector<Way> search(NodeId root, Outage outage) const;
  const Ways& ways_to(NodeId root);
  Way way_to(NodeId root, NodeId node, Outage outage);
  Way way_between(NodeId node, NodeId peer, Outage outage = {});
  [[nodiscard]] roce::PathLength length_of_way(Way way, NodeId node, NodeId peer) const;
  Time longest_round_trip();
  void check(NodeId node, NodeId peer, const roce::CongestionPath& path) const;
  void add_reroutings(NodeId node, NodeId peer, roce::Route& route);

  const topologies::Graph& graph_;
  const FabricPlan& fabric_;
  const roce::NicSettings& nic_;
  bool reorders_;
  /// The hosts before it hang on a switch, so their ways follow from that switch's.
  std::size_t first_kept_ = 0;
  /// The searches that serve all hosts.
  std::size_t roots_ = 0;
  std::vector<Time> outages_;
  /// From when the routes follow which.
  std::vector<std::pair<Time, Outage>> epochs_;
  std::unordered_map<NodeId, Ways> ways_;
  std::size_t ways_kept_ = 0;
  /// For fabrics with too many nodes to keep the ways to each. Between searches the two lists, by
  /// node, are blank.
  topologies::PairSearch pairs_{graph_, nic_.mtu};
  std::vector<topologies::Reach> pair_reach_;
  std::vector<Way> pair_ways_;
  std::map<std::tuple<NodeId, NodeId, Outage>, Way> latest_pairs_;
  Time fabric_rtt_;
};

}  // namespace weft::experiment
