/// `weft-soak`: runs random experiments, and checks the invariants on each.
#include <getopt.h>

#include <charconv>
#include <fstream>
#include <sstream>

#include "tests/soak/checks.h"
#include "tests/soak/generator/generator.h"
#include "tests/soak/tally.h"

namespace weft::soak {
namespace {

constexpr std::string_view kUsage = R"(usage: weft-soak [OPTION...] [FILE]
Checks the invariants on random experiments, or on the one in FILE. A failure prints its seed and
its experiment, which `weft run` takes as it is.
  --seed N        the first seed (1)
  --count N       so many seeds (1, or with --seconds no limit)
  --seconds N     start no further seed after this long
  --cpu-limit N   the seconds of CPU time after which an experiment counts as a hang (60)
  --show          print every experiment, and why any was refused
)";

struct Options {
  std::uint64_t seed = 1;
  std::optional<std::uint64_t> count;
  std::optional<std::chrono::seconds> duration;
  std::chrono::seconds cpu_limit{60};
  bool shows = false;
  std::optional<std::string> file;
};

std::uint32_t number_in(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size())
    throw InputError(std::string{kUsage});
  return value;
}

Options parse_options(int count, char** words) {
  const std::array<option, 6> known{{{"seed", required_argument, nullptr, 's'},
                                     {"count", required_argument, nullptr, 'n'},
                                     {"seconds", required_argument, nullptr, 't'},
                                     {"cpu-limit", required_argument, nullptr, 'c'},
                                     {"show", no_argument, nullptr, 'v'}}};
  Options options;
  for (int found = 0; (found = getopt_long(count, words, "", known.data(), nullptr)) != -1;) {
    switch (found) {
      case 's': options.seed = number_in(optarg); break;
      case 'n': options.count = number_in(optarg); break;
      case 't': options.duration.emplace(number_in(optarg)); break;
      case 'c': options.cpu_limit = std::chrono::seconds{number_in(optarg)}; break;
      case 'v': options.shows = true; break;
      default: throw InputError(std::string{kUsage});
    }
  }
  if (optind + 1 < count) throw InputError(std::string{kUsage});
  if (optind < count) options.file = words[optind];
  if (!options.count && !options.duration) options.count = 1;
  return options;
}

/// A second run doubles the cost, so of every eight seeds three get one each, and a file gets all.
Verdict judge(const std::string& yaml, std::optional<std::uint64_t> seed) {
  Trial trial{yaml};
  check_outcome(trial);
  const std::array reruns{check_resolved, check_threads, check_without_payload};
  for (std::size_t index = 0; index < reruns.size(); ++index) {
    try {
      if (!seed || *seed % 8 == index) reruns[index](trial);
    } catch (const InputError& error) {
      throw EmulatorError(fmt::format("a second run was refused: {}", error.what()));
    }
  }
  return trial.verdict;
}

int check_file(const Options& options) {
  std::ostringstream text;
  if (!(text << std::ifstream{*options.file}.rdbuf())) {
    throw InputError(fmt::format("cannot read {}\n", *options.file));
  }
  const Attempt attempt =
      attempt_in_child([&] { return text.str(); },
                       [](const std::string& yaml) { return judge(yaml, {}); }, options.cpu_limit);
  if (attempt.end == Attempt::End::kRefused) throw InputError(attempt.reason + "\n");
  fmt::print("{}", attempt.reason);
  return attempt.end == Attempt::End::kPassed ? 0 : 1;
}

int check_seeds(const Options& options) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  Tally tally;
  for (std::uint64_t seed = options.seed; seed - options.seed != options.count; ++seed) {
    if (options.duration && Clock::now() - start >= *options.duration) break;
    const Attempt attempt = attempt_in_child(
        [&] { return generate(seed); }, [&](const std::string& yaml) { return judge(yaml, seed); },
        options.cpu_limit);
    tally.add(attempt);
    if (attempt.end == Attempt::End::kFailed) {
      fmt::print("seed {} FAILED: {}{}\n", seed, attempt.reason, attempt.yaml);
    } else if (options.shows) {
      fmt::print("# seed {}{}{}\n{}\n", seed,
                 attempt.reason.empty() ? "" : " is refused: ", attempt.reason, attempt.yaml);
    }
    std::fflush(stdout);
  }
  fmt::print(stderr, "{}", tally.text());
  if (tally.is_hollow()) fmt::print(stderr, "That tests too little; mend the generator.\n");
  return tally.failed > 0 || tally.is_hollow() ? 1 : 0;
}

}  // namespace
}  // namespace weft::soak

int main(int count, char** words) {
  try {
    const auto options = weft::soak::parse_options(count, words);
    return options.file ? check_file(options) : check_seeds(options);
  } catch (const weft::InputError& error) {
    std::fputs(error.what(), stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 3;
  }
}
