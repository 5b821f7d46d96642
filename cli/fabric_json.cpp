/// The views of a standing fabric as JSON, under the names of a result where they mean the same.
#include "cli/fabric_views.h"
#include "cli/result_json.h"
#include "containers/node_address.h"

namespace weft::cli {
namespace {

using containers::CounterRows;
using containers::FabricStatus;
using containers::PortRow;

Json row_of(const PortRow& row) {
  const LaneReport& lane = row.lane;
  return {{"node", row.node},
          {"peer", row.peer},
          {"port", number(lane.port)},
          {"priority", number(lane.priority)},
          {"packets", lane.packets},
          {"wire_bytes", lane.wire_bytes.count()},
          {"queue_bytes", lane.queued.count()},
          {"paused_ns", in_nanoseconds(lane.paused)},
          {"pauses_sent", lane.pauses_sent},
          {"watchdog_trips", lane.watchdog_trips},
          {"ecn_marks", lane.ecn_marks},
          {"drops", row.drops()},
          {"buffer_drops", lane.buffer_drops},
          {"link_drops", lane.link_drops}};
}

Json ports_document(const FabricStatus& fabric, const CounterRows& rows) {
  Json ports = Json::array();
  for (const PortRow& row : rows.ports) ports.push_back(row_of(row));
  return {{"name", fabric.name},
          {"activity", fabric.activity},
          {"elapsed_ns", in_nanoseconds(time_covered(rows))},
          {"ports", std::move(ports)}};
}

}  // namespace

std::string status_json(const StatusView& view) {
  const FabricStatus& fabric = view.fabric;
  Json nodes = Json::array();
  for (const containers::NodeStatus& node : fabric.nodes) {
    nodes.push_back({{"name", node.name},
                     {"kind", node.is_host ? "host" : "switch"},
                     {"rxe", node.is_rxe},
                     {"lost_worker", node.lost_worker},
                     {"address", containers::address_text(static_cast<NodeId>(nodes.size()))},
                     {"state", state_name(node.state)},
                     {"process", node.process == 0 ? Json(nullptr) : Json(node.process)}});
  }
  const runtime::Lateness lateness = view.lateness.value_or(runtime::Lateness{});
  const auto if_known = [&](auto value) { return view.lateness ? Json(value) : Json(nullptr); };
  return json_text(
      {{"name", fabric.name},
       {"ready", fabric.is_ready()},
       {"on_docker", view.on_docker},
       {"ports", name_of(fabric.ports)},
       {"activity", fabric.activity},
       {"slowdown", fabric.slowdown},
       {"rxe_speed_gbps", fabric.rxe_speed ? Json(in_gbps(*fabric.rxe_speed)) : Json(nullptr)},
       {"metrics", fabric.metrics.empty() ? Json(nullptr) : Json(fabric.metrics)},
       {"nodes", std::move(nodes)},
       {"links_down", links_down(fabric)},
       {"changes", live_changes(fabric)},
       {"max_late_ns", if_known(in_nanoseconds(lateness.most))},
       {"displaced_frames", if_known(lateness.displaced_frames)},
       {"lost_frames", if_known(lateness.lost_frames)},
       {"warnings", clock_warnings(lateness)}});
}

std::string unreachable_json(const std::optional<std::string>& name, std::string_view error) {
  return json_text({{"name", or_null(name)}, {"ready", false}, {"error", error}});
}

std::string changes_json(const FabricStatus& fabric) {
  return json_text({{"name", fabric.name}, {"changes", live_changes(fabric)}});
}

std::string removal_json(const std::optional<std::string>& name, bool removed) {
  return json_text({{"name", or_null(name)}, {"removed", removed}});
}

std::string counters_json(const FabricStatus& fabric, const CounterRows& rows) {
  Json document = ports_document(fabric, rows);
  document["trees"] = Json::array();
  for (const auto& [node, tree] : rows.trees) {
    document["trees"].push_back({{"node", node},
                                 {"tree", number(tree.job)},
                                 {"reduced_chunks", tree.reduced_chunks},
                                 {"operand_bytes", tree.operand_bytes.count()},
                                 {"slots_in_use", tree.slots_in_use}});
  }
  document["nodes"] = Json::array();
  for (const containers::NodeRow& node : rows.nodes) {
    Json row{{"node", node.node}, {"discards", node.discards}};
    row["cnps"] = node.cnps;
    Rejections::for_each([&](const char* name, auto cause) { row[name] = node.rejections.*cause; });
    document["nodes"].push_back(std::move(row));
  }
  return json_text(document);
}

std::string top_json(const FabricStatus& fabric, const CounterRows& rows) {
  Json document = ports_document(fabric, rows);
  for (std::size_t index = 0; index < rows.ports.size(); ++index) {
    const LaneRates rates{rows.ports[index]};
    document["ports"][index].update({{"gbps", rates.gbps}, {"utilisation", rates.utilisation}});
  }
  return json_text(document);
}

std::string doctor_json(std::span<const containers::MachineCheck> checks) {
  Json document;
  for (const containers::MachineCheck& check : checks) {
    document["checks"].push_back({{"name", check.name},
                                  {"ok", check.ok},
                                  {"detail", check.detail},
                                  {"fix", check.ok ? Json(nullptr) : Json(check.fix)}});
    if (!check.way.empty()) document["checks"].back()["way"] = check.way;
  }
  for (const containers::Ability& ability : containers::abilities(checks)) {
    document["commands"].push_back(
        {{"command", ability.command}, {"ok", ability.lacks.empty()}, {"lacks", ability.lacks}});
  }
  return json_text(document);
}

}  // namespace weft::cli
