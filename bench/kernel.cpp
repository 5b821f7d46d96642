/// Times the float32 sum kernel against memcpy on the same blocks, and exits 1 if it is too slow.
///
/// Both count each byte that they write, once: `acc += block` scores 4 KiB a block, as does
/// `memcpy(acc, block)`, although the sum reads twice as much. A shared machine changes
/// speed from moment to moment, so the two take short turns within each repetition, which gives one
/// ratio. The median of those ratios is judged.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <string>
#include <vector>

#include "sharp/reduction.h"

namespace weft::sharp {
namespace {

constexpr double kTarget = 0.8;
constexpr int kRepetitions = 15;

/// A full packet's payload.
struct alignas(64) Block {
  std::array<float, 1024> values;
};

struct WorkingSet {
  std::string_view name;
  /// Of the accumulators, and again of the operands.
  Bytes size;

  [[nodiscard]] constexpr std::size_t blocks() const {
    return static_cast<std::size_t>(size.count()) / sizeof(Block);
  }
};
constexpr auto kWorkingSets = std::to_array<WorkingSet>({{"2 x 4 KiB (L1)", kibibytes(4)},
                                                         {"2 x 128 KiB (L2)", kibibytes(128)},
                                                         {"2 x 512 MiB (memory)", mebibytes(512)}});

struct Arrays {
  std::vector<Block> accumulators;
  std::vector<Block> operands;
};

void copy(std::span<std::byte> accumulator, const std::byte* block) {
  std::memcpy(accumulator.data(), block, accumulator.size());
}

void sum(std::span<std::byte> accumulator, const std::byte* block) {
  const std::array<const std::byte*, 2> operands{accumulator.data(), block};
  reduce({DataType::kFloat32, Operator::kSum}, operands, accumulator);
}

/// Under a millisecond in cache, and one pass over a larger set.
Bytes turn_size(WorkingSet set) { return std::max(set.size, mebibytes(32)); }

/// Returns the CPU seconds that it took.
template <auto Kernel>
double take_turn(Arrays& arrays, WorkingSet set) {
  // Hiding the length makes the copy a call to libc's, which is tuned for this CPU.
  std::size_t length = sizeof(Block);
  benchmark::DoNotOptimize(length);
  const std::size_t blocks = set.blocks();
  const std::clock_t start = std::clock();
  for (std::int64_t passes = turn_size(set) / set.size; passes > 0; --passes) {
    for (std::size_t i = 0; i < blocks; ++i) {
      Kernel({reinterpret_cast<std::byte*>(&arrays.accumulators[i]), length},
             reinterpret_cast<const std::byte*>(&arrays.operands[i]));
      benchmark::ClobberMemory();
    }
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void compare(benchmark::State& state, Arrays* arrays, WorkingSet set) {
  double copying = 0;
  double summing = 0;
  for ([[maybe_unused]] const auto round : state) {
    copying += take_turn<copy>(*arrays, set);
    summing += take_turn<sum>(*arrays, set);
  }
  const double gigabytes = static_cast<double>(state.iterations() * turn_size(set).count()) / 1e9;
  state.counters["memcpy"] = gigabytes / copying;
  state.counters["sum"] = gigabytes / summing;
  state.counters["ratio"] = copying / summing;
}

/// Prints a row of medians for each working set.
class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    fmt::print("float32 `acc += block` against memcpy, 4 KiB blocks, GB/s written, medians of {}\n",
               kRepetitions);
    fmt::print("{:<22}{:>8}{:>8}{:>8}\n", "working set", "memcpy", "sum", "ratio");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      const double ratio = run.counters.at("ratio");
      fmt::print("{:<22}{:>8.1f}{:>8.1f}{:>7.1f}%\n", run.run_name.function_name,
                 run.counters.at("memcpy").value, run.counters.at("sum").value, 100 * ratio);
      rows_on_target_ += ratio >= kTarget ? 1 : 0;
    }
  }

  [[nodiscard]] std::size_t rows_on_target() const { return rows_on_target_; }

 private:
  std::size_t rows_on_target_ = 0;
};

bool meets_target() {
  Block ones{};
  ones.values.fill(1.0F);
  const std::size_t blocks = kWorkingSets.back().blocks();
  Arrays arrays{std::vector(blocks, ones), std::vector(blocks, ones)};
  for (const WorkingSet set : kWorkingSets) {
    benchmark::RegisterBenchmark(std::string(set.name).c_str(), compare, &arrays, set)
        ->MinTime(0.1)
        ->Repetitions(kRepetitions);
  }
  Table table;
  benchmark::RunSpecifiedBenchmarks(&table, "all");
  const bool met = table.rows_on_target() == kWorkingSets.size();
  fmt::print("The target of {:.0f}% is {}.\n", 100 * kTarget, met ? "met" : "missed");
  return met;
}

}  // namespace
}  // namespace weft::sharp

int main(int argc, char** argv) {
  if (argc > 1) {
    fmt::print(stderr, "{} takes no arguments\n", argv[0]);
    return 2;
  }
  benchmark::Initialize(&argc, argv);
  return weft::sharp::meets_target() ? 0 : 1;
}
