/// A fabric's nodes and links.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/node.h"
#include "topologies/link_settings.h"

namespace weft::topologies {

inline constexpr std::int64_t kMostNodes = 1 << 20;
inline constexpr std::int64_t kMostLinks = 1 << 22;
inline constexpr std::int64_t kMostPorts = 1 << 15;

/// The first three are endpoints, which run a host agent. The others run the switch's code.
enum class Role : std::uint8_t {
  /// A GPU. With several links it also forwards.
  kHost,
  /// An NVMe drive or a storage server.
  kStorage,
  /// A socket's DRAM, on one link to that socket.
  kMemory,
  /// Of the scale-out network.
  kSwitch,
  /// The NVSwitches of one level, as one node: a transfer is striped over all of them.
  kScaleUpSwitch,
  /// A medium that carries one frame at a time, at the rate of its fastest link.
  kBus,
  /// A CPU: a root complex and a NUMA node.
  kSocket,
  kHostBridge,
  kPcieSwitch,
  /// Between a PCIe tree and a cable. A host that is cabled directly has none.
  kNic
};

struct NodeInfo {
  Role role = Role::kSwitch;
  /// The index of the server that it is part of.
  std::optional<std::uint32_t> server;
  /// Of a host, NIC or switch that belongs to one rail.
  std::optional<std::uint32_t> rail;
  /// The switch chips that the node stands for.
  std::uint32_t chips = 1;
};

/// Where one of these is off, such traffic crosses the PCIe tree by way of a socket's memory.
struct Server {
  /// Its hosts have neighbouring ids.
  NodeId first_host{};
  std::uint32_t hosts = 0;
  bool peer_to_peer = true;
  bool gpudirect_rdma = true;
  bool gpudirect_storage = true;

  WEFT_FIELDS(first_host, hosts, peer_to_peer, gpudirect_rdma, gpudirect_storage)
};

/// What a scale-up network does, beyond what its links say.
struct ScaleUpTraits {
  double efficiency = 1;
  bool reduces = true;
  std::optional<Rate> drive_rate;
};

/// See `LinkPlan`.
struct Wiring {
  std::uint16_t width = 1;
  std::uint8_t precedence = 0;
};

class Graph {
 public:
  /// Throws a `SettingError` for a fabric past the limits. Generators call it before they build.
  static void check_size(std::int64_t nodes, std::int64_t links);

  /// Hosts are added first, then storage, then memory, then all others. No two names are the same
  /// but for letter case.
  NodeId add(std::string name, NodeInfo info);
  NodeId add_host(std::string name) { return add(std::move(name), {Role::kHost}); }
  NodeId add_switch(std::string name) { return add(std::move(name), {Role::kSwitch}); }
  /// Adds `prefix`0, `prefix`1 and so on.
  std::vector<NodeId> add_hosts(std::int64_t count);
  std::vector<NodeId> add_switches(std::string_view prefix, std::int64_t count);
  /// Returns its index.
  std::uint32_t add_server(Server server);
  void set_scale_up_traits(ScaleUpTraits traits) { scale_up_traits_ = traits; }
  /// Returns the port of `a`.
  PortId connect(NodeId a, NodeId b, const LinkSettings& link, Wiring wiring = {});

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  /// Two for each link.
  [[nodiscard]] std::size_t ports() const { return ports_; }
  [[nodiscard]] std::size_t hosts() const { return hosts_; }
  /// With the hosts.
  [[nodiscard]] std::size_t endpoints() const { return endpoints_; }
  /// Where there is none, the first node that is no endpoint.
  [[nodiscard]] NodeId first_memory() const;
  [[nodiscard]] bool is_host(NodeId node) const { return number(node) < hosts_; }
  [[nodiscard]] bool is_endpoint(NodeId node) const { return number(node) < endpoints_; }
  [[nodiscard]] const NodeInfo& info(NodeId node) const { return infos_[number(node)]; }
  [[nodiscard]] Role role(NodeId node) const { return info(node).role; }
  /// A host that is in none of these is a server of its own.
  [[nodiscard]] std::span<const Server> servers() const { return servers_; }
  [[nodiscard]] const ScaleUpTraits& scale_up_traits() const { return scale_up_traits_; }
  [[nodiscard]] std::span<const std::string> names() const { return names_; }
  [[nodiscard]] const std::string& name(NodeId node) const { return names_[number(node)]; }
  /// In any letter case.
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;

  /// By port.
  [[nodiscard]] const std::vector<LinkPlan>& links(NodeId node) const {
    return links_[number(node)];
  }

  /// Gives both ends of the link at a port a new condition, but leaves its circuit as it is.
  /// Changes come in order of time.
  void plan_change(NodeId node, PortId port, LinkChange change);
  /// Sets an optical circuit up or tears it down. In order of time, and before any other change.
  void plan_circuit(NodeId node, PortId port, Time at, bool lit);
  void set_rate(NodeId node, PortId port, Rate rate);
  /// Lowers the scale-up links from their nominal rates to those of a run.
  void apply_scale_up_efficiency();

 private:
  LinkPlan& far_end(const LinkPlan& link) {
    return links_[number(link.peer)][number(link.peer_port)];
  }

  std::size_t ports_ = 0;
  std::size_t hosts_ = 0;
  std::size_t endpoints_ = 0;
  std::vector<std::string> names_;
  std::vector<NodeInfo> infos_;
  std::vector<Server> servers_;
  ScaleUpTraits scale_up_traits_;
  std::unordered_map<std::string, NodeId> ids_;
  std::vector<std::vector<LinkPlan>> links_;
};

constexpr NodeId node_id(std::size_t index) { return static_cast<NodeId>(index); }

/// A link's condition once the changes up to `time` have been made.
LinkChange state_at(const LinkPlan& link, Time time);

}  // namespace weft::topologies
