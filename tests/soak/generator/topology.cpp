/// A small fabric of any kind.
#include "tests/soak/generator/draft.h"
#include "topologies/presets.h"

namespace weft::soak {
namespace {

Keys rate_and_delay(Dice& dice) {
  return Keys{dice}
      .maybe_pick(2, "rate", {"10G", "25G", "37.5G", "100G", "200G", "400G", "800G"})
      .maybe_pick(2, "delay", {"0", "1ns", "50ns", "333ns", "2us", "5us"});
}

Keys link_keys(Dice& dice, bool is_direct = false) {
  Keys link = rate_and_delay(dice);
  if (is_direct && dice.one_in(3)) return link.set("flow_control", "pfc");
  if (!dice.one_in(5)) return link;
  if (dice.one_in(2)) {
    link.set("protocol", "infiniband");
  } else {
    link.set("flow_control", "credits");
  }
  return link.maybe_pick(2, "buffer", {"32KiB", "40001", "200KB"});
}

Keys of_kind(Dice& dice, const std::string& kind, bool is_direct = false) {
  return Keys{dice}.set("kind", kind).set("link", link_keys(dice, is_direct));
}

Keys star(Dice& dice) { return of_kind(dice, "star").set("hosts", dice.between(2, 12)); }

Keys leaves_of(Dice& dice, const std::string& kind, std::int64_t most) {
  return of_kind(dice, kind)
      .set("leaves", dice.between(2, most))
      .set("spines", dice.between(1, most))
      .set("hosts_per_leaf", dice.between(1, most))
      .maybe(2, "uplink", rate_and_delay(dice));
}

Keys leaf_spine(Dice& dice) { return leaves_of(dice, "leaf-spine", 4); }

Keys sites(Dice& dice) {
  return leaves_of(dice, "sites", 2)
      .set("long_link", Keys{dice}
                            .pick("distance", {"100m", "2km", "10km"})
                            .maybe_pick(2, "rate", {"25G", "400G"})
                            .maybe(3, "parallel", 2));
}

Keys fat_tree(Dice& dice) { return of_kind(dice, "fat-tree").pick("k", {"2", "4", "4"}); }

Keys clos(Dice& dice) {
  Words tiers;
  const std::int64_t count = dice.between(2, 3);
  for (std::int64_t index = 0; index < count; ++index) {
    Keys tier = rate_and_delay(dice).set("down", dice.between(index == 0 ? 2 : 1, 3));
    if (index + 1 < count) tier.set("up", dice.between(1, 2));
    if (index > 0) tier.maybe(3, "parallel", 2);
    tiers.push_back(tier.text());
  }
  return of_kind(dice, "clos").set("tiers", list_of(tiers));
}

Keys pcie_keys(Dice& dice) {
  return Keys{dice}
      .maybe(3, "generation", dice.between(3, 6))
      .maybe(4, "peer_to_peer", "false")
      .maybe(4, "gpudirect_rdma", "false")
      .maybe(4, "gpudirect_storage", "false");
}

void add_server_insides(Dice& dice, Keys& fabric) {
  const std::string shape = dice.pick({"switch", "switch", "switch", "full-mesh", "torus"});
  const bool has_pcie = dice.one_in(4);
  Keys scale_up = Keys{dice}
                      .set("shape", shape)
                      .maybe_pick(2, "rate", {"300G", "900G"})
                      .maybe_pick(4, "efficiency", {"0.8"})
                      .maybe_pick(4, "drive_rate", {"200G"});
  if (shape == "torus") scale_up.set("dimensions", "[2, 2]");
  if (shape == "switch") scale_up.maybe(6, "across", "{servers: 2}").maybe(8, "reduces", "false");
  fabric.set("rails", has_pcie || shape == "torus" ? 4 : dice.between(2, 4))
      .set("scale_up", scale_up);
  if (!has_pcie) return;
  fabric.set("pcie", pcie_keys(dice).set(
                         "tree",
                         "[{name: cpu0, nvme: 1}, {name: cpu1, gpus: [2, 3], nics: [1]}, {name: "
                         "bridge0, is: host-bridge, under: cpu0}, {name: pcie0, under: bridge0, "
                         "lanes: 8, gpus: [0, 1], nics: [0]}]"));
}

Keys rails_of(Dice& dice, std::int64_t most_servers) {
  const std::string kind = dice.pick({"rail-only", "rail-optimized"});
  return of_kind(dice, kind)
      .set("servers", dice.between(1, most_servers))
      .maybe(4, "cross_at", "source")
      .maybe(5, "storage", Keys{dice}.set("servers", dice.between(1, 2)));
}

Keys rails(Dice& dice) {
  Keys fabric = rails_of(dice, 5).maybe(4, "radix", 4);
  add_server_insides(dice, fabric);
  return fabric;
}

Keys preset_servers(Dice& dice) {
  return rails_of(dice, 2)
      .pick("server", {"dgx1-p100", "dgx1-v100", "dgx2", "dgx-a100", "dgx-h100", "mi300x", "trn1",
                       "pcie-balanced", "pcie-common", "pcie-cascade"})
      .set("pcie", pcie_keys(dice));
}

Keys row_of_hosts(Dice& dice) {
  const std::string kind = dice.pick({"ring", "ring", "mesh", "bus"});
  return of_kind(dice, kind, true).set("hosts", dice.between(2, 8));
}

Keys torus(Dice& dice) {
  Keys fabric = of_kind(dice, "torus", true);
  if (dice.one_in(5)) return fabric.set("dimensions", "[2, 2, 4]").set("twisted", "true");
  if (!dice.one_in(4)) {
    return fabric.pick("dimensions",
                       {"[5]", "[2, 2]", "[3, 3]", "[4, 3]", "[2, 1, 3]", "[2, 3, 3]"});
  }
  const Keys rewiring =
      Keys{dice}.set("at", in_ns(dice.spread(100, 50'000))).set("dimensions", "[2, 4]");
  return fabric.set("dimensions", "[4, 2]")
      .set("optical", Keys{dice}
                          .set("cube", "[2, 2]")
                          .set("delay", in_ns(dice.spread(1000, 200'000)))
                          .set("rewire", list_of({rewiring.text()})));
}

Keys ub_mesh(Dice& dice) {
  return of_kind(dice, "ub-mesh", true)
      .pick("dimensions", {"[2, 2]", "[3, 2]", "[4, 3]"})
      .maybe(2, "rates", "[400G, 100G]");
}

Keys dragonfly(Dice& dice) {
  const std::int64_t routers = dice.between(1, 3);
  const std::int64_t global_links = dice.between(1, 2);
  return of_kind(dice, "dragonfly", true)
      .set("groups", dice.between(2, std::min<std::int64_t>(routers * global_links + 1, 4)))
      .set("routers_per_group", routers)
      .set("hosts_per_router", dice.between(1, 2))
      .set("global_links_per_router", global_links)
      .maybe(2, "global_link", rate_and_delay(dice));
}

/// A tree of switches with the hosts on it, and further links between any two nodes.
Keys custom(Dice& dice) {
  Words switches;
  Words hosts;
  Words links;
  const auto join = [&](const Words& ends) {
    Keys link = rate_and_delay(dice).set("ends", list_of(ends));
    links.push_back(link.maybe_pick(8, "protocol", {"infiniband", "ethernet"}).text());
  };
  for (std::int64_t left = dice.between(1, 5); left > 0; --left) {
    const std::string name = fmt::format("s{}", switches.size());
    if (!switches.empty()) join({dice.pick(switches), name});
    switches.push_back(name);
  }
  for (std::int64_t left = dice.between(2, 8); left > 0; --left) {
    hosts.push_back(fmt::format("gpu{}", hosts.size()));
    join({hosts.back(), dice.pick(switches)});
  }
  Words nodes = switches;
  if (switches.size() == 1 || dice.one_in(2)) nodes.insert(nodes.end(), hosts.begin(), hosts.end());
  for (std::int64_t left = dice.between(0, 4); left > 0; --left) join(dice.several(nodes, 2));
  return of_kind(dice, "custom")
      .set("hosts", list_of(hosts))
      .set("switches", list_of(switches))
      .set("links", list_of(links));
}

/// The lines under a preset's `topology:`.
std::string whole_preset(Dice& dice) {
  const std::string name = dice.pick({"three-tier", "rail-only", "rail-optimized", "tpu-v2",
                                      "tpu-v3", "ub-mesh", "dragonfly", "gb300-nvl72", "trn1n"});
  const std::string_view yaml =
      std::ranges::find(topologies::presets(), name, &topologies::Preset::name)->yaml;
  constexpr std::string_view kKey = "\ntopology:";
  const std::size_t first = yaml.find(kKey) + kKey.size();
  std::size_t end = first;
  while (yaml.substr(end).starts_with("\n ")) end = yaml.find('\n', end + 1);
  return fmt::format("# {}{}", name, yaml.substr(first, end - first));
}

}  // namespace

std::string draw_topology(Dice& dice) {
  if (dice.one_in(40)) return whole_preset(dice);
  const std::vector<Keys (*)(Dice&)> kinds{
      star,         star,     leaf_spine, leaf_spine, leaf_spine, leaf_spine,
      sites,        fat_tree, clos,       rails,      rails,      preset_servers,
      row_of_hosts, torus,    ub_mesh,    dragonfly,  custom,     custom};
  return dice.among(kinds)(dice).text();
}

}  // namespace weft::soak
