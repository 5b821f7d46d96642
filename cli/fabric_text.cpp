/// The views of a standing fabric, and their text for a terminal.
#include <fmt/format.h>

#include "cli/fabric_views.h"
#include "cli/table.h"
#include "containers/node_address.h"
#include "experiment/diagnosis/findings.h"

namespace weft::cli {
namespace {

using containers::CounterRows;
using containers::FabricStatus;
using containers::NodeStatus;
using containers::PortRow;
using experiment::count_of;
using std::to_string;

std::string rounded(Time time) {
  double value = in_nanoseconds(time);
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 1000) return fmt::format("{:.1f} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.1f} s", value);
}

std::string joined(const std::vector<std::string>& lines) {
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string_view activity_text(const FabricStatus& fabric) {
  if (fabric.activity == "idle") return "idle";
  return fabric.activity == "paced" ? "in a paced run" : "in a lockstep run";
}

bool is_down(const LinkPlan& link) { return !link.changes.empty() && !link.changes.back().up; }

std::string nodes_text(const FabricStatus& fabric) {
  std::vector<Cells> rows{{"node", "address", "state", "links up"}};
  for (const NodeStatus& node : fabric.nodes) {
    rows.push_back(
        {node.name, containers::address_text(static_cast<NodeId>(rows.size() - 1)),
         std::string{state_name(node.state)},
         fmt::format("{}/{}", std::ssize(node.links) - std::ranges::count_if(node.links, is_down),
                     node.links.size())});
  }
  return joined(table_lines(rows, 3));
}

std::string trees_text(const CounterRows& rows) {
  std::vector<Cells> trees{{"node", "tree", "reduced chunks", "operand bytes", "slots in use"}};
  for (const auto& [node, tree] : rows.trees) {
    trees.push_back({node, to_string(number(tree.job)), to_string(tree.reduced_chunks),
                     to_string(tree.operand_bytes.count()), to_string(tree.slots_in_use)});
  }
  return joined(table_lines(trees, 1));
}

}  // namespace

LaneRates::LaneRates(const PortRow& row) {
  const double span_ns = in_nanoseconds(std::max(row.elapsed, Time{1}));
  gbps = 8 * static_cast<double>(row.lane.wire_bytes.count()) / span_ns;
  utilisation = in_nanoseconds(row.lane.busy) / span_ns;
  paused = in_nanoseconds(row.lane.paused) / span_ns;
}

std::vector<std::string> live_changes(const FabricStatus& fabric) {
  std::vector<std::string> names;
  names.reserve(fabric.nodes.size());
  for (const NodeStatus& node : fabric.nodes) names.push_back(node.name);
  return fabric.live.describe(names);
}

std::vector<std::array<std::string, 2>> links_down(const FabricStatus& fabric) {
  std::vector<std::array<std::string, 2>> links;
  for (const experiment::LiveLink& link : fabric.live.links) {
    if (!link.up)
      links.push_back({fabric.nodes[number(link.a)].name, fabric.nodes[number(link.b)].name});
  }
  return links;
}

std::string_view state_name(NodeStatus::State state) {
  if (state == NodeStatus::State::kUp) return "up";
  return state == NodeStatus::State::kDead ? "dead" : "starting";
}

std::vector<std::string> clock_warnings(const runtime::Lateness& lateness) {
  std::vector<std::string> warnings;
  if (lateness.displaced_frames > 0) {
    warnings.push_back(fmt::format(
        "{} came up to {} late, so times on the paced clock are too long; a larger "
        "--slowdown lessens that",
        count_of(lateness.displaced_frames, "frame"), rounded(lateness.most_displacement)));
  }
  if (lateness.lost_frames > 0) {
    warnings.push_back(fmt::format(
        "the machine lost {} that the model did not drop; send less, or raise --slowdown",
        count_of(lateness.lost_frames, "frame")));
  }
  return warnings;
}

Time time_covered(const CounterRows& rows) {
  Time longest;
  for (const containers::NodeRow& node : rows.nodes) longest = std::max(longest, node.elapsed);
  return longest;
}

std::string status_text(const StatusView& view) {
  const FabricStatus& fabric = view.fabric;
  const auto hosts = std::ranges::count_if(fabric.nodes, &NodeStatus::is_host);
  std::string text = fmt::format(
      "Fabric {} is {}: {} and {} on {}{}.\n\n{}\n", fabric.name,
      fabric.is_ready() ? fmt::format("ready and {}", activity_text(fabric)) : "not ready",
      count_of(hosts, "host"), count_of(std::ssize(fabric.nodes) - hosts, "switch", "es"),
      name_of(fabric.ports), view.on_docker ? ", in Docker" : "", nodes_text(fabric));
  const auto add = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<9}{}\n", label, value);
  };
  const std::vector<std::string> changes = live_changes(fabric);
  add("changes", changes.empty() ? "none" : fmt::format("{}", fmt::join(changes, "\n         ")));
  add("metrics", fabric.metrics.empty() ? "none" : "http://" + fabric.metrics + "/metrics");
  add("clock",
      fmt::format("slowdown {}{}", fabric.slowdown,
                  view.lateness ? ", at most " + rounded(view.lateness->most) + " late" : ""));
  std::vector<std::string> rxe;
  for (const NodeStatus& node : fabric.nodes) {
    if (node.is_rxe) rxe.push_back(node.name);
    if (!node.lost_worker || node.state != NodeStatus::State::kUp) continue;
    add("warning", fmt::format("weft-verbs has ended on {}, which can take part in no run until "
                               "`weft down` and `weft up`",
                               node.name));
  }
  if (!rxe.empty()) add("rxe", fmt::format("{}, with GID index 1", fmt::join(rxe, ", ")));
  if (fabric.rxe_speed) {
    add("", fmt::format("each sends {:.3g} Gb/s by the wall clock while all do",
                        in_gbps(*fabric.rxe_speed)));
  }
  if (!rxe.empty() && fabric.slowdown > 1) {
    add("",
        fmt::format("a program's rates on RC are the fabric's divided by {}, its times multiplied",
                    fabric.slowdown));
  }
  for (const std::string& warning : clock_warnings(view.lateness.value_or(runtime::Lateness{})))
    add("warning", warning);
  if (std::ranges::count(fabric.nodes, NodeStatus::State::kDead, &NodeStatus::state) > 0) {
    add("warning",
        "a daemon has died or does not answer, and routes still lead through it; `weft link` takes "
        "its links down, and `weft down` and `weft up` give a new fabric");
  }
  return text;
}

