/// What held an in-network collective back in the switches: slots, the ALU or a shared pool.
#include <fmt/format.h>

#include <bit>

#include "core/quantity.h"
#include "experiment/diagnosis/diagnosis.h"
#include "experiment/flow_path.h"

namespace weft::experiment {
namespace {

/// The part that a child switch has in the same tree.
const sharp::TreeNodePlan& tree_behind(const FabricPlan& fabric,
                                       const roce::ConnectionPlan& child) {
  return *std::ranges::lower_bound(forwarder_at(fabric, child.peer)->engine.trees, child.peer_qpn,
                                   {}, [](const sharp::TreeNodePlan& tree) {
                                     return tree.parent.value_or(tree.children.back()).qpn;
                                   });
}

/// Of a tree on an idle fabric.
struct TreePace {
  /// From the farthest rank's sending of a chunk until it holds the result.
  Time round_trip;
  /// What a chunk takes on the slowest link.
  Time link;
  /// And in the slowest ALU.
  Time alu;
};

TreePace pace_below(const FabricPlan& fabric, NodeId node, const sharp::TreeNodePlan& tree) {
  constexpr Bytes kOverhead =
      kFraming + Bytes{sizeof(roce::EthernetHeader) + sizeof(roce::Ipv4Header) +
                       sizeof(roce::UdpHeader) + sizeof(roce::Bth) + kIcrcSize};
  const switchd::SwitchPlan& plan = *forwarder_at(fabric, node);
  const Bytes chunk = tree.stream.chunk;
  const Bytes wire = chunk + kOverhead * divide_up(chunk.count(), plan.engine.nic.mtu.count());
  const Time alu = tree.stream.source(0) ? Time{}
                                         : time_to_send(chunk * std::ssize(tree.children),
                                                        plan.engine.settings.alu_rate);
  // The pipeline is passed into and out of the engine, and below the root again by the result.
  const Time inside = alu + plan.settings.latency * (tree.parent ? 4 : 2);
  TreePace pace;
  for (const roce::ConnectionPlan& child : tree.children) {
    const auto ports = plan.routes.front().next_hops(child.peer);
    const Time delay = ports.empty() ? Time{} : plan.node.links[number(ports.front())].delay;
    const Time sending = time_to_send(wire, child.line_rate);
    const TreePace below = number(child.peer) < fabric.hosts.size()
                               ? TreePace{}
                               : pace_below(fabric, child.peer, tree_behind(fabric, child));
    pace.round_trip = std::max(pace.round_trip, below.round_trip + (delay + sending) * 2 + inside);
    pace.link = std::max({pace.link, below.link, sending});
    pace.alu = std::max({pace.alu, below.alu, alu});
  }
  return pace;
}

bool is_scale_up(const switchd::SwitchPlan& plan) {
  return plan.node.links.front().protocol == Protocol::kScaleUp;
}

std::string key_of(const switchd::SwitchPlan& plan) { return is_scale_up(plan) ? "nvls" : "sharp"; }

/// A tree that took longer than its links need, and whose switch's ALU was busy all the while.
std::optional<Finding> slow_alu(const FabricPlan& fabric, const switchd::SwitchPlan& plan,
                                const sharp::TreeNodePlan& tree, const SlotUse& use) {
  constexpr std::int64_t kFewestChunks = 8;
  if (use.reduced_chunks < kFewestChunks) return std::nullopt;
  const Time took = use.last.at - use.first.at;
  const Time busy = use.last.busy - use.first.busy;
  // A rank's link carries a chunk of each tree in turn.
  const Time on_links =
      pace_below(fabric, plan.node.id, tree).link * tree.stream.trees * tree.stream.count();
  if (busy * 10 < took * 9 || took * 10 < on_links * 11) return std::nullopt;
  return Finding{
      "slow-alu",
      fmt::format("was held back by the ALU of {}, which was busy for {} of the {} in "
                  "which its chunks passed; its links need {}. Try a higher {}.alu_rate.",
                  fabric.name(plan.node.id), about(busy), about(took), about(on_links),
                  key_of(plan))};
}

/// A window that leaves the links idle, and that went round as fast as on an empty fabric, so that
/// nothing else held it up. `tree` is the part of the root, whose plan is `root`.
std::optional<Finding> few_slots(const FabricPlan& fabric, const switchd::SwitchPlan& root,
                                 const sharp::TreeNodePlan& tree, const SlotUse& use) {
  const sharp::Stream& stream = tree.stream;
  const TreePace pace = pace_below(fabric, root.node.id, tree);
  const Time each = std::max(pace.link * stream.trees, pace.alu);
  const std::int64_t in_round_trip =
      each == pace.alu ? divide_up(pace.round_trip.count(), each.count()) : pace.round_trip / each;
  const std::int64_t needed = std::min(in_round_trip, stream.count());
  const std::int64_t later = stream.count() - 1;
  const Time unhindered =
      pace.round_trip * (later / stream.window) + each * (later % stream.window);
  if (stream.window >= needed || (use.last.at - use.first.at) * 10 > unhindered * 11) {
    return std::nullopt;
  }
  const std::string key = key_of(root);
  const auto enough =
      std::bit_ceil(static_cast<std::uint64_t>(needed + needed / 8 + 1)) * (stream.echoes ? 2 : 1);
  const bool lacks_memory = root.engine.settings.memory && use.allowed < root.engine.settings.slots;
  return Finding{
      "few-slots",
      fmt::format(
          "was held back by its slots, not by the links: a rank may have {} chunks of {} "
          "under way, but could send {} in the {:.2f} us to the root and back. Try {}.",
          stream.window, to_text(stream.chunk), needed, in_nanoseconds(pace.round_trip) / 1e3,
          lacks_memory ? fmt::format("more {0}.memory, or fewer {0}.slots for each job", key)
                       : fmt::format("{}.slots={}", key, enough))};
}

}  // namespace

void Diagnosis::examine_engines(const std::string& job, const JobShares& shares) {
  const JobId id = shares.begin()->second->job;
  std::optional<Finding> alu;
  std::optional<Finding> slots;
  SlotUse use;
  std::string key;
  for (const auto& [node, share] : shares) {
    if (number(node) < fabric_.hosts.size()) continue;
    const switchd::SwitchPlan& plan = *forwarder_at(fabric_, node);
    use += share->slots;
    if (share->slots.overflowed_chunks > 0) key = key_of(plan);
    for (const sharp::TreeNodePlan& tree :
         std::ranges::equal_range(plan.engine.trees, id, {}, &sharp::TreeNodePlan::job)) {
      if (!alu) alu = slow_alu(fabric_, plan, tree, share->slots);
      if (!slots && !tree.parent) slots = few_slots(fabric_, plan, tree, share->slots);
    }
  }
  if (const auto& limit = alu ? alu : slots) add(limit->kind, job + " " + limit->message);
  if (use.overflowed_chunks == 0) return;
  add("overflow",
      fmt::format("{} found no slot for {} of the {} chunks that its switches had to "
                  "reduce, and sent those to hosts. Try more {}.memory.",
                  job, use.overflowed_chunks, use.overflowed_chunks + use.reduced_chunks, key));
}

}  // namespace weft::experiment
