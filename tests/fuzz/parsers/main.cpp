/// The libFuzzer program for the parsers. An input's first byte chooses its target.
/// `weft-fuzz-parsers FOLDER` writes the seeds there and fuzzes, with FUZZ_TARGET set only that
/// target; `weft-fuzz-parsers FILE` replays one input.
#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <span>

#include "experiment/text_file.h"
#include "tests/fuzz/parsers/targets.h"

namespace weft::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  /// Without it, the seeds are the files in `seeds/NAME`.
  Seeds (*make_seeds)() = nullptr;
};

constexpr auto kTargets = std::to_array<Target>({{"quantity", fuzz_quantity},
                                                 {"experiment", fuzz_experiment},
                                                 {"assignments", fuzz_assignments},
                                                 {"sweep-values", fuzz_sweep_values},
                                                 {"flow-list", fuzz_flow_list},
                                                 {"sizes", fuzz_sizes},
                                                 {"import", fuzz_import},
                                                 {"chakra", fuzz_chakra, chakra_seeds},
                                                 {"channel", fuzz_channel, channel_seeds},
                                                 {"message", fuzz_message, message_seeds},
                                                 {"libweft", fuzz_libweft_call, libweft_call_seeds},
                                                 {"tunnel", fuzz_tunnel, tunnel_seeds},
                                                 {"words", fuzz_words, words_seeds},
                                                 {"device", fuzz_device, device_seeds}});

bool is_wanted(const Target& target) {
  static const char* const kOnly = std::getenv("FUZZ_TARGET");
  return kOnly == nullptr || target.name == kOnly;
}

Seeds seeds_of(const Target& target) {
  if (target.make_seeds != nullptr) return target.make_seeds();
  Seeds seeds;
  for (const auto& file :
       std::filesystem::directory_iterator{std::filesystem::path{WEFT_SEEDS} / target.name}) {
    seeds.push_back(experiment::read_file(file.path(), {1 << 20, "shorten the seed"}));
  }
  std::ranges::sort(seeds);
  return seeds;
}

void write_parser_seeds(const std::filesystem::path& folder) {
  for (const Target& target : kTargets) {
    int count = 0;
    for (const std::string& seed : seeds_of(target)) {
      std::ofstream{folder / (std::string{target.name} + "-" + std::to_string(count++))}
          << static_cast<char>(&target - kTargets.data()) << seed;
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const char* argument : std::span{*arguments + 1, *arguments + *count}) {
    if (!std::filesystem::is_directory(argument)) continue;
    write_parser_seeds(argument);
    break;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr int kKeepOutOfCorpus = -1;
  if (size == 0 || data[0] >= kTargets.size() || !is_wanted(kTargets[data[0]])) {
    return kKeepOutOfCorpus;
  }
  kTargets[data[0]].run({reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace weft::fuzz
