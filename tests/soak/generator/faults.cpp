/// Faults of links, nodes and NICs, at times when a small workload is under way. Most of them end.
#include "tests/soak/generator/draft.h"

namespace weft::soak {
namespace {

/// What a fault sets, and what undoes that.
struct Mishap {
  std::string key;
  std::string value;
  std::string remedy;
};

std::string in_bps(Rate rate) { return fmt::format("{}bps", rate.count()); }

Mishap link_mishap(Draft& draft, Rate rate) {
  Dice& dice = draft.dice;
  switch (dice.between(0, 5)) {
    case 0: return {"loss", dice.pick({"0.001", "0.01", "0.05", "0.3", "1"}), "0"};
    case 1: return {"corruption", dice.pick({"0.001", "0.01", "0.05", "1"}), "0"};
    case 2: return {"rate", in_bps(rate / dice.between(1, 20)), in_bps(rate)};
    case 3:
      return {"flap", draft.keys()
                          .set("down", in_ns(dice.spread(10, 200'000)))
                          .set("up", in_ns(dice.spread(10, 200'000)))
                          .set("times", dice.between(1, 5))
                          .text()};
    default: return {"state", "down", "up"};
  }
}

void add_fault(Draft& draft, const Keys& place, const Mishap& mishap, Words& faults) {
  Dice& dice = draft.dice;
  const std::int64_t at = dice.one_in(5) ? 0 : dice.spread(500, 100'000);
  faults.push_back(Keys{place}.set("at", in_ns(at)).set(mishap.key, mishap.value).text());
  if (mishap.remedy.empty() || dice.one_in(3)) return;
  const std::int64_t end = at + dice.spread(100, 1'000'000);
  faults.push_back(Keys{place}.set("at", in_ns(end)).set(mishap.key, mishap.remedy).text());
}

void add_link_fault(Draft& draft, Words& faults) {
  const topologies::Graph& graph = draft.graph;
  const NodeId node = draft.dice.among(draft.nodes([](NodeId /*node*/) { return true; }));
  const NodeId peer = draft.dice.among(graph.links(node)).peer;
  const bool is_whole_node = draft.dice.one_in(3);
  Rate slowest = kUnlimited;
  for (const LinkPlan& link : graph.links(node)) {
    if (is_whole_node || link.peer == peer) slowest.lower_to(link.rate);
  }
  const Keys place = is_whole_node
                         ? draft.keys().set("node", graph.name(node))
                         : draft.keys().set("link", list_of({graph.name(node), graph.name(peer)}));
  add_fault(draft, place, link_mishap(draft, slowest), faults);
}

void add_nic_fault(Draft& draft, Words& faults) {
  Dice& dice = draft.dice;
  const NodeId host = dice.among(draft.nodes_in(topologies::Role::kHost));
  if (std::ranges::all_of(draft.graph.links(host), &LinkPlan::has_credits)) return;
  const Keys place = draft.keys().set("node", draft.graph.name(host));
  if (!draft.lossless.empty() && dice.one_in(3)) {
    return add_fault(draft, place, {"pause", "forever", "off"}, faults);
  }
  std::string drain = dice.pick({"1G", "8G", "60G"});
  if (dice.one_in(2)) drain += fmt::format(", buffer: {}", dice.spread(8192, 100'000));
  add_fault(draft, place, {"drain", drain, "unlimited"}, faults);
}

}  // namespace

Words draw_faults(Draft& draft) {
  Words faults;
  if (draft.dice.one_in(2)) return faults;
  for (std::int64_t left = draft.dice.spread(1, 5); left > 0; --left) {
    (draft.dice.one_in(4) ? add_nic_fault : add_link_fault)(draft, faults);
  }
  return faults;
}

}  // namespace weft::soak
