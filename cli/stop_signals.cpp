#include "cli/stop_signals.h"

#include <poll.h>

#include <array>
#include <atomic>
#include <csignal>

namespace weft::cli {
namespace {

std::atomic<int> noted{0};
constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

}  // namespace

void note_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { noted = signal; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (const int signal : kStopSignals) {
    struct sigaction old {};
    sigaction(signal, nullptr, &old);
    const bool under_nohup = signal == SIGHUP && old.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
}

int stop_signal() { return noted; }

bool rest(std::chrono::duration<double> span, int output) {
  // Held back until the wait begins, so that none can come between the check and it.
  sigset_t held;
  sigset_t usual;
  sigemptyset(&held);
  for (const int signal : kStopSignals) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &usual);
  const auto nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(span).count();
  const timespec timeout{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  pollfd reader{output};
  if (noted == 0) ppoll(&reader, 1, &timeout, &usual);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return noted == 0 && reader.revents == 0;
}

}  // namespace weft::cli
