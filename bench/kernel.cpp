/// Times the float32 sum kernel against memcpy on the same blocks, and exits 1 if it is too slow.
///
/// Both count each byte that they write, once: `acc += block` scores 4 KiB a block, as does
/// `memcpy(acc, block)`, although the sum reads twice as much. Repetitions of the two are
/// interleaved, and the ratio is that of their medians in CPU time.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <array>
#include <cstring>
#include <map>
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
constexpr auto kWorkingSets = std::to_array<WorkingSet>(
    {{"L1 cache", kibibytes(4)}, {"L2 cache", kibibytes(128)}, {"memory", mebibytes(512)}});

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

template <auto Kernel>
void sweep(benchmark::State& state, Arrays* arrays, WorkingSet set) {
  // Hiding the length makes the copy a call to libc's, which is tuned for this CPU.
  std::size_t length = sizeof(Block);
  benchmark::DoNotOptimize(length);
  const std::size_t blocks = set.blocks();
  for ([[maybe_unused]] const auto pass : state) {
    for (std::size_t i = 0; i < blocks; ++i) {
      Kernel({reinterpret_cast<std::byte*>(&arrays->accumulators[i]), length},
             reinterpret_cast<const std::byte*>(&arrays->operands[i]));
      benchmark::ClobberMemory();
    }
  }
  state.SetBytesProcessed(state.iterations() * set.size.count());
}

std::string label(std::string_view kernel, WorkingSet set) {
  return fmt::format("{}/{}", kernel, set.name);
}

class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    return true;
  }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      bytes_per_second_[run.run_name.function_name] = run.counters.at("bytes_per_second");
    }
  }

  [[nodiscard]] double gigabytes_per_second(const std::string& name) const {
    return bytes_per_second_.at(name) / 1e9;
  }

 private:
  std::map<std::string, double> bytes_per_second_;
};

/// Prints the table, and returns whether every row meets the target.
bool judge(const Medians& medians) {
  fmt::print("\nfloat32 `acc += block` against memcpy, 4 KiB blocks, GB/s written, median of {}\n",
             kRepetitions);
  fmt::print("{:<10}{:>16}{:>9}{:>9}{:>8}\n", "from", "working set", "memcpy", "sum", "ratio");
  bool met = true;
  for (const WorkingSet set : kWorkingSets) {
    const double copied = medians.gigabytes_per_second(label("memcpy", set));
    const double summed = medians.gigabytes_per_second(label("sum", set));
    fmt::print("{:<10}{:>12} KiB{:>9.1f}{:>9.1f}{:>7.1f}%\n", set.name, set.size * 2 / kibibytes(1),
               copied, summed, 100 * summed / copied);
    met = met && summed >= kTarget * copied;
  }
  fmt::print("The target of {:.0f}% is {}.\n", 100 * kTarget, met ? "met" : "missed");
  return met;
}

bool measure() {
  Block ones{};
  ones.values.fill(1.0F);
  const std::size_t blocks = kWorkingSets.back().blocks();
  Arrays arrays{std::vector(blocks, ones), std::vector(blocks, ones)};
  for (const WorkingSet set : kWorkingSets) {
    for (const auto& [name, run] : {std::pair{"memcpy", &sweep<copy>}, {"sum", &sweep<sum>}}) {
      benchmark::RegisterBenchmark(label(name, set).c_str(), run, &arrays, set)
          ->MinTime(0.05)
          ->Repetitions(kRepetitions);
    }
  }
  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians, "all");
  return judge(medians);
}

}  // namespace
}  // namespace weft::sharp

int main(int argc, char** argv) {
  if (argc > 1) {
    fmt::print(stderr, "{} takes no arguments\n", argv[0]);
    return 2;
  }
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  std::array arguments{argv[0], interleave.data()};
  int count = arguments.size();
  benchmark::Initialize(&count, arguments.data());
  return weft::sharp::measure() ? 0 : 1;
}
