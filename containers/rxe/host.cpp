#include "containers/rxe/host.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <fstream>
#include <future>
#include <list>

#include "containers/rxe/device.h"
#include "containers/rxe/exec_client.h"
#include "containers/rxe/qemu.h"
#include "containers/rxe/session.h"
#include "runtime/interfaces.h"
#include "runtime/local_socket.h"
#include "runtime/program.h"

namespace weft::rxe {
namespace {

using namespace std::chrono_literals;
using runtime::check_call;
using runtime::Descriptor;

constexpr int kMachineLacks = 3;
/// Under KVM a guest is up in a second or two, or never.
constexpr auto kKvmPatience = 30s;
/// Many guests may share few cores.
constexpr auto kTcgPatience = 600s;

struct AgentLeft : std::exception {};

std::string worker_program() { return runtime::find_program("weft-verbs"); }

/// What QEMU has printed, without the terminal's carriage returns. Nothing once it has ended.
std::optional<std::string> read_console(const Qemu& qemu) {
  std::string text(4096, '\0');
  const ssize_t size = read(qemu.console.get(), text.data(), text.size());
  if (size <= 0) return std::nullopt;
  text.resize(static_cast<std::size_t>(size));
  std::erase(text, '\r');
  return text;
}

void boot(const Qemu& qemu, const HostOptions& options, int agent, std::chrono::seconds patience) {
  std::string log;
  const auto await_words = [&] {
    std::array<pollfd, 3> watched{
        {{qemu.stream.get(), POLLIN}, {qemu.console.get(), POLLIN}, {agent, POLLRDHUP}}};
    while (poll(watched.data(), watched.size(), static_cast<int>(patience / 1ms)) != 0) {
      if (watched[2].revents != 0) throw AgentLeft{};
      if (watched[0].revents != 0) {
        if (auto words = read_words(qemu.stream.get())) return *words;
        watched[0].fd = -1;
      }
      if (watched[1].revents == 0) continue;
      const auto text = read_console(qemu);
      if (!text) {
        write_all(STDERR_FILENO, log);
        throw EmulatorError(fmt::format("the soft-RoCE guest stopped while it booted ({}); run {}",
                                        log.substr(0, log.find('\n')), guest_maker()));
      }
      log += *text;
    }
    write_all(STDERR_FILENO, log);
    throw EmulatorError(fmt::format(
        "the soft-RoCE guest was not up after {} s; use fewer rxe hosts, or a less busy machine",
        patience.count()));
  };
  await_words();
  write_words(qemu.stream.get(),
              {options.place.node, std::to_string(number(options.id)),
               std::to_string(options.mtu.count()), options.place.folder,
               std::to_string(std::chrono::system_clock::now().time_since_epoch() / 1ns)});
  const Words failure = await_words();
  if (!failure.empty()) throw EmulatorError("in the soft-RoCE guest, " + failure.front());
  write_all(STDERR_FILENO, log);
}

/// Returns why the guest is emulated, if it is.
std::optional<std::string> boot_somehow(std::optional<Qemu>& qemu, const HostOptions& options,
                                        int agent) {
  check_guest_parts();
  std::optional<std::string> obstacle = why_not_kvm();
  if (!obstacle) {
    try {
      boot(qemu.emplace(options.id, Accelerator::kKvm), options, agent, kKvmPatience);
      return std::nullopt;
    } catch (const EmulatorError& error) {
      obstacle = std::string{"under KVM "} + error.what();
    }
  }
  boot(qemu.emplace(options.id, Accelerator::kTcg), options, agent, kTcgPatience);
  return obstacle;
}

/// Takes a client's `Terminal`, then its three streams, and joins all to lanes of the tunnel.
class Doorway {
 public:
  explicit Doorway(const Place& place) : listener_(runtime::listen_at(place.socket())) {}

  void watch(std::vector<pollfd>& watched) const {
    for (const Client& client : clients_) watched.push_back({client.socket.get(), POLLIN});
    watched.push_back({listener_.get(), POLLIN});
  }

  /// `watched` is what `watch` added.
  void admit(std::span<const pollfd> watched, Tunnel& tunnel) {
    auto client = clients_.begin();
    for (const pollfd& entry : watched.first(clients_.size()))
      client = entry.revents != 0 && hear(*client, tunnel) ? clients_.erase(client) : ++client;
    if (watched.back().revents != 0) clients_.push_back({runtime::accept_from(listener_)});
  }

 private:
  struct Client {
    Descriptor socket;
    std::optional<Terminal> terminal;
  };

  /// True once there is no more to hear.
  bool hear(Client& client, Tunnel& tunnel) {
    if (!client.terminal) return read(client.socket.get(), &client.terminal.emplace(), 1) != 1;
    std::vector<Descriptor> streams = runtime::receive_descriptors(client.socket.get());
    if (streams.size() != kControl) return true;
    first_lane_ += kLaneCount;
    tunnel.announce(first_lane_, *client.terminal);
    tunnel.send_from(first_lane_ + kInput, std::move(streams[kInput]));
    tunnel.deliver_to(first_lane_ + kOutput, std::move(streams[kOutput]));
    tunnel.deliver_to(first_lane_ + kErrors, std::move(streams[kErrors]));
    tunnel.send_from(first_lane_ + kControl, Descriptor{dup(client.socket.get())});
    tunnel.deliver_to(first_lane_ + kControl, std::move(client.socket));
    return true;
  }

