#include "cli/result_json.h"

#include <fmt/core.h>

#include "cli/flow_statistics.h"
#include "cli/training_rows.h"
#include "experiment/experiment.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostPortRows = 20'000;

Json nanoseconds_of(std::optional<Time> time) {
  return time ? Json(in_nanoseconds(*time)) : Json(nullptr);
}

std::span<const experiment::PortResult> reported_ports(const experiment::Result& result) {
  return std::span{result.ports}.first(result.warm_up < result.simulated ? result.ports.size() : 0);
}

Json row_of(const experiment::Totals& totals) {
  Json row{{"data_packets", totals.data_packets},
           {"packet_hops", totals.packet_hops},
           {"drops", totals.drops()},
           {"buffer_drops", totals.buffer_drops},
           {"link_drops", totals.link_drops},
           {"discards", totals.discards},
           {"pause_frames", totals.pause_frames},
           {"resume_frames", totals.resume_frames},
           {"ecn_marks", totals.ecn_marks},
           {"cnps", totals.cnps},
           {"retransmitted_packets", totals.retransmitted_packets},
           {"timeouts", totals.timeouts},
           {"max_queue_bytes", totals.max_queue.count()},
           {"corrupted", totals.corrupted},
           {"watchdog_trips", totals.watchdog_trips}};
  Rejections::for_each([&](const char* name, auto cause) { row[name] = totals.rejections.*cause; });
  return row;
}

void add_accuracy(Json& row, const std::optional<experiment::Accuracy>& accuracy) {
  row["error_max"] = accuracy ? or_null(accuracy->error_max) : Json(nullptr);
  row["error_rms"] = accuracy ? or_null(accuracy->error_rms) : Json(nullptr);
  row["error_samples"] = accuracy ? Json(accuracy->samples) : Json(nullptr);
  row["error_nonfinite"] = accuracy ? Json(accuracy->nonfinite) : Json(nullptr);
}

void add_waiting(Json& row, const experiment::Waiting& waiting) {
  row["wait_ns"] = nanoseconds_of(waiting.longest);
  row["mean_wait_ns"] = nanoseconds_of(waiting.mean);
  row["last_to_start"] = or_null(waiting.last);
  Json& ranks = row["rank_times"] = Json::array();
  for (const experiment::RankTimes& one : waiting.ranks) {
    ranks.push_back({{"rank", number(one.rank)},
                     {"host", one.host},
                     {"start_ns", nanoseconds_of(one.start)},
                     {"finish_ns", nanoseconds_of(one.finish)}});
  }
}

Json engine_rows(const experiment::CollectiveResult& collective) {
  Json rows = Json::array();
  for (const auto& [node, use] : collective.switches) {
    rows.push_back({{"node", node},
                    {"slots", use.allowed},
                    {"peak_slots", use.peak},
                    {"mean_slots", collective.time > Time{} ? Json(use.slot_nanoseconds /
                                                                   in_nanoseconds(*collective.time))
                                                            : Json(nullptr)},
                    {"reduced_chunks", use.reduced_chunks},
                    {"overflowed_chunks", use.overflowed_chunks}});
  }
  return rows;
}

}  // namespace

Json flow_row(const experiment::FlowResult& flow) {
  return {{"from", flow.from},
          {"to", flow.to},
          {"bytes", flow.size.count()},
          {"start_ns", nanoseconds_of(start_of(flow))},
          {"fct_ns", nanoseconds_of(flow.completion_time)},
          {"goodput_gbps", or_null(flow.goodput_gbps())},
          {"retransmitted_packets", flow.retransmitted_packets},
          {"verb", name_of(flow.verb)},
          {"service", name_of(flow.service)},
          {"ideal_ns", nanoseconds_of(flow.ideal_time)},
          {"slowdown", or_null(flow.slowdown())}};
}

Json port_row(const experiment::PortResult& port, const experiment::Result& result) {
  const LaneReport& lane = port.settled;
  // There are thousands, and braces would copy each key several times and look for it twice.
  Json row = Json::object();
  auto& fields = row.get_ref<Json::object_t&>();
  constexpr std::size_t kFields = 20;
  fields.reserve(kFields);
  const auto add = [&](const char* key, const auto& value) { fields.emplace_back(key, value); };
  add("node", port.node);
  add("peer", port.peer);
  add("port", number(lane.port));
  add("priority", number(lane.priority));
  add("utilisation", in_nanoseconds(lane.busy) / in_nanoseconds(result.simulated - result.warm_up));
  add("packets", lane.packets);
  add("wire_bytes", lane.wire_bytes.count());
  add("queue_p50_bytes", lane.queue_p50.count());
  add("queue_p99_bytes", lane.queue_p99.count());
  add("queue_max_bytes", lane.queue_max.count());
  add("paused_ns", in_nanoseconds(lane.paused));
  add("pauses_sent", lane.pauses_sent);
  add("ecn_marks", lane.ecn_marks);
  add("drops", lane.buffer_drops + lane.link_drops);
  add("buffer_drops", lane.buffer_drops);
  add("link_drops", lane.link_drops);
  add("corrupted", lane.corrupted);
  add("watchdog_trips", lane.watchdog_trips);
  add("stuck", port.lane.stuck ? 1 : 0);
  add("queue_mean_bytes", lane.queue_mean.count());
  return row;
}

