/// A fabric's hosts, switches and links.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/node.h"

namespace weft::topologies {

inline constexpr std::int64_t kMostNodes = 1 << 20;
inline constexpr std::int64_t kMostLinks = 1 << 22;
inline constexpr std::int64_t kMostPorts = 1 << 15;
inline constexpr Limits kLinkRates{mbps(1), gbps(100'000)};
inline constexpr Limits kLinkDelays{Time{}, seconds(1)};

struct LinkSettings {
  Rate rate = gbps(100);
  Time delay = microseconds(1);

  static void declare(auto& self, auto& visit) {
    visit("rate", self.rate, "The rate in each direction.", kLinkRates);
    visit("delay", self.delay, "The propagation delay, one way.", kLinkDelays);
  }
};

struct LinkOverride {
  std::optional<Rate> rate;
  std::optional<Time> delay;

  [[nodiscard]] LinkSettings over(LinkSettings link) const {
    return {rate.value_or(link.rate), delay.value_or(link.delay)};
  }

  static void declare(auto& self, auto& visit) {
    visit("rate", self.rate, "Auto: as in `link`.", kLinkRates);
    visit("delay", self.delay, "Auto: as in `link`.", kLinkDelays);
  }
};

class Graph {
 public:
  /// Throws a `SettingError` for a fabric past the limits. Generators call it before they build.
  static void check_size(std::int64_t nodes, std::int64_t links);

  /// Hosts are added before switches, and no two names are the same but for letter case.
  NodeId add_host(std::string name);
  NodeId add_switch(std::string name);
  /// Adds `prefix`0, `prefix`1 and so on.
  std::vector<NodeId> add_hosts(std::int64_t count);
  std::vector<NodeId> add_switches(std::string_view prefix, std::int64_t count);
  void connect(NodeId a, NodeId b, LinkSettings link);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] std::size_t hosts() const { return hosts_; }
  [[nodiscard]] bool is_host(NodeId node) const { return number(node) < hosts_; }
  [[nodiscard]] std::span<const std::string> names() const { return names_; }
  [[nodiscard]] const std::string& name(NodeId node) const { return names_[number(node)]; }
  /// In any letter case.
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;

  /// By port.
  [[nodiscard]] const std::vector<LinkPlan>& links(NodeId node) const {
    return links_[number(node)];
  }
  /// The node at the other end of a host's one link.
  [[nodiscard]] NodeId anchor(NodeId host) const { return links(host).front().peer; }

  /// Appends a change to both ends of the link at a port. Changes come in order of time.
  void plan_change(NodeId node, PortId port, LinkChange change);
  void set_rate(NodeId node, PortId port, Rate rate);

 private:
  std::size_t hosts_ = 0;
  std::vector<std::string> names_;
  std::unordered_map<std::string, NodeId> ids_;
  std::vector<std::vector<LinkPlan>> links_;
};

constexpr NodeId node_id(std::size_t index) { return static_cast<NodeId>(index); }

/// A link's condition once the changes up to `time` have been made.
LinkChange state_at(const LinkPlan& link, Time time);

inline constexpr int kUnreachable = std::numeric_limits<int>::max();

struct Reach {
  /// Links on a shortest path.
  int distance = kUnreachable;
  /// The slowest link on the fastest of the shortest paths.
  Rate rate;
};

/// By node, the way to `origin`. With a time, over the links that are up then.
std::vector<Reach> reach_to(const Graph& graph, NodeId origin, std::optional<Time> time = {});

}  // namespace weft::topologies
