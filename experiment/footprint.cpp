#include "experiment/footprint.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/errors.h"

namespace weft::experiment {
namespace {

/// In bytes, for the plan and the result, and for the running node. They are fitted to runs.
struct Cost {
  double held;
  double running;

  [[nodiscard]] double of(std::size_t count, double share) const {
    return static_cast<double>(count) * (held + running * share);
  }
};
constexpr double kProgram = 24e6;
constexpr double kRequest = 160;
constexpr Cost kNode{2000, 2500};
constexpr Cost kPort{300, 1000};
constexpr Cost kBusyPort{1200, 1000};
constexpr Cost kPointOfSeries{40, 40};
constexpr Cost kConnection{500, 1800};

/// What a host sends, or at least what it is told to.
struct Sending {
  double bytes = 0;
  /// What its windows let out at once.
  double window = 0;
  /// The work requests that its queue pairs hold. A flow has few and long ones.
  double requests = 0;
  Time lasts;
};

Sending sending_of(const hostagent::HostPlan& host) {
  Sending all;
  for (const hostagent::TaskPlan& each : host.tasks) {
    const hostagent::Assignment& task = each.assignment;
    const auto* const flow = get_if<hostagent::FlowEnd>(&each.role);
    if (task.connections.empty() || (flow != nullptr && !flow->sends)) continue;
    const roce::ConnectionPlan& first = task.connections.front();
    const Bytes size = task.stop ? bytes_in(*task.stop - task.start, first.line_rate) : task.size;
    all.bytes += static_cast<double>(size.count());
    all.window += static_cast<double>(first.window.count() * std::ssize(task.connections));
    if (flow == nullptr) {
      constexpr std::int64_t kDepth = 32;
      all.requests +=
          static_cast<double>(std::min(size / host.nic.mtu, kDepth * std::ssize(task.connections)));
    }
    all.lasts = std::max(all.lasts, task.stop.value_or(time_to_send(size, first.line_rate)));
  }
  return all;
}

/// A container's or a batch job's. It may be set on any group above this process's own.
Bytes limit_of_control_group() {
  std::string line;
  for (std::ifstream groups{"/proc/self/cgroup"};
       getline(groups, line) && !line.starts_with("0::/");) {
  }
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (std::filesystem::path group = line.substr(std::min<std::size_t>(line.size(), 4));;
       group = group.parent_path()) {
    if (std::int64_t limit = 0; std::ifstream{"/sys/fs/cgroup" / group / "memory.max"} >> limit) {
      least = std::min(least, limit);
    }
    if (!group.has_relative_path()) return Bytes{least};
  }
}

std::string in_gibibytes(double bytes) {
  return fmt::format("{:.1f} GiB", bytes / static_cast<double>(gibibytes(1).count()));
}

}  // namespace

Bytes memory_at_hand() {
  static const Bytes kRoom = [] {
    const Bytes machine{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    const Bytes room = std::min(machine * 9 / 10, limit_of_control_group());
    rlimit addresses{};
    getrlimit(RLIMIT_AS, &addresses);
    return Bytes{static_cast<std::int64_t>(std::min<rlim_t>(room.count(), addresses.rlim_cur))};
  }();
  return kRoom;
}

Footprint::Footprint(const topologies::Graph& graph, PayloadMode payload, double share, Bytes room)
    : is_real_(payload == PayloadMode::kReal),
      share_(share),
      room_(room),
      ports_(graph.ports()),
      fabric_(kProgram + kNode.of(graph.size(), share) + kPort.of(graph.ports(), share)) {
  check();
}

void Footprint::add_connections(std::size_t count) {
  connections_ += count;
  workload_ += kConnection.of(count, share_);
  check();
}

void Footprint::add_buffers(Bytes size) {
  if (is_real_) buffers_ += static_cast<double>(size.count());
  check();
}

void Footprint::add_traffic(const FabricPlan& fabric, const RecordingPlan& recording,
                            Bytes in_flight) {
  // Each sender keeps about this much in queues.
  constexpr Bytes kQueued = mebibytes(1);
  constexpr std::size_t kPortsOnPath = 6;
  Time lasts;
  for (const hostagent::HostPlan& host : fabric.hosts) {
    const Sending sending = sending_of(host);
    const double bytes = share_ * std::min({sending.bytes, sending.window,
                                            static_cast<double>((kQueued + in_flight).count())});
    traffic_ += bytes / static_cast<double>(host.nic.mtu.count()) * sizeof(Frame);
    traffic_ += share_ * sending.requests * kRequest;
    if (is_real_) payloads_in_flight_ += bytes;
    lasts = std::max(lasts, sending.lasts);
  }
  const std::size_t busy = std::min(ports_, connections_ * kPortsOnPath);
  const auto points = std::min<std::size_t>(recording.points, lasts / recording.first_step);
  traffic_ += kBusyPort.of(busy, share_) + kPointOfSeries.of(busy * points, share_);
  check();
}

void Footprint::check() const {
  const auto room = static_cast<double>(room_.count());
  const double without_payloads = fabric_ + workload_ + traffic_ / 2;
  const double least = without_payloads + buffers_ + payloads_in_flight_ / 2;
  if (least <= room) return;
  const char* advice = "use --set payload=none, which changes no time, or smaller sizes";
  if (without_payloads > room && traffic_ / 2 > std::max(fabric_, workload_)) {
    advice = "lower statistics.points, or use a smaller fabric or shorter links";
  } else if (without_payloads > room) {
    advice = fabric_ > workload_ ? "use a smaller fabric" : "use fewer flows or ranks";
  }
  throw EmulatorError(
      fmt::format("the run needs more memory than this machine has for it: {} or "
                  "more, of {}; {}",
                  in_gibibytes(least), in_gibibytes(room), advice));
}

}  // namespace weft::experiment
