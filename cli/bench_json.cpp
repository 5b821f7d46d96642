#include "cli/bench_json.h"

#include <fmt/format.h>

#include <set>

#include "core/quantity.h"

namespace weft::cli {
namespace {

Json speedups_of(BenchRows rows) {
  Json list = Json::array();
  for (const BenchRow& row : rows) {
    const BenchPoint& baseline = row.front();
    for (const BenchPoint& point : std::span{row}.subspan(1)) {
      list.push_back({{"bytes", point.size.count()},
                      {"algorithm", name_of(point.algorithm)},
                      {"over", name_of(baseline.algorithm)},
                      {"speedup", or_null(point.speedup_over(baseline, 0))},
                      {"timeouts", baseline.first.totals.timeouts + point.first.totals.timeouts}});
    }
  }
  return list;
}

/// What `weft run` would give for each, without the tables.
Json runs_of(BenchRows rows) {
  Json list = Json::array();
  for (const BenchRow& row : rows) {
    for (const BenchPoint& point : row) {
      Json run{{"bytes", point.size.count()}, {"algorithm", name_of(point.algorithm)}};
      add_result(run, point.first);
      for (const char* table : {"flows", "collectives", "ports"}) run.erase(table);
      list.push_back(std::move(run));
    }
  }
  return list;
}

Json winners_of(BenchRows rows) {
  Json list = Json::array();
  Race race;
  for (const BenchRow& row : rows) {
    race.add(row);
    const BenchPoint* const winner = race.winner();
    list.push_back({{"bytes", row.front().size.count()},
                    {"algorithm", winner == nullptr ? Json{} : Json(name_of(winner->algorithm))}});
  }
  return list;
}

/// Of the `later` rows that have a finding of this kind for the algorithm in this column.
std::string likewise_at(BenchRows later, std::size_t column, const std::string& kind) {
  std::vector<Bytes> sizes;
  for (const BenchRow& row : later) {
    if (std::ranges::count(row[column].first.findings, kind, &experiment::Finding::kind) > 0)
      sizes.push_back(row[column].size);
  }
  if (sizes.empty()) return "";
  if (sizes.size() == 1) return fmt::format(" Likewise at {}.", to_text(sizes.back()));
  return fmt::format(" Likewise at {} more sizes, up to {}.", sizes.size(), to_text(sizes.back()));
}

/// One for each kind and algorithm: that of the smallest size, with a count of the others.
std::vector<experiment::Finding> findings_of(BenchRows rows) {
  std::vector<experiment::Finding> findings;
  std::set<std::pair<std::string, std::size_t>> told;
  for (; !rows.empty(); rows = rows.subspan(1)) {
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
      const BenchPoint& point = rows.front()[column];
      for (const auto& [kind, message] : point.first.findings) {
        // The sweep as a whole tells of an interruption.
        if (kind == "interrupted" || !told.emplace(kind, column).second) continue;
        findings.push_back(
            {kind, fmt::format("[{} {}] {}{}", name_of(point.algorithm), to_text(point.size),
                               message, likewise_at(rows.subspan(1), column, kind))});
      }
    }
  }
  return findings;
}

Json observation_of(const Sweep& sweep, const BenchRow& row, const BenchPoint& point,
                    std::size_t seed) {
  const Json fields = rows_of(std::span{point.collectives}.subspan(seed, 1)).front();
  Json observation{{"operation", name_of(sweep.operation)},
                   {"ranks", sweep.ranks},
                   {"bytes", point.size.count()},
                   {"count", sweep.elements_in(point.size)},
                   {"dtype", sweep.type_name()},
                   {"op", fields["op"]},
                   {"root", sweep.root_host ? Json(sweep.root) : Json{}},
                   {"seed", or_null(point.runs[seed].seed)},
                   {"requested_algorithm", name_of(point.algorithm)},
                   {"algorithm", fields["algorithm"]},
                   {"status", name_of(point.runs[seed].status)}};
  for (const char* key : {"time_ns", "algbw_GBps", "busbw_GBps"}) observation[key] = fields[key];
  observation["speedup"] = or_null(point.speedup_over(row.front(), seed));
  for (const char* key : {"wait_ns", "wire_bytes", "fabric_wire_bytes", "restarts", "wrong",
                          "error_max", "error_rms", "fallback", "choice"}) {
    observation[key] = fields.at(key);
  }
  return observation;
}

}  // namespace

experiment::Result sum_of(BenchRows rows) {
  experiment::Result all{.findings = findings_of(rows)};
  for (const BenchRow& row : rows) {
    for (const BenchPoint& point : row) {
      const experiment::Result& one = point.first;
      all.collectives.push_back(one.collectives.front());
      all.simulated += one.simulated;
      if (one.lateness)
        (all.lateness ? *all.lateness : all.lateness.emplace()).merge(*one.lateness);
      all.slowdown = std::max(all.slowdown, one.slowdown);
      if (one.rxe) all.rxe = one.rxe;
      all.succeeded = all.succeeded && one.succeeded;
    }
  }
  return all;
}

void add_bench_lists(Json& document, BenchRows rows, const experiment::Result& all) {
  document["collectives"] = rows_of(all.collectives);
  document["runs"] = runs_of(rows);
  document["speedups"] = speedups_of(rows);
  document["winners"] = winners_of(rows);
  document["crossovers"] = crossovers_json(rows);
  document["findings"] = rows_of(all.findings);
}

Json observations_of(const Sweep& sweep, BenchRows rows) {
  Json list = Json::array();
  for (const BenchRow& row : rows) {
    for (const BenchPoint& point : row) {
      for (std::size_t seed = 0; seed < point.runs.size(); ++seed)
        list.push_back(observation_of(sweep, row, point, seed));
    }
  }
  return list;
}

}  // namespace weft::cli
