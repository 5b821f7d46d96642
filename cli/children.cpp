#include "cli/children.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <fstream>

#include "cli/stop_signals.h"
#include "containers/process.h"

namespace weft::cli {

class Children::Child {
 public:
  Child(std::size_t index, const std::function<std::string(std::size_t)>& job)
      : index_(index),
        answer_(runtime::check_call(memfd_create("answer", MFD_CLOEXEC), "make a file in memory")) {
    const pid_t parent = getpid();
    std::fflush(nullptr);
    id_ = runtime::check_call(fork(), "start a process");
    if (id_ == 0) _exit(work(parent, job) ? 0 : 1);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    reap();
  }

  [[nodiscard]] std::size_t index() const { return index_; }

  /// Becomes readable when the child ends.
  int descriptor() {
    if (process_.get() < 0) process_ = containers::open_process(id_);
    return process_.get();
  }

  ChildEnd finish() {
    const int status = reap();
    if (WIFSIGNALED(status)) return {std::nullopt, WTERMSIG(status)};
    if (WEXITSTATUS(status) != 0) return {};
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t size = 0;
         (size = pread(answer_.get(), piece.data(), piece.size(), std::ssize(text))) > 0;) {
      text.append(piece.data(), static_cast<std::size_t>(size));
    }
    return {std::move(text)};
  }

 private:
  /// No exception may leave this, or the child would go on as a second parent.
  bool work(pid_t parent, const std::function<std::string(std::size_t)>& job) const noexcept {
    // A parent that died before the request would send no signal.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return false;
    // A terminal sends these to the whole group, and the parent answers for it.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGHUP, SIG_IGN);
    std::signal(SIGTERM, SIG_DFL);
    try {
      // When memory runs out, the kernel is to take a job and spare the parent.
      std::ofstream{"/proc/self/oom_score_adj"} << 1000;
      const std::string text = job(index_);
      return write(answer_.get(), text.data(), text.size()) == std::ssize(text);
    } catch (...) {
      return false;
    }
  }

  int reap() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status;
  }

  std::size_t index_;
  runtime::Descriptor answer_;
  runtime::Descriptor process_;
  /// Zero once reaped.
  pid_t id_ = 0;
};

// If it came ignored, the kernel would reap the children and their statuses with them.
Children::Children() { std::signal(SIGCHLD, SIG_DFL); }
Children::~Children() = default;

void Children::start(std::size_t index, const std::function<std::string(std::size_t)>& job) {
  children_.emplace_back(index, job);
}

void Children::await(const OnEnd& on_end, std::optional<std::chrono::milliseconds> timeout) {
  std::vector<pollfd> ends;
  for (Child& child : children_) ends.push_back({child.descriptor(), POLLIN});
  await_any(ends, timeout);
  auto child = children_.begin();
  for (const pollfd& end : ends) {
    if (end.revents == 0) {
      ++child;
      continue;
    }
    const ChildEnd ending = child->finish();
    if (ending.answer || stop_signal() == 0) on_end(child->index(), ending);
    child = children_.erase(child);
  }
}

void run_in_children(std::size_t count, std::size_t at_once,
                     const std::function<std::string(std::size_t)>& job,
                     const Children::OnEnd& on_end) {
  Children children;
  for (std::size_t next = 0; stop_signal() == 0 && (next < count || children.size() > 0);) {
    while (next < count && children.size() < at_once) children.start(next++, job);
    children.await(on_end);
  }
}

}  // namespace weft::cli
