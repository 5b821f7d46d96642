#include "containers/tool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>

namespace weft::containers {
namespace {

constexpr int kSignalled = 128;

void fill(const runtime::Descriptor& file, std::string_view text) {
  if (pwrite(file.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw EmulatorError("cannot write a file in memory");
  }
}

std::string text_of(const runtime::Descriptor& file) {
  std::ostringstream text;
  text << std::ifstream{fmt::format("/proc/self/fd/{}", file.get())}.rdbuf();
  return std::move(text).str();
}

/// Compose lists every step before it says what went wrong.
std::string last_lines(std::string text) {
  constexpr std::size_t kEnough = 600;
  text.erase(text.find_last_not_of(" \r\n") + 1);
  if (text.size() > kEnough) text.erase(0, text.rfind('\n', text.size() - kEnough) + 1);
  return text;
}

}  // namespace

runtime::Descriptor memory_file(std::string_view text) {
  runtime::Descriptor file{
      runtime::check_call(memfd_create("weft-tool", MFD_CLOEXEC), "make a file in memory")};
  fill(file, text);
  return file;
}

Tool::Tool(Words command, const ToolOptions& options)
    : output_(memory_file()), errors_(memory_file()) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  const runtime::Descriptor nothing = memory_file();

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, options.input.value_or(nothing.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, options.output.value_or(output_.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, options.errors.value_or(errors_.get()), STDERR_FILENO);
  constexpr int kHeld = STDERR_FILENO + 1;
  if (options.held) posix_spawn_file_actions_adddup2(&files, *options.held, kHeld);
  posix_spawn_file_actions_addclosefrom_np(&files, options.held ? kHeld + 1 : kHeld);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, options.detached
                                            ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID
                                            : POSIX_SPAWN_SETSIGMASK);

  const int error = posix_spawnp(&id_, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    status_ = kNotFound;
    fill(errors_, fmt::format("{}: {}", command[0], std::strerror(error)));
  }
}

Tool::~Tool() {
  if (!status_) kill(id_, SIGKILL);
  wait();
}

void Tool::reap(int flags) {
  if (status_) return;
  int status = 0;
  const pid_t ended = waitpid(id_, &status, flags);
  if (ended == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
  } else if (ended < 0 && errno != EINTR) {
    status_ = kNotFound;
  }
}

int Tool::wait() {
  while (!status_) reap(0);
  return *status_;
}

std::optional<int> Tool::poll() {
  reap(WNOHANG);
  return status_;
}

void Tool::check(const std::string& action) {
  if (wait() == 0) return;
  const std::string reason = last_lines(text_of(errors_));
  throw EmulatorError(fmt::format("cannot {}: {}", action,
                                  reason.empty() ? fmt::format("exit status {}", wait()) : reason));
}

Words Tool::words() {
  wait();
  std::istringstream text{text_of(output_)};
  return {std::istream_iterator<std::string>{text}, {}};
}

}  // namespace weft::containers
