#include "cli/report.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/flow_statistics.h"
#include "cli/page.h"
#include "cli/report_map.h"
#include "cli/series_tables.h"
#include "cli/summary.h"
#include "experiment/experiment_file.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostPagePorts = 16'384;
constexpr std::size_t kMostPageFlows = 2'000;
constexpr std::size_t kMostPageCollectives = 2'000;
constexpr std::size_t kMostPageFaults = 2'000;
/// A chart is no wider in pixels.
constexpr std::size_t kMostPageSteps = 1'024;
/// Over all ports' series.
constexpr std::size_t kMostPageSamples = 65'536;
constexpr std::size_t kMostPageYaml = 100'000;
constexpr std::size_t kMostCurvePoints = 400;

/// The first `most` items as a table that names its columns once, and says `of` how many.
Json packed_table(const auto& items, std::size_t most, auto row_of_item) {
  Json columns = Json::array();
  Json rows = Json::array();
  for (std::size_t index = 0; index < std::min(items.size(), most); ++index) {
    const Json& fields = row_of_item(items[index]);
    Json& row = rows.emplace_back(Json::array());
    for (const auto& field : fields.items()) {
      if (index == 0) columns.push_back(field.key());
      row.push_back(field.value());
    }
  }
  return {{"columns", std::move(columns)}, {"rows", std::move(rows)}, {"of", items.size()}};
}

/// Without the zeros at its end.
template <class Point>
Json values_of_series(const std::vector<Point>& series, auto value_of_point) {
  Json values = Json::array();
  for (const Point& point : series) values.push_back(value_of_point(point));
  while (!values.empty() && values.back() == 0) values.erase(values.size() - 1);
  return values;
}

Json fields_of_series(std::vector<Sample> series, std::size_t factor) {
  coarsen(series, factor);
  const auto values = [&](auto value_of_point) { return values_of_series(series, value_of_point); };
  return {{"sent", values([](const Sample& one) { return one.sent.count(); })},
          {"queue", values([](const Sample& one) { return one.queue_peak.count(); })},
          {"paused", values([](const Sample& one) { return in_nanoseconds(one.paused); })},
          {"marks", values([](const Sample& one) { return one.ecn_marks; })},
          {"drops", values([](const Sample& one) { return one.buffer_drops; })}};
}

Json page_series(const experiment::Result& result,
                 std::vector<const experiment::PortResult*> busiest) {
  std::erase_if(busiest, [](const auto* port) { return port->series.empty(); });
  if (busiest.empty()) return nullptr;
  const std::size_t factor = divide_up(steps_of(result), kMostPageSteps);
  const auto series_row = [&](const experiment::PortResult* port) {
    Json row{{"node", port->node},
             {"peer", port->peer},
             {"port", number(port->lane.port)},
             {"priority", number(port->lane.priority)},
             {"stuck", port->lane.stuck}};
    row.update(fields_of_series(port->series, factor));
    return row;
  };
  Json flows = Json::array();
  for (std::size_t index = 0; index < result.flows.size(); ++index) {
    const experiment::FlowResult& flow = result.flows[index];
    if (flow.series.empty()) continue;
    std::vector<Bytes> series = flow.series;
    coarsen(series, factor);
    flows.push_back({{"flow", index},
                     {"from", flow.from},
                     {"to", flow.to},
                     {"delivered", values_of_series(series, std::mem_fn(&Bytes::count))}});
  }
  const std::size_t most = kMostPageSamples / divide_up(steps_of(result), factor);
  return {{"step_ns", in_nanoseconds(result.step) * static_cast<double>(factor)},
          {"fabric", fields_of_series(fabric_series(result), factor)},
          {"ports", packed_table(busiest, most, series_row)},
          {"paused_ports",
           std::ranges::count_if(busiest, [](auto* port) { return port->lane.paused > Time{}; })},
          {"flows", std::move(flows)}};
}

/// Pairs of a slowdown and how many flows had no more. Half of the points are in the tail.
Json slowdown_curve(std::span<const experiment::FlowResult> flows) {
  const std::vector<double> sorted = sorted_slowdowns(flows);
  const std::size_t stride = divide_up(sorted.size() + 1, kMostCurvePoints / 2);
  Json points = Json::array();
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    if (index % stride == 0 || index + kMostCurvePoints / 2 >= sorted.size()) {
      points.push_back({sorted[index], index + 1});
    }
  }
  return points;
}

Json page_findings(const Json& findings) {
  Json rows = Json::array();
  for (const Json& row : findings) {
    const experiment::Finding finding{row.at("kind"), row.at("message")};
    const auto [evidence, advice] = evidence_and_advice(finding);
    rows.push_back({{"kind", finding.kind}, {"evidence", evidence}, {"advice", advice}});
  }
  return rows;
}

