#include "containers/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

namespace weft::containers {
namespace {

/// As in the shell.
constexpr int kCannotRun = 126;

/// Between fork and exec, so it makes system calls only.
[[noreturn]] void become(char* const* argv, pid_t parent, int space,
                         std::span<const int> inherited) {
  // A parent that died before the request would send no signal.
  bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
               setns(space, CLONE_NEWNET) == 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
  for (const int descriptor : inherited) ready = ready && fcntl(descriptor, F_SETFD, 0) == 0;
  if (ready) execv(argv[0], argv);
  _exit(kCannotRun);
}

}  // namespace

Process::Process(std::vector<std::string> command, const Namespace& space,
                 std::span<const int> inherited) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  const pid_t parent = getpid();
  id_ = runtime::check_call(fork(), "start a process");
  if (id_ == 0) become(argv.data(), parent, space.descriptor(), inherited);
}

Process::~Process() {
  kill();
  wait();
}

void Process::kill() const {
  if (id_ != 0) ::kill(id_, SIGKILL);
}

int Process::wait() {
  int status = 0;
  while (id_ != 0 && waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

std::string Process::reap() {
  kill();
  const int status = wait();
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace weft::containers