std::string counters_text(const CounterRows& rows) {
  std::vector<Cells> ports{{"node", "peer", "prio", "packets", "wire bytes", "drops", "ECN marks",
                            "pauses sent", "paused"}};
  for (const PortRow& row : rows.ports) {
    const LaneReport& lane = row.lane;
    ports.push_back({row.node, row.peer, to_string(number(lane.priority)), to_string(lane.packets),
                     to_string(lane.wire_bytes.count()), to_string(row.drops()),
                     to_string(lane.ecn_marks), to_string(lane.pauses_sent),
                     lane.paused == Time{} ? "0" : rounded(lane.paused)});
  }
  std::string text =
      rows.ports.empty() ? "Nothing has been sent.\n" : joined(table_lines(ports, 2));
  if (!rows.trees.empty()) text += "\n" + trees_text(rows);
  for (const containers::NodeRow& node : rows.nodes) {
    if (node.cnps > 0) text += fmt::format("{} sent {}.\n", node.node, count_of(node.cnps, "CNP"));
    if (node.discards == 0) continue;
    text += fmt::format("{} discarded {} (no route, TTL spent, or malformed).\n", node.node,
                        count_of(node.discards, "frame"));
  }
  return text + fmt::format("Counted over {} of fabric time.\n", rounded(time_covered(rows)));
}

std::vector<std::string> top_lines(const FabricStatus& fabric, const CounterRows& rows,
                                   std::size_t height) {
  std::vector<std::string> lines{fmt::format(
      "Fabric {} is {}. Over the last {} of fabric time:", fabric.name,
      fabric.is_ready() ? activity_text(fabric) : "not ready", rounded(time_covered(rows)))};
  if (const auto changes = live_changes(fabric); !changes.empty()) {
    lines.push_back(fmt::format("Changes: {}", fmt::join(changes, "; ")));
  }
  lines.emplace_back();
  if (rows.ports.empty()) {
    lines.emplace_back("No traffic.");
    return lines;
  }
  const std::size_t room = std::max(height, lines.size() + 3) - lines.size() - 1;
  const std::size_t shown = rows.ports.size() > room ? room - 1 : rows.ports.size();
  std::vector<Cells> table{{"node", "peer", "prio", "Gb/s", "busy", "packets", "queue KB", "paused",
                            "pauses", "marks", "drops"}};
  for (const PortRow& row : std::span{rows.ports}.first(shown)) {
    const LaneRates rates{row};
    const LaneReport& lane = row.lane;
    table.push_back({row.node, row.peer, to_string(number(lane.priority)),
                     fmt::format("{:.3f}", rates.gbps),
                     fmt::format("{:.0f}%", 100 * rates.utilisation), to_string(lane.packets),
                     to_string(divide_up<std::int64_t>(lane.queued.count(), 1000)),
                     fmt::format("{:.0f}%", 100 * rates.paused), to_string(lane.pauses_sent),
                     to_string(lane.ecn_marks), to_string(row.drops())});
  }
  std::ranges::move(table_lines(table, 2), std::back_inserter(lines));
  if (shown < rows.ports.size())
    lines.push_back(fmt::format("and {} more", rows.ports.size() - shown));
  return lines;
}

std::string doctor_text(std::span<const containers::MachineCheck> checks) {
  std::string text;
  for (const containers::MachineCheck& check : checks) {
    text += fmt::format("{:<4}{:<12}{}\n", check.ok ? "ok" : "NO", check.name, check.detail);
    if (!check.ok) text += fmt::format("{:<16}Fix: {}\n", "", check.fix);
  }
  text += "\n";
  for (const containers::Ability& ability : containers::abilities(checks)) {
    text += fmt::format(
        "{:<23}{}\n", ability.command,
        ability.lacks.empty() ? "works" : fmt::format("needs {}", fmt::join(ability.lacks, ", ")));
  }
  return text;
}

}  // namespace weft::cli