void add_flow_tables(Json& page, std::span<const experiment::FlowResult> flows) {
  std::vector<const experiment::FlowResult*> worst;
  worst.reserve(flows.size());
  for (const auto& flow : flows) worst.push_back(&flow);
  std::ranges::stable_sort(worst, std::greater{}, [](const auto* flow) {
    return std::pair{!flow->completion_time, flow->slowdown()};
  });
  page["flows"] = packed_table(worst, kMostPageFlows, [&](const auto* flow) {
    Json row = flow_row(*flow);
    row["flow"] = flow - flows.data();
    return row;
  });
  page["unfinished_flows"] =
      std::ranges::count_if(flows, [](const auto& flow) { return !flow.completion_time; });
  page["slowdown_bins"] = slowdown_rows(flows);
  page["slowdown_curve"] = slowdown_curve(flows);
}

/// In order of time. `node` and `peers` are places among the map's nodes.
Json page_faults(std::span<const experiment::Fault> faults, const topologies::Graph& graph) {
  std::vector<const experiment::Fault*> sorted;
  sorted.reserve(faults.size());
  for (const auto& fault : faults) sorted.push_back(&fault);
  std::ranges::stable_sort(sorted, {}, &experiment::Fault::at);
  return packed_table(sorted, kMostPageFaults, [&](const experiment::Fault* fault) {
    const auto [node, ports] = links_of(*fault, graph, "faults");
    Json peers = Json::array();
    for (const PortId port : ports) peers.push_back(number(graph.links(node)[number(port)].peer));
    Time end = fault->at;
    if (const auto& flap = fault->flap) end += (flap->down + flap->up) * flap->times - flap->up;
    // The other columns have the time and the place, which come first.
    const std::string text = text_of(*fault);
    const std::size_t change = text.find(", ", text.find(fault->node ? "node: " : "]")) + 2;
    return Json{
        {"at_ns", in_nanoseconds(fault->at)},
        {"end_ns", in_nanoseconds(end)},
        {"place", fault->node.value_or(fmt::format("{}", fmt::join(fault->link, " \u2013 ")))},
        {"change", text.substr(change, text.size() - change - 1)},
        {"node", number(node)},
        {"peers", std::move(peers)}};
  });
}

void add_port_tables(Json& page, const topologies::Graph& graph, const experiment::Result& result) {
  auto busiest = busiest_first(result);
  page["map"] = map_of(graph, result);
  page["series"] = page_series(result, busiest);
  if (result.warm_up >= result.simulated) busiest.clear();
  page["ports"] = packed_table(busiest, kMostPagePorts,
                               [&](const auto* port) { return port_row(*port, result); });
}

void add_run_tables(Json& page, const experiment::Experiment& experiment,
                    const experiment::Result& result) {
  const topologies::Graph graph = topologies::build(experiment.topology);
  page["faults"] = page_faults(experiment.faults, graph);
  page["standstill"] = !result.succeeded && std::ranges::any_of(result.ports, [](const auto& port) {
    return port.lane.stuck;
  });
  if (result.flows.empty() && result.collectives.empty() && result.training.empty()) {
    page["why_empty"] = why_nothing_is_sent(experiment);
  }
  if (!result.is_partial) add_port_tables(page, graph, result);
  add_flow_tables(page, result.flows);
  page["unfinished_collectives"] =
      std::ranges::count_if(result.collectives, [](const auto& one) { return !one.time; });
  if (result.rxe) page["rxe_note"] = rxe_note(result);
}

}  // namespace

std::string report_text(std::string_view source, const Json& document,
                        const experiment::Experiment& experiment, const experiment::Result* run) {
  Json page = Json::object();
  for (const char* key : {"weft_version", "seed", "runtime", "simulated_ns", "warm_up_ns",
                          "slowdown", "max_late_ns", "totals", "why_no_pauses", "sweep", "speedups",
                          "repeat", "crossovers", "above_line_rate", "training", "partial"}) {
    if (document.contains(key)) page[key] = document[key];
  }
  page["findings"] = page_findings(document.at("findings"));
  page["collectives"] = packed_table(document.value("collectives", Json::array()),
                                     kMostPageCollectives, std::identity{});
  const std::string yaml = resolved_yaml(experiment);
  page["experiment"] = yaml.size() <= kMostPageYaml ? Json(yaml) : Json{};
  if (run != nullptr) {
    add_run_tables(page, experiment, *run);
  } else {
    page["faults"] = page_faults(experiment.faults, topologies::build(experiment.topology));
  }
  const std::string name = std::filesystem::path{source}.filename();
  return page_text(name.empty() ? "Weft report" : name,
                   {"report.css", "report_faults.js", "report_badges.js", "report_map.js",
                    "report_repeat.js", "report_series.js", "report_flows.js", "report_waiting.js",
                    "report_collectives.js", "report_training.js", "report.js"},
                   page);
}

}  // namespace weft::cli
