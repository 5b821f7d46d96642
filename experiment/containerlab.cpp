#include "experiment/containerlab.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/quantity.h"
#include "experiment/containerlab_text.h"
#include "experiment/document.h"

namespace weft::experiment {
namespace {

namespace imports = topologies::imports;
using imports::has;
using imports::shown;
using topologies::Role;

/// Every other kind is a bridge or a network operating system.
constexpr auto kComputerKinds =
    std::to_array<std::string_view>({"linux", "host", "ext-container", "k8s-kind", "generic_vm",
                                     "freebsd", "openbsd", "keysight_ixia-c-one", "spirent_stc"});
constexpr auto kRouterImages = std::to_array<std::string_view>(
    {"frr", "bird", "quagga", "vyos", "sonic", "cumulus", "openvswitch", "holo"});
constexpr auto kOutsideEnds = std::to_array<std::string_view>({"host", "mgmt-net", "macvlan"});

const Document& child_of(const Document& map, std::string_view key) {
  static const Document kNothing;
  const Document::Entry* entry = map.find(key);
  return entry == nullptr ? kNothing : entry->value;
}

/// What a node, its group, its kind or the defaults say.
struct LabTraits {
  std::string kind;
  std::string image;
  std::string group;

  static LabTraits of(const Document& map) {
    if (!map.is_map() && !map.is_null()) {
      map.place().refuse("a map belongs here; write it like {kind: linux}");
    }
    const Document& kind = child_of(map, "kind");
    if (!std::ranges::all_of(kind.text(), [](unsigned char letter) {
          return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
        })) {
      kind.place().refuse(fmt::format("'{}' is no kind; write one like linux or nokia_srlinux",
                                      shown(kind.text())));
    }
    return {shown(kind.text()), child_of(map, "image").text().substr(0, 256),
            shown(child_of(map, "group").text())};
  }

  void inherit(const LabTraits& other) {
    if (kind.empty()) kind = other.kind;
    if (image.empty()) image = other.image;
    if (group.empty()) group = other.group;
  }
};

/// By node, the one whose network stack it uses, as a sidecar or a router's line card does.
std::map<std::string, std::string> owners_of_stacks(const Document& nodes) {
  constexpr std::string_view kPrefix = "container:";
  std::map<std::string, std::string> owners;
  std::set<std::string> with_own;
  for (const auto& node : nodes.entries()) {
    const std::string& mode = child_of(node.value, "network-mode").text();
    if (mode.starts_with(kPrefix)) {
      owners[node.key] = mode.substr(kPrefix.size());
    } else {
      with_own.insert(node.key);
    }
  }
  std::erase_if(owners, [&](const auto& pair) { return !with_own.contains(pair.second); });
  return owners;
}

class LabReader {
 public:
  explicit LabReader(imports::Sketch& sketch) : sketch_(sketch) {}

  void read(const Document& topology) {
    read_nodes(topology);
    const Document& links = child_of(topology, "links");
    if (!links.is_list()) {
      (links.is_null() ? topology : links)
          .place()
          .refuse(R"(there is no list of links; add `links: [{endpoints: ["a:eth1", "b:eth1"]}]`)");
    }
    for (const Document& link : links.items()) read_link(link);
    sketch_.assume_of("Links that leave the lab were left out", outside_);
    promote_forwarders();
    sketch_.assume(
        "Nodes of kind linux, and other plain computers, are hosts; the rest are switches. Their "
        "configurations were not read, so routes are the shortest paths.");
    sketch_.assume_of("Computers with a routing image, or between hosts, are switches", routers_);
    add_hosts_if_none();
  }

 private:
  void read_nodes(const Document& topology) {
    const auto table = [&](std::string_view key) {
      std::unordered_map<std::string, LabTraits> rows;
      for (const auto& row : child_of(topology, key).entries()) {
        rows[shown(row.key)] = LabTraits::of(row.value);
      }
      return rows;
    };
    auto groups = table("groups");
    auto kinds = table("kinds");
    const auto defaults = LabTraits::of(child_of(topology, "defaults"));
    std::set<std::string> switch_kinds;
    const Document& nodes = child_of(topology, "nodes");
    const auto owners = owners_of_stacks(nodes);
    for (const auto& [name, value, place] : nodes.entries()) {
      if (owners.contains(name)) continue;
      auto traits = LabTraits::of(value);
      traits.inherit(groups[traits.group.empty() ? defaults.group : traits.group]);
      traits.inherit(kinds[traits.kind.empty() ? defaults.kind : traits.kind]);
      traits.inherit(defaults);
      const bool is_computer = std::ranges::count(kComputerKinds, lower_case(traits.kind)) > 0;
      const bool routes = std::ranges::any_of(
          kRouterImages, [&](std::string_view word) { return has(traits.image, word); });
      if (!is_computer) switch_kinds.insert(traits.kind.empty() ? "(none)" : traits.kind);
      if (is_computer && routes) routers_.push_back(name);
      const auto role = is_computer && !routes ? Role::kHost : Role::kSwitch;
      ids_[name] = sketch_.add({.name = name, .role = role, .line = place.line});
    }
    std::vector<std::string> guests;
    for (const auto& [name, owner] : owners) {
      ids_[name] = ids_.at(owner);
      guests.push_back(name);
    }
    sketch_.assume_of("Nodes that share another's network namespace are part of it", guests);
    sketch_.assume_of("Kinds that were taken for switches",
                      std::vector(switch_kinds.begin(), switch_kinds.end()));
  }