  Descriptor listener_;
  std::list<Client> clients_;
  Tunnel::Lane first_lane_ = kWorkerLane;
};

int serve_guest(const HostOptions& options, int agent) {
  std::optional<Qemu> qemu;
  boot_somehow(qemu, options, agent);
  Doorway doorway{options.place};
  Tunnel tunnel{std::move(qemu->stream)};
  {
    auto [near, far] = socket_pair(SOCK_STREAM);
    tunnel.send_from(kWorkerLane, Descriptor{dup(near.get())});
    tunnel.deliver_to(kWorkerLane, std::move(near));
    const Descriptor frames = std::move(qemu->frames);
    runtime::send_descriptors(agent, std::array{frames.get(), far.get()});
  }
  for (std::vector<pollfd> watched;;) {
    watched = {{agent, POLLRDHUP}, {qemu->console.get(), POLLIN}};
    doorway.watch(watched);
    if (!tunnel.advance(watched)) break;
    if (watched[0].revents != 0) return 0;
    if (watched[1].revents != 0) write_all(STDERR_FILENO, read_console(*qemu).value_or(""));
    doorway.admit(std::span{watched}.subspan(2), tunnel);
  }
  while (const auto text = read_console(*qemu)) write_all(STDERR_FILENO, *text);
  fmt::print(stderr, "{}: the soft-RoCE guest has stopped\n", options.place.node);
  return kMachineLacks;
}

int serve_kernel(const HostOptions& options, int agent, const runtime::Tap& tap) {
  const std::string device = name_for_namespace();
  std::ofstream{options.place.device_file()} << device;
  Words command{worker_program()};
  const std::vector<char*> argv = runtime::argument_vector(command);
  prepare_environment(options.place);
  unsetenv(kSlowdownVariable);
  {
    const auto [near, far] = socket_pair(SOCK_STREAM);
    if (check_call(fork(), "start weft-verbs") == 0) {
      if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(near.get(), STDIN_FILENO) >= 0 &&
          dup2(near.get(), STDOUT_FILENO) >= 0) {
        execv(argv[0], argv.data());
      }
      _exit(kStatusCannotRun);
    }
    runtime::send_descriptors(agent, std::array{tap.descriptor(), far.get()});
  }
  for (pollfd end{agent, POLLRDHUP}; end.revents == 0;) poll(&end, 1, -1);
  return 0;
}

/// Nothing if the machine's rxe does not work here, and then nothing is left of the attempt.
std::optional<runtime::Tap> try_kernel(const HostOptions& options) {
  try {
    runtime::Tap tap{options.id, options.mtu};
    add_device(name_for_namespace());
    return tap;
  } catch (const EmulatorError&) {
    return std::nullopt;
  }
}

}  // namespace

int serve_host(const HostOptions& options, int agent) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    check_call(fcntl(agent, F_SETFD, FD_CLOEXEC), "use the agent's socket");
    worker_program();
    remove(options.place.socket());
    remove(options.place.device_file());
    if (const auto tap = try_kernel(options)) return serve_kernel(options, agent, *tap);
    return serve_guest(options, agent);
  } catch (const AgentLeft&) {
    return 0;
  } catch (const std::exception& error) {
    if (!write_all(agent, std::string{error.what()} + "\n"))
      fmt::print(stderr, "weft-rxe: {}\n", error.what());
    return kMachineLacks;
  }
}

Way try_ways() {
  const HostOptions trial{{"", "trial"}, NodeId{}, Bytes{1500}};
  worker_program();
  std::string not_kernel;
  try {
    // On a thread of its own, with which the namespace ends.
    std::async(std::launch::async, [&] {
      check_call(unshare(CLONE_NEWNET), "make a network namespace");
      const runtime::Tap tap{trial.id, trial.mtu};
      add_device(name_for_namespace());
    }).get();
    return {"kernel", "this kernel's rxe made a device in a network namespace"};
  } catch (const EmulatorError& error) {
    not_kernel = error.what();
  }
  std::optional<Qemu> qemu;
  std::optional<std::string> not_kvm;
  try {
    not_kvm = boot_somehow(qemu, trial, -1);
  } catch (const EmulatorError& error) {
    throw EmulatorError(fmt::format("{}. Not this kernel's rxe: {}", error.what(), not_kernel));
  }
  return {not_kvm ? "tcg" : "kvm",
          fmt::format("booted a guest with Linux {}, {}. Not this kernel's rxe: {}{}",
                      GuestFiles{}.release, not_kvm ? "emulated (TCG)" : "under KVM", not_kernel,
                      not_kvm ? ". Not KVM: " + *not_kvm : "")};
}

}  // namespace weft::rxe
