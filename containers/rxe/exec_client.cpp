#include "containers/rxe/exec_client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "containers/rxe/session.h"
#include "runtime/local_socket.h"
#include "runtime/program.h"

namespace weft::rxe {
namespace {

using runtime::check_call;
using runtime::Descriptor;

/// Every key goes to the guest's terminal, which edits lines and raises signals.
class RawTerminal {
 public:
  RawTerminal() {
    tcgetattr(STDIN_FILENO, &saved_);
    termios raw = saved_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { tcsetattr(STDIN_FILENO, TCSADRAIN, &saved_); }

 private:
  termios saved_{};
};

/// A job in the background, or in a pipeline, must leave the terminal's modes alone.
Terminal find_terminal() {
  if (isatty(STDOUT_FILENO) == 0) return 0;
  const bool has_keys = tcgetpgrp(STDIN_FILENO) == getpgrp();
  return static_cast<Terminal>((has_keys ? 1 << kInput : 0) | 1 << kOutput |
                               (isatty(STDERR_FILENO) != 0 ? 1 << kErrors : 0));
}

void copy_stream(int from, int to) {
  std::vector<char> bytes(64 << 10);
  for (;;) {
    const ssize_t size = read(from, bytes.data(), bytes.size());
    if (size > 0) {
      if (!write_all(to, {bytes.data(), static_cast<std::size_t>(size)})) return;
    } else if (size < 0 && errno == EAGAIN) {
      pollfd more{from, POLLIN};
      poll(&more, 1, -1);
    } else if (size < 0 && errno == EIO && tcgetpgrp(from) > 0 && tcgetpgrp(from) != getpgrp()) {
      // In the background, until `fg`.
      std::this_thread::sleep_for(std::chrono::milliseconds{200});
    } else {
      return;
    }
  }
}

Descriptor catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTTIN, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}) {
    // As under nohup. A blocked signal would arrive even so.
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor{check_call(signalfd(-1, &signals, SFD_CLOEXEC), "catch signals")};
}

Words terminal_size() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {kResize, std::to_string(size.ws_row), std::to_string(size.ws_col)};
}

void send_request(int guest, const Words& command) {
  Words variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  std::error_code removed;
  write_words(guest, command);
  write_words(guest, variables);
  write_words(guest, {std::filesystem::current_path(removed), std::to_string(umask(0))});
  write_words(guest, terminal_size());
}

/// Nothing if the guest went first.
std::optional<Words> pass_signals_until_end(int guest, int signals) {
  std::array<pollfd, 2> watched{{{guest, POLLIN}, {signals, POLLIN}}};
  while (watched[0].revents == 0) {
    poll(watched.data(), watched.size(), -1);
    signalfd_siginfo signal{};
    if (watched[1].revents == 0 || read(signals, &signal, sizeof signal) <= 0) continue;
    // A terminal signals a whole process group.
    const char* order = signal.ssi_code == SI_KERNEL ? kSignalGroup : kSignalCommand;
    write_words(guest, signal.ssi_signo == SIGWINCH
                           ? terminal_size()
                           : Words{order, std::to_string(signal.ssi_signo)});
  }
  return read_words(guest);
}

}  // namespace

void add_preload(std::string_view name, std::string_view loss) {
  const std::string library = runtime::beside_program(name);
  const char* others = std::getenv("LD_PRELOAD");
  const std::string preload = others != nullptr ? others : "";
  if (preload.find(library) != std::string::npos) return;
  // The loader would split such a path.
  if (library.find_first_of(" :") != std::string::npos || access(library.c_str(), R_OK) != 0) {
    fmt::print(stderr, "weft: cannot preload {}, so {}\n", library, loss);
  } else {
    setenv("LD_PRELOAD", (preload.empty() ? library : preload + ":" + library).c_str(), 1);
  }
}

void prepare_environment(const Place& place) {
  add_preload(kPreloadLibrary, "ACK timeouts stay in wall time");
  setenv(kSlowdownVariable, (place.folder / "slowdown").c_str(), 1);
  std::string device;
  if (std::ifstream{place.device_file()} >> device) setenv(kDeviceVariable, device.c_str(), 1);
  unsetenv(kNodeVariable);
}

int exec_in_guest(const Place& place, const Words& command) {
  // A closed standard stream's number must not pass to a socket.
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; ++standard) {
    if (fcntl(standard, F_GETFD) < 0) check_call(open("/dev/null", O_RDWR), "open /dev/null");
  }
  const std::optional<Descriptor> guest = runtime::connect_to(place.socket());
  if (!guest) {
    throw EmulatorError(fmt::format("cannot reach the guest of {}: {}; see `weft status`",
                                    place.node, std::strerror(errno)));
  }
  const Descriptor signals = catch_signals();
  const Terminal terminal = find_terminal();
  auto [its_input, input] = runtime::open_pipe();
  auto [output, its_output] = runtime::open_pipe();
  auto [errors, its_errors] = runtime::open_pipe();
  write_all(guest->get(), std::string(1, static_cast<char>(terminal)));
  runtime::send_descriptors(guest->get(),
                            std::array{its_input.get(), its_output.get(), its_errors.get()});
  for (Descriptor* passed : {&its_input, &its_output, &its_errors}) close(passed->release());
  send_request(guest->get(), command);

  std::optional<RawTerminal> raw;
  if (has_terminal(terminal, kInput)) raw.emplace();
  std::thread{[](Descriptor to) { copy_stream(STDIN_FILENO, to.get()); }, std::move(input)}
      .detach();
  const auto copy_out = [](Descriptor from, int to) { copy_stream(from.get(), to); };
  const std::jthread copying_output{copy_out, std::move(output), STDOUT_FILENO};
  const std::jthread copying_errors{copy_out, std::move(errors), STDERR_FILENO};
  const std::optional<Words> status = pass_signals_until_end(guest->get(), signals.get());
  // As when a built-in host goes down under its command.
  return status && status->size() == 1 ? std::stoi(status->front()) : kStatusSignalled + SIGKILL;
}

void become_command(Words command) {
  execvp(command.front().c_str(), runtime::argument_vector(command).data());
  const int error = errno;
  fmt::print(stderr, "weft: cannot run {}: {}\n", command.front(), std::strerror(error));
  _exit(error == ENOENT ? kStatusNotFound : kStatusCannotRun);
}

}  // namespace weft::rxe
