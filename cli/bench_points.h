/// What `weft bench` measured at each size for each algorithm, and which algorithm won.
#pragma once

#include "cli/bench_sweep.h"
#include "cli/repeat.h"

namespace weft::cli {

inline constexpr const char* kCollectiveTime = "collective_time_ns";

struct BenchPoint {
  Bytes size;
  experiment::Algorithm algorithm{};
  /// Of the first seed, without its ports.
  experiment::Result first;
  /// What a rank's line carried away from it in that run, on average.
  Bytes line_bytes;
  /// These two are by seed.
  std::vector<Measurement> runs;
  std::vector<experiment::CollectiveResult> collectives;

  /// Nothing unless it ran to the end as the algorithm that was asked for, with data to exchange.
  [[nodiscard]] std::optional<double> fair_time_ns(std::size_t seed) const;
  [[nodiscard]] Samples fair_times_ns() const;
  [[nodiscard]] std::optional<double> speedup_over(const BenchPoint& other, std::size_t seed) const;
};

/// One size, by algorithm.
using BenchRow = std::vector<BenchPoint>;
using BenchRows = std::span<const BenchRow>;

/// Whether a signal kept any of its first runs from its end.
bool was_interrupted(const BenchRow& row);

/// A size at which another algorithm is the fastest than at the one before.
struct Crossover {
  const BenchPoint* before = nullptr;
  const BenchPoint* winner = nullptr;
  /// The earlier winner, at the new size.
  const BenchPoint* beaten = nullptr;
};

/// Follows the fastest algorithm from one size to the next, by its mean over the seeds so far.
class Race {
 public:
  /// The row must stay where it is.
  std::optional<Crossover> add(const BenchRow& row);
  /// Of the last row. Null unless two had a fair time and none was interrupted.
  [[nodiscard]] const BenchPoint* winner() const { return winner_; }

 private:
  const BenchPoint* winner_ = nullptr;
  const BenchPoint* last_winner_ = nullptr;
};

std::vector<Crossover> crossovers_in(BenchRows rows);
/// A sentence.
std::string words_for(const Crossover& crossover);
Json crossovers_json(BenchRows rows);

}  // namespace weft::cli
