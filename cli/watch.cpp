/// The commands that watch a standing fabric: `weft counters`, `weft top` and `weft capture`.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cmath>
#include <csignal>

#include "cli/commands.h"
#include "cli/fabric_views.h"
#include "cli/stop_signals.h"
#include "containers/fabrics.h"

namespace weft::cli {
namespace {

using containers::CounterRows;
using containers::FabricClient;
using containers::FabricStatus;
using containers::PortRow;
using runtime::Descriptor;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kCapturePeriod{50};

std::optional<NodeId> find_only(const FabricStatus& status,
                                const std::optional<std::string>& node) {
  return node ? std::optional{find_node(status, *node)} : std::nullopt;
}

void sort_busiest_first(std::vector<PortRow>& rows) {
  std::ranges::stable_sort(rows, std::greater{}, [](const PortRow& row) {
    // To the whole percent, so that full links do not trade places in every frame.
    const LaneRates rates{row};
    const long percent = std::lround(100 * rates.utilisation);
    return std::tuple{percent, row.lane.queued, percent == 0 ? rates.gbps : 0};
  });
}

/// A terminal gets each frame over the last, cut to its size. Anything else gets them in turn.
void draw(const FabricStatus& status, const CounterRows& rows, bool is_first) {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0) {
    fmt::print("{}{}\n", is_first ? "" : "\n", fmt::join(top_lines(status, rows, SIZE_MAX), "\n"));
  } else {
    std::string frame = is_first ? "\x1b[H\x1b[2J" : "\x1b[H";
    for (const std::string& line : top_lines(status, rows, window.ws_row - 1)) {
      frame += "\x1b[K" + line.substr(0, window.ws_col) + "\n";
    }
    fmt::print("{}\x1b[J", frame);
  }
  std::fflush(stdout);
}

Descriptor open_capture_file(const std::string& path) {
  Descriptor file{path == "-" ? dup(STDOUT_FILENO)
                              : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (file.get() < 0) {
    throw InputError(fmt::format("-w {}: cannot write there: {}", path, std::strerror(errno)));
  }
  if (isatty(file.get()) != 0) {
    throw InputError(
        "a capture is binary, so not for a terminal; give -w FILE, or pipe it: "
        "weft capture NODE | wireshark -k -i -");
  }
  return file;
}

/// False if the reader has gone.
bool write_all(const Descriptor& file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EPIPE) return false;
    if (written < 0) runtime::check_call(-1, "write the capture");
    bytes = bytes.subspan(written);
  }
  return true;
}

}  // namespace

ExitStatus counters(const FabricArguments& fabric, const std::optional<std::string>& node,
                    bool clear) {
  FabricClient client = containers::connect_to_fabric(fabric.name);
  const FabricStatus status = client.status();
  const std::optional<NodeId> only = find_only(status, node);
  const CounterRows rows =
      rows_of(status, client.counters({.since_cleared = true, .clear = clear}), only);
  fmt::print("{}", fabric.json ? counters_json(status, rows) : counters_text(rows));
  for (const containers::NodeStatus& each : status.nodes) {
    if (each.state == containers::NodeStatus::State::kUp) continue;
    fmt::print(stderr, "{} is {}, so its counters are missing.\n", each.name,
               state_name(each.state));
  }
  if (clear) fmt::print(stderr, "The counters of every node start again from zero.\n");
  return kDone;
}

ExitStatus top(const FabricArguments& fabric, const TopArguments& arguments) {
  FabricClient client = containers::connect_to_fabric(fabric.name);
  FabricStatus status = client.status();
  const std::optional<NodeId> only = find_only(status, arguments.node);
  const auto read = [&](bool of_runs) {
    return rows_of(status, client.counters({.of_runs = of_runs}), only);
  };
  std::pair earlier{read(true), read(false)};
  if (!fabric.json) note_stop_signals();
  for (int frame = 0;
       frame != arguments.count && rest(Seconds{arguments.interval_s}, STDOUT_FILENO); ++frame) {
    status = client.status();
    std::pair later{read(true), read(false)};
    // A run's microseconds would vanish among the seconds of idling around it.
    CounterRows rows = rows_between(earlier.first, later.first);
    if (time_covered(rows) == Time{}) rows = rows_between(earlier.second, later.second);
    earlier = std::move(later);
    sort_busiest_first(rows.ports);
    if (fabric.json) {
      fmt::print("{}", top_json(status, rows));
      break;
    }
    draw(status, rows, frame == 0);
  }
  return kDone;
}

ExitStatus capture(const FabricArguments& fabric, const CaptureArguments& arguments) {
  FabricClient client = containers::connect_to_fabric(fabric.name);
  const FabricStatus status = client.status();
  const std::string node = status.nodes[number(find_node(status, arguments.node))].name;
  const Descriptor file = open_capture_file(arguments.path);
  std::signal(SIGPIPE, SIG_IGN);
  note_stop_signals();

  runtime::CaptureChunk chunk = client.read_capture(node);
  fmt::print(stderr, "Capturing on {}{}.\n", node, arguments.seconds ? "" : "; Ctrl-C stops");
  const auto start = Clock::now();
  // One more reading follows the stop, for the frames that came before it.
  for (bool goes_on = true; write_all(file, chunk.bytes.bytes()) && goes_on;) {
    const bool is_busy = chunk.bytes.bytes().size() > std::size_t{1} << 20;
    goes_on = rest(is_busy ? Seconds{} : kCapturePeriod, file.get()) &&
              !(arguments.seconds && Clock::now() - start >= Seconds{*arguments.seconds});
    chunk = client.read_capture(node);
  }
  if (chunk.skipped_frames > 0) {
    fmt::print(stderr,
               "{} frames were skipped, since they came faster than they were read; write to a "
               "file, or slow the fabric down.\n",
               chunk.skipped_frames);
  }
  return kDone;
}

}  // namespace weft::cli
