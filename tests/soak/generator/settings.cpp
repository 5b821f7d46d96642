/// The settings of switches, NICs, engines and collectives. Thresholds are low, so that a few
/// hundred packets reach them.
#include "tests/soak/generator/draft.h"

namespace weft::soak {
namespace {

using topologies::Role;

Keys dcqcn_keys(Dice& dice) {
  return Keys{dice}
      .maybe_pick(2, "parameters", {"hpcc", "authors", "mellanox"})
      .maybe_pick(4, "g", {"0", "1/16", "1"})
      .maybe_pick(4, "rate_timer", {"2us", "55us"})
      .maybe_pick(4, "cnp_interval", {"0", "1us"})
      .maybe_pick(4, "byte_counter", {"0", "20KB"})
      .maybe_pick(4, "rai", {"1Mbps", "5Gbps"})
      .maybe_pick(4, "clamp_target", {"true", "false"});
}

Keys congestion_keys(Draft& draft) {
  const bool has_ethernet =
      draft.has_link([](const LinkPlan& link) { return link.protocol == Protocol::kEthernet; });
  const std::string kind = has_ethernet && draft.dice.one_in(2)
                               ? draft.dice.pick({"timely", "hpcc", "swift"})
                               : draft.dice.pick({"none", "dcqcn"});
  draft.needs_acks = kind != "none" && kind != "dcqcn";
  Keys cc = (kind == "dcqcn" ? dcqcn_keys(draft.dice) : draft.keys()).set("kind", kind);
  if (kind == "timely") {
    cc.maybe_pick(2, "t_low", {"1us", "10us"}).maybe(2, "min_rtt", "2us").maybe(4, "beta", "1");
  } else if (kind == "hpcc") {
    cc.pick("hops", {"7", "12"}).maybe_pick(3, "eta", {"0.5", "1"}).maybe(3, "max_stage", 3);
  } else if (kind == "swift") {
    cc.maybe_pick(3, "ai", {"0.1", "8"}).maybe(3, "max_mdf", "0.9").maybe(3, "fs_range", "1us");
  }
  return cc;
}

Keys nic_keys(Draft& draft) {
  Dice& dice = draft.dice;
  draft.mtu = std::int64_t{256} << std::min<std::int64_t>(dice.between(0, 6), 4);
  return draft.keys()
      .set("mtu", draft.mtu)
      .set("cc", congestion_keys(draft))
      .maybe(2, "recovery", "selective")
      .maybe_pick(8, "reorder_window", {"0", "1us", "50us"})
      .maybe(4, "qps", dice.between(2, 4))
      .maybe(5, "paths", "planned")
      .maybe(6, "window", dice.spread(4096, 200'000))
      .maybe(5, "ack_every", dice.spread(1, 512))
      .maybe_pick(6, "ack_delay", {"0", "1us", "100us"})
      .maybe_pick(6, "timeout", {"20us", "100us", "1ms"})
      .maybe_pick(12, "retries", {"0", "2", "30"})
      .maybe(30, "ttl", dice.between(1, 8))
      .maybe(20, "dscp", dice.between(24, 31));
}

Keys pfc_keys(Draft& draft) {
  Dice& dice = draft.dice;
  if (dice.one_in(4)) {
    draft.lossless.clear();
    return draft.keys().set("enabled", "false");
  }
  if (dice.one_in(3)) draft.lossless = dice.among<Words>({{"3", "4"}, {"3", "6"}, {"0", "3", "7"}});
  return draft.keys()
      .set("priorities", list_of(draft.lossless))
      .maybe_pick(2, "alpha", {"1/1024", "1/64", "1", "4096"})
      .maybe(2, "xoff", dice.spread(500, 100'000))
      .maybe(3, "resume_offset", dice.spread(1, 50'000) - 1)
      .maybe(12, "headroom", dice.spread(1, 16'000) - 1)
      .maybe(5, "watchdog",
             draft.keys()
                 .set("detect", in_ns(dice.spread(1000, 500'000)))
                 .maybe(2, "restore", in_ns(dice.spread(1000, 500'000)))
                 .maybe(2, "action", "forward"));
}

std::string ecn_text(Dice& dice) {
  if (dice.one_in(6)) return "false";
  const std::int64_t kmin = dice.spread(1, 50'000) - 1;
  return Keys{dice}
      .set("kmin", kmin)
      .set("kmax", kmin + dice.spread(1, 200'000) - 1)
      .maybe_pick(2, "pmax", {"0", "0.01", "1"})
      .text();
}

std::string scheduling_text(Dice& dice) {
  return dice.pick({"strict", "{kind: weighted, weights: [1, 2, 3, 1000, 5, 1, 1, 1]}",
                    "{kind: weighted, weights: [9, 1, 1, 1, 9], strict: []}"});
}

/// About the least that leaves every node some buffer beside its headroom.
std::int64_t least_buffer(const Draft& draft) {
  const std::int64_t frame = draft.mtu + 256;
  std::int64_t most = 0;
  for (const NodeId node : draft.nodes([](NodeId /*node*/) { return true; })) {
    std::int64_t headroom = 0;
    for (const LinkPlan& link : draft.graph.links(node)) {
      if (link.has_credits()) continue;
      headroom += std::max<std::int64_t>(
          bytes_in(link.delay * 2, link.rate).count() + frame * 3 + 168, 16'000);
    }
    most = std::max(most, headroom);
  }
  return most * std::ssize(draft.lossless) + frame * 2;
}

Keys switch_keys(Draft& draft) {
  Dice& dice = draft.dice;
  Keys keys = draft.keys().set("pfc", pfc_keys(draft));
  if (!dice.one_in(3)) keys.set("buffer", least_buffer(draft) + dice.spread(1000, 1'000'000));
  if (!draft.has_link(&LinkPlan::has_credits)) {
    keys.maybe(25, "dscp_map", "[{dscp: 26, priority: 4}]");
  }
  return keys.maybe(2, "ecn", ecn_text(dice))
      .maybe_pick(4, "latency", {"1ns", "300ns", "3us"})
      .maybe_pick(4, "lossy_alpha", {"1/16", "8"})
      .maybe(3, "scheduling", scheduling_text(dice))
      .maybe_pick(2, "routing", {"flowlet", "adaptive", "spray"})
      .maybe_pick(3, "flowlet_gap", {"0", "200ns", "3us"})
      .maybe_pick(6, "flow_table", {"1", "7"})
      .maybe_pick(2, "reconvergence", {"0", "1us", "20us"});
}

/// To any host by any neighbouring switch, so it may make a loop.
void add_static_route(Draft& draft, NodeId node, Keys& keys) {
  const LinkPlan link = draft.dice.among(draft.graph.links(node));
  if (draft.graph.role(link.peer) != Role::kSwitch) return;
  Keys route = draft.keys().pick("to", draft.hosts()).set("via", draft.graph.name(link.peer));
  keys.set("routes", list_of({route.text()}));
}

Keys override_keys(Draft& draft) {
  Dice& dice = draft.dice;
  const std::vector<NodeId> switches = draft.nodes_in(Role::kSwitch);
  if (switches.empty()) return draft.keys();
  const NodeId node = dice.among(switches);
  const auto port_keys = [&] {
    return draft.keys()
        .maybe(3, "ecn", ecn_text(dice))
        .maybe(3, "scheduling", scheduling_text(dice))
        .maybe_pick(4, "pfc", {"false", "{xoff: 0}", "{alpha: 1/4096}", "{watchdog: true}"});
  };
  Keys keys = port_keys()
                  .maybe(4, "latency", "700ns")
                  .maybe_pick(4, "routing", {"ecmp", "spray"})
                  .maybe_pick(4, "reconvergence", {"0", "300us"});
  const NodeId peer = dice.among(draft.graph.links(node)).peer;
  if (std::ranges::none_of(draft.graph.links(node), &LinkPlan::has_credits)) {
    keys.maybe(2, "ports", draft.keys().set(draft.graph.name(peer), port_keys()));
  }
  if (dice.one_in(4)) add_static_route(draft, node, keys);
  return draft.keys().set(draft.graph.name(node), keys);
}

Keys engine_keys(Draft& draft) {
  Dice& dice = draft.dice;
  return draft.keys()
      .maybe(2, "slots", dice.spread(1, 64))
      .maybe(3, "chunk", dice.spread(16, 2000) * 8)
      .maybe_pick(4, "alu_rate", {"20G", "400G"})
      .maybe(6, "groups", dice.between(0, 2))
      .maybe(4, "memory", dice.spread(2000, 200'000))
      .maybe(3, "policy", "best-effort");
}

Keys sharp_keys(Draft& draft) {
  Dice& dice = draft.dice;
  Keys keys = engine_keys(draft)
                  .maybe(3, "trees", dice.between(2, 4))
                  .maybe_pick(2, "rebuild_time", {"0", "5us"});
  const Words switches = draft.names_in(Role::kSwitch);
  if (switches.empty()) return keys;
  return keys.maybe(6, "switches",
                    list_of(dice.several(switches, dice.between(1, std::ssize(switches)))));
}

Keys collective_keys(Draft& draft) {
  Dice& dice = draft.dice;
  return draft.keys()
      .maybe_pick(5, "launch_time", {"1ns", "5us"})
      .maybe_pick(4, "reduce_rate", {"10G", "300GB/s"})
      .maybe(3, "channels", dice.between(1, 5))
      .maybe(4, "slice", dice.spread(32, 4000) * 8)
      .maybe_pick(5, "start_jitter", {"100ns", "30us"})
      .maybe(6, "servers", list_of(dice.several(draft.hosts(), dice.between(1, 2))))
      .maybe_pick(8, "stragglers", {"{delay: 20us, share: 0.2}", "{delay: 6ms, share: 0.01}"});
}

}  // namespace

void draw_settings(Draft& draft, Keys& file) {
  file.set("nic", nic_keys(draft))
      .set("switch", switch_keys(draft))
      .maybe(4, "overrides", override_keys(draft))
      .set("sharp", sharp_keys(draft))
      .maybe(2, "nvls", engine_keys(draft))
      .set("collectives", collective_keys(draft))
      .set("statistics", draft.keys()
                             .maybe_pick(5, "warm_up", {"700ns", "10us", "1s"})
                             .maybe_pick(4, "points", {"0", "2", "16"}));
}

}  // namespace weft::soak