  void read_link(const Document& link) {
    const int line = link.place().line;
    const auto ends = child_of(link, "endpoints").items();
    if (ends.empty() && link.find("endpoint") != nullptr && link.find("type") != nullptr) {
      outside_.push_back(fmt::format("line {}", line));
      return;
    }
    if (ends.size() != 2) {
      link.place().refuse(
          R"(a link has two ends; write it like `endpoints: ["a:eth1", "b:eth1"]`)");
    }
    const auto a = read_end(ends[0]);
    const auto b = read_end(ends[1]);
    if (a && b) {
      sketch_.connect({.a = *a, .b = *b, .line = line});
    } else {
      outside_.push_back(fmt::format("line {}", line));
    }
  }

  /// Nothing for an end outside the lab.
  std::optional<std::size_t> read_end(const Document& end) {
    std::string name = child_of(end, "node").text();
    std::string port = child_of(end, "interface").text();
    if (const std::size_t colon = end.text().find(':'); colon != std::string::npos) {
      name = end.text().substr(0, colon);
      port = end.text().substr(colon + 1);
    }
    if (name.empty() || port.empty()) {
      end.place().refuse(R"(write an endpoint like "a:eth1", or {node: a, interface: eth1})");
    }
    const auto node = ids_.find(name);
    if (node == ids_.end()) {
      if (std::ranges::count(kOutsideEnds, lower_case(name)) > 0) return std::nullopt;
      end.place().refuse(
          fmt::format("'{}' is not under `nodes`; add it there or mend the name", shown(name)));
    }
    if (!used_.emplace(name, port).second) {
      end.place().refuse(
          fmt::format("{}:{} has a link already; use another interface", shown(name), shown(port)));
    }
    return node->second;
  }

  /// A computer of several links must forward if it is another computer's only neighbour.
  void promote_forwarders() {
    std::vector<int> links(sketch_.nodes().size());
    for (const imports::Cable& cable : sketch_.cables()) {
      ++links[cable.a];
      ++links[cable.b];
    }
    const auto promote = [&](std::size_t index, std::size_t peer) {
      imports::SketchNode& node = sketch_.node(index);
      if (links[index] < 2 || links[peer] > 1 || node.role == Role::kSwitch ||
          sketch_.node(peer).role == Role::kSwitch) {
        return;
      }
      node.role = Role::kSwitch;
      routers_.push_back(node.name);
    };
    for (const imports::Cable& cable : sketch_.cables()) {
      promote(cable.a, cable.b);
      promote(cable.b, cable.a);
    }
  }

  void add_hosts_if_none() {
    if (std::ranges::count(sketch_.nodes(), Role::kHost, &imports::SketchNode::role) > 0) {
      return;
    }
    sketch_.assume("The lab has no hosts, so each switch was given one.");
    const std::size_t switches = sketch_.nodes().size();
    for (std::size_t index = 0; index < switches; ++index) {
      const int line = sketch_.node(index).line;
      const auto host = sketch_.add({.name = sketch_.node(index).name + "-host", .line = line});
      sketch_.connect({.a = host, .b = index, .line = line});
    }
  }

  imports::Sketch& sketch_;
  std::unordered_map<std::string, std::size_t> ids_;
  std::set<std::pair<std::string, std::string>> used_;
  std::vector<std::string> outside_;
  std::vector<std::string> routers_;
};

void read_lab(const imports::Source& source, imports::Sketch& sketch) {
  const Document root = parse_document(lab_text(source, sketch), source.name());
  LabReader{sketch}.read(child_of(root, "topology"));
}

}  // namespace

const imports::Format kContainerlab{"containerlab", is_lab, read_lab};

}  // namespace weft::experiment