Json heading(std::int64_t seed, const Runner& runner) {
  return {{"version", experiment::kFormatVersion},
          {"weft_version", WEFT_VERSION},
          {"seed", seed},
          {"runtime", runner.runtime()},
          {"partial", runner.was_stopped()},
          {"wall_s", runner.wall_time().count()}};
}

experiment::Finding interruption_after(std::size_t done, std::size_t all, std::string_view what) {
  return {"interrupted", fmt::format("The command was interrupted, so this result is partial: {} "
                                     "of {} {} ran to the end.",
                                     done, all, what)};
}

void mark_partial(Json& document, const experiment::Finding& interruption) {
  document["partial"] = true;
  Json findings = rows_of({&interruption, 1});
  for (const Json& other : document["findings"]) findings.push_back(other);
  document["findings"] = std::move(findings);
}

Json rows_of(std::span<const experiment::CollectiveResult> collectives) {
  Json rows = Json::array();
  for (const auto& one : collectives) {
    rows.push_back(
        {{"operation", name_of(one.operation)},
         {"requested_algorithm", name_of(one.requested)},
         {"algorithm", name_of(one.algorithm)},
         {"fallback", or_null(one.fallback)},
         {"choice", or_null(one.choice)},
         {"ranks", one.ranks},
         {"bytes", one.size.count()},
         {"dtype", name_of(one.reduction.type)},
         {"op", one.op()},
         {"start_ns", one.started ? Json(in_nanoseconds(one.start)) : Json(nullptr)},
         {"time_ns", nanoseconds_of(one.time)},
         {"algbw_GBps", or_null(one.algbw())},
         {"busbw_GBps", or_null(one.busbw())},
         {"wire_bytes", one.wire_bytes.count()},
         {"fabric_wire_bytes", one.fabric_wire_bytes.count()},
         {"restarts", one.restarts.size()},
         {"switches", engine_rows(one)},
         {"retransmitted_packets", one.retransmitted_packets},
         {"wrong", or_null(one.wrong)},
         {"checksum", one.checksum ? Json(fmt::format("{:016x}", *one.checksum)) : Json(nullptr)}});
    add_accuracy(rows.back(), one.accuracy);
    add_waiting(rows.back(), one.waiting);
  }
  return rows;
}

Json rows_of(std::span<const experiment::Finding> findings) {
  Json rows = Json::array();
  for (const auto& one : findings) rows.push_back({{"kind", one.kind}, {"message", one.message}});
  return rows;
}

void add_clock(Json& document, const experiment::Result& result) {
  document["simulated_ns"] = in_nanoseconds(result.simulated);
  if (result.lateness) {
    document["max_late_ns"] = in_nanoseconds(result.lateness->most);
    document["displaced_frames"] = result.lateness->displaced_frames;
  }
  if (result.slowdown) document["slowdown"] = *result.slowdown;
  if (const auto& rxe = result.rxe) {
    document["rxe"] = {{"hosts", rxe->names}, {"speed_gbps", in_gbps(rxe->speed)}};
  }
}

void add_result(Json& document, const experiment::Result& result) {
  add_clock(document, result);
  document["warm_up_ns"] = in_nanoseconds(result.warm_up);
  if (result.rxe) {
    Json& times = document["rxe"]["builtin_ns"] = Json::array();
    for (const Time time : result.rxe->builtin_times) times.push_back(in_nanoseconds(time));
  }
  Json flows = Json::array();
  for (const auto& flow : result.flows) flows.push_back(flow_row(flow));
  document["flows"] = std::move(flows);
  document["collectives"] = rows_of(result.collectives);
  Json& training = document["training"] = Json::array();
  for (const auto& job : result.training) training.push_back(training_row(job));
  document["totals"] = row_of(result.totals);
  document["findings"] = rows_of(result.findings);
  if (result.why_no_pauses) document["why_no_pauses"] = *result.why_no_pauses;
  const auto ports = reported_ports(result);
  if (ports.size() <= kMostPortRows) {
    document["ports"] = port_rows(result);
  } else {
    document["ports"] = Json::array();
    document["ports_omitted"] = ports.size();
  }
}

Json port_rows(const experiment::Result& result) {
  Json rows = Json::array();
  for (const auto& port : reported_ports(result)) rows.push_back(port_row(port, result));
  return rows;
}

std::string json_text(const Json& document) {
  std::string text = document.dump(2, ' ', false, Json::error_handler_t::replace);
  text += '\n';
  return text;
}

}  // namespace weft::cli
