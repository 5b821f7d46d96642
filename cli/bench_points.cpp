#include "cli/bench_points.h"

#include <fmt/core.h>

#include "core/quantity.h"

namespace weft::cli {
namespace {

std::optional<double> mean_time_of(const BenchPoint& point) {
  return Estimate{point.fair_times_ns()}.mean;
}

/// Whether other seeds might well put the two the other way round.
bool is_within_chance(const Crossover& crossover) {
  const Estimate lead =
      paired_difference(crossover.beaten->fair_times_ns(), crossover.winner->fair_times_ns());
  return lead.margin && *lead.margin >= *lead.mean;
}

}  // namespace

std::optional<double> BenchPoint::fair_time_ns(std::size_t seed) const {
  const std::optional<double> time = runs[seed].value(kCollectiveTime);
  const bool is_fair = runs[seed].status == RunStatus::kDone && collectives[seed].ranks > 1;
  return is_fair && time > 0 ? time : std::nullopt;
}

Samples BenchPoint::fair_times_ns() const {
  Samples times(runs.size());
  for (std::size_t seed = 0; seed < runs.size(); ++seed) times[seed] = fair_time_ns(seed);
  return times;
}

std::optional<double> BenchPoint::speedup_over(const BenchPoint& other, std::size_t seed) const {
  const auto own = fair_time_ns(seed);
  const auto others = other.fair_time_ns(seed);
  return own && others ? std::optional{*others / *own} : std::nullopt;
}

bool was_interrupted(const BenchRow& row) {
  return std::ranges::any_of(
      row, [](const BenchPoint& point) { return point.runs.front().status == RunStatus::kNotRun; });
}

std::optional<Crossover> Race::add(const BenchRow& row) {
  std::vector<const BenchPoint*> fair;
  for (const BenchPoint& point : row) {
    if (mean_time_of(point)) fair.push_back(&point);
  }
  winner_ = nullptr;
  if (fair.size() < 2 || was_interrupted(row)) return std::nullopt;
  // A tie changes nothing. `auto` ties with what it chose, which then gets the credit.
  winner_ = std::ranges::min(fair, {}, [&](const BenchPoint* point) {
    return std::tuple{*mean_time_of(*point),
                      last_winner_ == nullptr || point->algorithm != last_winner_->algorithm,
                      is_auto(point->algorithm)};
  });
  const BenchPoint* const before = std::exchange(last_winner_, winner_);
  if (before == nullptr || before->algorithm == winner_->algorithm) return std::nullopt;
  return Crossover{before, winner_,
                   &*std::ranges::find(row, before->algorithm, &BenchPoint::algorithm)};
}

std::vector<Crossover> crossovers_in(BenchRows rows) {
  std::vector<Crossover> crossovers;
  Race race;
  for (const BenchRow& row : rows) {
    if (const auto crossover = race.add(row)) crossovers.push_back(*crossover);
  }
  return crossovers;
}

std::string words_for(const Crossover& crossover) {
  const auto [before, winner, beaten] = crossover;
  const std::optional<double> time = mean_time_of(*beaten);
  const double percent = (time.value_or(0) / *mean_time_of(*winner) - 1) * 100;
  const std::string lead =
      time ? fmt::format("which takes {}% longer there{}",
                         percent < 0.1 ? "under 0.1" : fmt::format("{:.1f}", percent),
                         is_within_chance(crossover) ? ", within the seeds' 95% interval" : "")
           : "which fell back or failed there";
  return fmt::format("The winner changes at {}: {} overtakes {}, {}.", to_text(winner->size),
                     name_of(winner->algorithm), name_of(before->algorithm), lead);
}

Json crossovers_json(BenchRows rows) {
  Json list = Json::array();
  for (const Crossover& one : crossovers_in(rows)) {
    list.push_back({{"bytes", one.winner->size.count()},
                    {"after_bytes", one.before->size.count()},
                    {"from", name_of(one.before->algorithm)},
                    {"to", name_of(one.winner->algorithm)},
                    {"message", words_for(one)}});
  }
  return list;
}

}  // namespace weft::cli
