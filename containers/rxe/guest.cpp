#include "containers/rxe/guest.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <thread>

#include "containers/rxe/device.h"
#include "containers/rxe/guest_command.h"
#include "containers/rxe/qemu.h"
#include "runtime/program.h"

namespace weft::rxe {
namespace {

using runtime::check_call;
using runtime::Descriptor;

void mount_own_files() {
  const auto add = [](const char* type, const char* folder) {
    std::filesystem::create_directory(folder);
    check_call(mount(type, folder, type, 0, nullptr), "mount the guest's own files");
  };
  add("proc", "/proc");
  add("sysfs", "/sys");
  add("devtmpfs", "/dev");
  add("devpts", "/dev/pts");
  add("tmpfs", "/dev/shm");
  std::filesystem::create_symlink("/proc/self/fd", "/dev/fd");
  std::filesystem::create_symlink("fd/0", "/dev/stdin");
  std::filesystem::create_symlink("fd/1", "/dev/stdout");
  std::filesystem::create_symlink("fd/2", "/dev/stderr");
}

/// The driver adds the port in the background.
Descriptor open_port() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{5})) {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator{"/dev"}) {
      if (file.filename().string().starts_with("vport"))
        return Descriptor{check_call(open(file.c_str(), O_RDWR | O_CLOEXEC), "open its port")};
    }
  }
}

void take_settings(const Words& settings) {
  if (settings.size() != kSettingCount) throw EmulatorError("the settings did not arrive");
  const std::lldiv_t time = std::lldiv(std::stoll(settings[kWallClockNs]), 1'000'000'000);
  const timespec now{time.quot, time.rem};
  check_call(clock_settime(CLOCK_REALTIME, &now), "set the time");
  const std::string& name = settings[kNodeName];
  check_call(sethostname(name.data(), std::min<std::size_t>(name.size(), HOST_NAME_MAX)),
             "set the hostname");
  // A container has the names in its own /etc/hosts.
  const std::filesystem::path hosts = settings[kFolder] + "/hosts";
  if (exists(hosts))
    check_call(mount(hosts.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), "mount /etc/hosts");
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  setrlimit(RLIMIT_MEMLOCK, &unlimited);
  const rlimit descriptors{1 << 16, 1 << 16};
  setrlimit(RLIMIT_NOFILE, &descriptors);
  configure_guest_interface(static_cast<NodeId>(std::stoul(settings[kNodeId])),
                            Bytes{std::stoll(settings[kMtu])});
  add_device("rxe0");
}

Descriptor start_worker() {
  Words command{runtime::beside_program("weft-verbs")};
  auto [near, far] = socket_pair(SOCK_STREAM);
  if (check_call(fork(), "start weft-verbs") != 0) return std::move(near);
  restore_signals();
  if (dup2(far.get(), STDIN_FILENO) >= 0 && dup2(far.get(), STDOUT_FILENO) >= 0)
    execv(command.front().c_str(), runtime::argument_vector(command).data());
  _exit(kStatusCannotRun);
}

void run_commands(Descriptor port, Descriptor worker, const Descriptor& deaths) {
  std::map<pid_t, Tunnel::Lane> keepers;
  Tunnel tunnel{std::move(port), [&](Tunnel::Lane first, std::uint32_t terminal) {
                  keepers[start_keeper(tunnel, first, static_cast<Terminal>(terminal))] = first;
                }};
  tunnel.send_from(kWorkerLane, Descriptor{dup(worker.get())});
  tunnel.deliver_to(kWorkerLane, std::move(worker));
  for (pollfd death{deaths.get(), POLLIN}; tunnel.advance({&death, 1});) {
    signalfd_siginfo signal{};
    if (death.revents == 0 || read(deaths.get(), &signal, sizeof signal) <= 0) continue;
    for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;) {
      const auto keeper = keepers.extract(child);
      if (keeper.empty()) continue;
      // A daemon that the command left may hold these open.
      tunnel.refuse(keeper.mapped() + kInput);
      tunnel.finish(keeper.mapped() + kOutput);
      tunnel.finish(keeper.mapped() + kErrors);
    }
  }
}

}  // namespace

void serve_in_guest() {
  if (getpid() != 1 || std::getenv("weft") == nullptr)
    throw InputError("only a guest's kernel runs `weft-rxe guest`");
  std::signal(SIGPIPE, SIG_IGN);
  const Descriptor deaths = watch_children();
  mount_own_files();
  Descriptor port = open_port();
  write_words(port.get(), {});
  Descriptor worker;
  try {
    take_settings(read_words(port.get()).value_or(Words{}));
    worker = start_worker();
  } catch (const std::exception& error) {
    write_words(port.get(), {error.what()});
    read_words(port.get());
    return;
  }
  write_words(port.get(), {});
  run_commands(std::move(port), std::move(worker), deaths);
}

}  // namespace weft::rxe
