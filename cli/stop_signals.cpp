#include "cli/stop_signals.h"

#include <array>
#include <atomic>
#include <csignal>

#include "core/errors.h"

namespace weft::cli {
namespace {

std::atomic<int> noted{0};
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

/// `timeout` sends its signal twice at once, and a shell and its terminal may each send a hang-up.
constexpr std::chrono::seconds kEchoTime{1};
std::atomic<std::chrono::steady_clock::time_point> noted_at;

void note_signal(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (noted == 0) {
    noted_at = now;
    noted = signal;
  } else if (now - noted_at.load() > kEchoTime) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void note_stop_signals() {
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : kStopSignals) {
    struct sigaction old {};
    sigaction(signal, nullptr, &old);
    const bool under_nohup = signal == SIGHUP && old.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
}

int stop_signal() { return noted; }

void end_if_stopped() {
  if (noted != 0) throw Interrupted{noted};
}

bool rest(std::chrono::duration<double> span, int output) {
  pollfd reader{output};
  await_any({&reader, 1}, std::chrono::duration_cast<std::chrono::nanoseconds>(span));
  return noted == 0 && reader.revents == 0;
}

void await_any(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> timeout) {
  const std::int64_t nanoseconds = timeout ? timeout->count() : 0;
  const timespec limit{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  // Held back until the wait begins, so that none can come between the check and it.
  sigset_t held;
  sigset_t usual;
  sigemptyset(&held);
  for (const int signal : kStopSignals) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &usual);
  if (noted == 0) ppoll(descriptors.data(), descriptors.size(), timeout ? &limit : nullptr, &usual);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

}  // namespace weft::cli
