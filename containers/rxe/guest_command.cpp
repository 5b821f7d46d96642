#include "containers/rxe/guest_command.h"

#include <fmt/core.h>
#include <pty.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "containers/rxe/exec_client.h"
#include "containers/rxe/qemu.h"
#include "runtime/program.h"

namespace weft::rxe {
namespace {

using runtime::check_call;
using runtime::Descriptor;

/// A keeper's descriptors are numbered as its lanes.
constexpr int kClient = kControl;

void obey(const Words& order, pid_t command) {
  if (order.size() == 3 && order[0] == kResize) {
    const winsize size{static_cast<unsigned short>(std::stoi(order[1])),
                       static_cast<unsigned short>(std::stoi(order[2]))};
    ioctl(STDOUT_FILENO, TIOCSWINSZ, &size);
  } else if (order.size() == 2 && command != 0) {
    kill(order[0] == kSignalGroup ? -command : command, std::stoi(order[1]));
  }
}

[[noreturn]] void run_as_asked(const Words& command, Words variables, const Words& settings) {
  close(kClient);
  setpgid(0, 0);
  tcsetpgrp(STDIN_FILENO, getpid());
  restore_signals();
  umask(static_cast<mode_t>(std::stoi(settings[kUmask])));
  if (chdir(settings[kDirectory].c_str()) != 0)
    fmt::print(stderr, "weft: the guest has no folder {}, so this runs in /\n",
               settings[kDirectory]);
  std::vector<char*> pointers = runtime::argument_vector(variables);
  environ = pointers.data();
  become_command(command);
}

/// Returns as `waitpid` reports it.
int obey_until_end(pid_t child) {
  const Descriptor changes = watch_children();
  std::array<pollfd, 2> watched{{{changes.get(), POLLIN}, {kClient, POLLIN}}};
  for (int status = 0;;) {
    if (waitpid(child, &status, WNOHANG | WUNTRACED) > 0) {
      if (!WIFSTOPPED(status)) return status;
      // After Ctrl-Z no shell is here to take the terminal back.
      if (WSTOPSIG(status) == SIGTSTP) kill(-child, SIGCONT);
    }
    poll(watched.data(), watched.size(), -1);
    signalfd_siginfo signal{};
    if (watched[0].revents != 0 && read(changes.get(), &signal, sizeof signal) > 0) continue;
    if (watched[1].revents == 0) continue;
    if (const auto order = read_words(kClient)) {
      obey(*order, child);
    } else {
      kill(-child, SIGKILL);
      kill(child, SIGKILL);
      watched[1].fd = -1;
    }
  }
}

void keep_command() {
  setsid();
  ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  std::signal(SIGTTOU, SIG_IGN);
  const auto command = read_words(kClient);
  const auto variables = read_words(kClient);
  const auto settings = read_words(kClient);
  const auto size = read_words(kClient);
  if (!command || command->empty() || !variables || !settings ||
      settings->size() != kCommandSettingCount || !size) {
    return;
  }
  obey(*size, 0);
  const pid_t child = check_call(fork(), "start the command");
  if (child == 0) run_as_asked(*command, *variables, *settings);
  setpgid(child, child);

  const int status = obey_until_end(child);
  // The end of a session hangs up on its foreground, where the command may have left a daemon.
  tcsetpgrp(STDIN_FILENO, getpid());
  write_words(kClient, {std::to_string(WIFEXITED(status) ? WEXITSTATUS(status)
                                                         : kStatusSignalled + WTERMSIG(status))});
}

/// The tunnel's end and the command's.
using Ends = std::pair<Descriptor, Descriptor>;

Ends make_terminal(Terminal terminal) {
  int master = -1;
  int slave = -1;
  check_call(openpty(&master, &slave, nullptr, nullptr, nullptr), "make a terminal");
  termios modes{};
  tcgetattr(slave, &modes);
  modes.c_iflag |= IUTF8;
  // The client's terminal is not raw then, and ends the lines itself.
  if (!has_terminal(terminal, kInput)) modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  tcsetattr(slave, TCSANOW, &modes);
  return {Descriptor{master}, Descriptor{slave}};
}

Ends make_pipe(Tunnel::Lane stream) {
  Ends ends = runtime::open_pipe();
  if (stream == kInput) std::swap(ends.first, ends.second);
  return ends;
}

}  // namespace

Descriptor watch_children() {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_BLOCK, &children, nullptr);
  return Descriptor{check_call(signalfd(-1, &children, SFD_CLOEXEC), "watch its children")};
}

void restore_signals() {
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGTTOU, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

pid_t start_keeper(Tunnel& tunnel, Tunnel::Lane first, Terminal terminal) {
  const Ends shared = terminal != 0 ? make_terminal(terminal) : Ends{};
  std::array<Ends, kLaneCount> lanes;
  for (const Tunnel::Lane stream : {kInput, kOutput, kErrors}) {
    lanes.at(stream) = make_pipe(stream);
    if (!has_terminal(terminal, stream)) continue;
    lanes.at(stream).second = Descriptor{dup(shared.second.get())};
    // Errors then come with the output, and their own lane ends at once.
    if (stream != kErrors) lanes.at(stream).first = Descriptor{dup(shared.first.get())};
  }
  lanes[kControl] = socket_pair(SOCK_STREAM);

  const pid_t keeper = fork();
  if (keeper == 0) {
    for (int number = 0; number <= kClient; ++number) dup2(lanes.at(number).second.get(), number);
    closefrom(kClient + 1);
    try {
      keep_command();
    } catch (const std::exception& error) {
      fmt::print(stderr, "weft: {}\n", error.what());
    }
    _exit(0);
  }
  tunnel.deliver_to(first + kInput, std::move(lanes[kInput].first));
  tunnel.send_from(first + kOutput, std::move(lanes[kOutput].first));
  tunnel.send_from(first + kErrors, std::move(lanes[kErrors].first));
  tunnel.deliver_to(first + kControl, Descriptor{dup(lanes[kControl].first.get())});
  tunnel.send_from(first + kControl, std::move(lanes[kControl].first));
  return keeper;
}

}  // namespace weft::rxe
