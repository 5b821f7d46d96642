#include "containers/standing_netns.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "containers/fabric_folder.h"
#include "containers/node_address.h"
#include "containers/process.h"
#include "runtime/local_socket.h"
#include "runtime/program.h"
#include "runtime/whole_file.h"

namespace weft::containers::netns {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using runtime::check_call;
using runtime::Descriptor;

constexpr auto kPollPeriod = 20ms;
constexpr auto kStartPatience = 120s;
constexpr auto kStopPatience = 10s;
constexpr const char* kExperimentFile = "experiment.yaml";

std::string hosts_file(const std::vector<std::string>& names) {
  std::string text = "127.0.0.1 localhost\n";
  for (std::size_t node = 0; node < names.size(); ++node) {
    text += fmt::format("{} {}\n", address_text(static_cast<NodeId>(node)), names[node]);
  }
  return text;
}

/// In a session of its own, and holding nothing of the caller's that someone might wait for.
Descriptor start_detached(std::vector<std::string> command, const std::filesystem::path& log) {
  const std::vector<char*> argv = runtime::argument_vector(command);
  const pid_t id = check_call(fork(), "start the supervisor");
  if (id != 0) return open_process(id);
  const int input = open("/dev/null", O_RDONLY);
  const int output = open(log.c_str(), O_WRONLY | O_APPEND);
  if (setsid() >= 0 && chdir("/") == 0 && dup2(input, STDIN_FILENO) >= 0 &&
      dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    closefrom(STDERR_FILENO + 1);
    execv(argv[0], argv.data());
  }
  _exit(EXIT_FAILURE);
}

/// On SIGTERM a supervisor waits for its daemons. On SIGKILL they follow it.
void stop(const Descriptor& supervisor) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (supervisor.get() < 0) return;
    signal_process(supervisor, signal);
    signal_process(supervisor, SIGCONT);
    if (await_end(supervisor, kStopPatience)) return;
  }
  throw EmulatorError("the supervisor does not end, even on SIGKILL");
}

[[noreturn]] void fail_to_start(const std::string& name, std::string_view reason) {
  std::ostringstream log;
  log << std::ifstream{fabric_folder(name) / kLogFile}.rdbuf();
  std::string text = fmt::format("fabric {} did not start: {}\n{}", name, reason, log.str());
  text.erase(text.find_last_not_of('\n') + 1);
  throw EmulatorError(text);
}

/// Nothing while the supervisor does not answer.
std::optional<FabricStatus> status_of(const std::string& name) {
  auto socket = runtime::connect_to(fabric_folder(name) / kCommandSocket);
  if (!socket) return std::nullopt;
  try {
    return FabricClient{std::move(*socket)}.status();
  } catch (const EmulatorError&) {
    return std::nullopt;
  }
}

void await_ready(const std::string& name, const Descriptor& supervisor,
                 const std::function<void()>& on_wait) {
  std::chrono::seconds patience = kStartPatience;
  for (const auto start = Clock::now(); Clock::now() < start + patience;) {
    if (await_end(supervisor, kPollPeriod)) fail_to_start(name, "its supervisor ended");
    const auto status = status_of(name);
    on_wait();
    if (!status) continue;
    if (status->is_ready()) return;
    patience = status->start_patience(kStartPatience);
    const auto dead =
        std::ranges::find(status->nodes, NodeStatus::State::kDead, &NodeStatus::state);
    if (dead != status->nodes.end()) fail_to_start(name, "the daemon of " + dead->name + " ended");
  }
  fail_to_start(name, fmt::format("it was not ready after {} s", patience.count()));
}

void stop_supervisor_of(const std::string& name) {
  const std::optional<pid_t> id = supervisor_of(name);
  if (!id) return;
  if (*id == 0 || !exists(fabric_folder(name) / kLogFile)) {
    throw InputError(fmt::format(
        "fabric {} was not started from here; run `weft down` or `docker compose down` where it "
        "was, or end its `weft serve`",
        name));
  }
  const Descriptor supervisor = open_process(*id);
  // If that id holds the lock still, it had not passed to another process before it was opened.
  if (supervisor_of(name) == id) stop(supervisor);
}

}  // namespace

void up(const SupervisorOptions& fabric, const std::optional<std::string>& metrics,
        const std::function<void()>& on_wait) {
  const experiment::FabricPlan plan = plan_standing_fabric(fabric.experiment);
  const std::filesystem::path folder = fabric_folder(fabric.name);
  auto lock = FolderLock::take(fabric.name, FolderLock::Role::kKeeper);
  if (!lock || lock->supervisor()) {
    throw InputError(fmt::format(
        "fabric {0} is up already; remove it with `weft down --name {0}`, or give another --name",
        fabric.name));
  }
  Descriptor supervisor;
  try {
    lock->clear_folder();
    runtime::write_file(folder / kLogFile, "");
    runtime::write_file(folder / kHostsFile, hosts_file(plan.names));
    permissions(folder / kHostsFile, std::filesystem::perms{0644});
    runtime::write_file(folder / kExperimentFile, fabric.experiment);
    std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"),
                                     "serve",
                                     folder / kExperimentFile,
                                     "--spawn",
                                     "--name",
                                     fabric.name};
    if (fabric.slowdown) command.push_back(fmt::format("--slowdown={}", *fabric.slowdown));
    if (metrics) command.insert(command.end(), {"--metrics", *metrics});
    supervisor = start_detached(std::move(command), folder / kLogFile);
    await_ready(fabric.name, supervisor, on_wait);
  } catch (...) {
    stop(supervisor);
    siginfo_t reaped{};
    waitid(P_PIDFD, supervisor.get(), &reaped, WEXITED);
    std::move(*lock).remove_folder();
    throw;
  }
}

void down(const std::string& name) {
  // An `up` that is under way keeps the folder until it sees its supervisor end.
  for (const auto deadline = Clock::now() + 3 * kStopPatience; Clock::now() < deadline;) {
    stop_supervisor_of(name);
    if (auto lock = FolderLock::take(name, FolderLock::Role::kKeeper);
        lock && !lock->supervisor()) {
      std::move(*lock).remove_folder();
      return;
    }
    std::this_thread::sleep_for(kPollPeriod);
  }
  throw EmulatorError(
      fmt::format("another `weft up` or `weft down` holds fabric {}; end it first", name));
}

}  // namespace weft::containers::netns
