#include "topologies/import/infiniband.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/quantity.h"

namespace weft::topologies::imports {
namespace {

struct LaneSpeed {
  std::string_view name;
  /// After the line code: 8b/10b up to QDR, and 64b/66b for FDR's 14.0625 GBd.
  Rate rate;
};

constexpr auto kLaneSpeeds = std::to_array<LaneSpeed>({{"sdr", gbps(2)},
                                                       {"ddr", gbps(4)},
                                                       {"qdr", gbps(8)},
                                                       {"fdr10", gbps(10)},
                                                       {"fdr", mbps(13'636)},
                                                       {"edr", gbps(25)},
                                                       {"hdr", gbps(50)},
                                                       {"ndr", gbps(100)},
                                                       {"xdr", gbps(200)}});
constexpr std::array kLaneCounts{1, 2, 4, 8, 12};

/// A managed switch calls itself `MF0;NAME:MODEL/U1`, and a director's chips `.../L01/U1`.
std::string switch_name_in(std::string_view description) {
  const std::size_t colon = description.find(':');
  if (!description.starts_with("MF0;") || colon == std::string_view::npos) return {};
  std::string_view chip =
      description.substr(std::min(description.find('/', colon), description.size()));
  if (chip.ends_with("/U1")) chip.remove_suffix(3);
  return std::string{description.substr(4, colon - 4)}.append(chip);
}

/// An adapter calls itself `HOSTNAME DEVICE`, unless it still has its maker's description.
std::string server_in(std::string_view description) {
  const auto words = words_of(description, 3);
  return std::string{words.size() == 2 && words[0] != "localhost" ? words[0] : ""};
}

}  // namespace

std::size_t Subnet::node(int line, std::string_view guid, IbKind kind, std::string_view description,
                         bool is_own) {
  const auto [entry, is_new] = by_guid_.emplace(lower_case(guid), devices_.size());
  if (is_new) devices_.push_back({.guid = std::string{guid}, .kind = kind, .line = line});
  sketch_.check_nodes(devices_.size(), line);
  Device& device = devices_[entry->second];
  if (is_own) device.kind = kind;
  // `--node-name-map` changes how a peer describes an adapter, but not the adapter's own record.
  description = trimmed(description);
  if (!description.empty() && (!is_own || device.description.empty())) {
    device.description = description;
  }
  device.is_engine |= has(lower_case(description), "aggregation node");
  return entry->second;
}

std::optional<Rate> Subnet::rate_of(int line, std::string_view speed) const {
  if (speed.empty() || has(speed, "?")) return std::nullopt;
  const std::string text = lower_case(speed);
  const std::size_t times = text.find('x');
  const auto lanes = natural(std::string_view{text}.substr(0, times)).value_or(0);
  const auto* lane = std::ranges::find(kLaneSpeeds, text.substr(times + 1), &LaneSpeed::name);
  if (lane == kLaneSpeeds.end() || std::ranges::count(kLaneCounts, lanes) == 0) {
    source_.refuse(line, fmt::format("'{}' is no width and speed; write 1x, 2x, 4x, 8x or 12x, and "
                                     "SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR",
                                     shown(speed)));
  }
  return lane->rate * lanes;
}

void Subnet::link(int line, Port from, Port to, std::string_view speed) {
  const auto rate = rate_of(line, speed);
  for (const Port& port : {from, to}) {
    const auto known = by_port_.find(port);
    if (known == by_port_.end()) continue;
    Wire& wire = wires_[known->second];
    if (std::minmax(wire.from, wire.to) != std::minmax(from, to)) {
      source_.refuse(line, fmt::format("line {} gives port {} of {} another peer; give the output "
                                       "of one run of ibnetdiscover",
                                       wire.line, port.second, shown(devices_[port.first].guid)));
    }
    if (rate && wire.rate && rate != wire.rate) {
      source_.refuse(line, fmt::format("this link is {} here and {} on line {}; mend one",
                                       to_text(*rate), to_text(*wire.rate), wire.line));
    }
    if (rate) wire.rate = rate;
    wire.is_confirmed |= wire.to == from;
    return;
  }
  sketch_.check_cables(wires_.size() + 1, line);
  by_port_[from] = by_port_[to] = wires_.size();
  wires_.push_back({from, to, line, rate});
}

void Subnet::draw() const {
  std::vector<std::optional<std::size_t>> drawn;
  std::vector<std::string> engines;
  std::vector<std::string> routers;
  std::unordered_map<std::string, int> adapters;
  std::vector<std::string> servers;
  for (const Device& device : devices_) {
    const std::string& name = device.description.empty() ? device.guid : device.description;
    SketchNode node{.name = name, .line = device.line, .identity = device.guid};
    drawn.emplace_back();
    if (device.kind == IbKind::kRouter) {
      routers.push_back(name);
    } else if (device.kind == IbKind::kSwitch) {
      node.role = Role::kSwitch;
      node.short_name = switch_name_in(name);
      drawn.back() = sketch_.add(std::move(node));
    } else if (device.is_engine) {
      engines.push_back(device.guid);
    } else {
      const std::string server = server_in(name);
      if (!server.empty() && ++adapters[server] == 2) servers.push_back(server);
      drawn.back() = sketch_.add(std::move(node));
    }
  }
  std::vector<std::string> one_sided;
  for (const Wire& wire : wires_) {
    const auto a = drawn[wire.from.first];
    const auto b = drawn[wire.to.first];
    if (!a || !b) continue;
    if (!wire.is_confirmed) one_sided.push_back(fmt::format("line {}", wire.line));
    sketch_.connect({.a = *a,
                     .b = *b,
                     .line = wire.line,
                     .rate = wire.rate,
                     .protocol = Protocol::kInfiniband});
  }
  sketch_.assume(
      "Links have InfiniBand's framing and credits, at their data rate. Routes are Weft's shortest "
      "paths, not the subnet manager's.");
  sketch_.assume_of(
      "The file shows no link inside a machine, so those with several adapters became "
      "a host for each",
      servers);
  sketch_.assume_of("Aggregation nodes are parts of switches, and were left out", engines);
  sketch_.assume_of("Routers lead to other subnets, and were left out", routers);
  sketch_.assume_of("Links listed from one end alone were kept, but the file may be cut short",
                    one_sided);
}

}  // namespace weft::topologies::imports
