/// Does jobs in child processes, so that one that crashes or runs out of memory loses only itself.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <optional>
#include <string>

namespace weft::cli {

struct ChildEnd {
  /// What the job returned. Nothing if it did not return.
  std::optional<std::string> answer;
  /// The signal that ended the child, or zero.
  int signal = 0;
};

/// Forks of this process, which must have no other threads that a job needs. None outlives this
/// object, or this process.
class Children {
 public:
  using OnEnd = std::function<void(std::size_t, const ChildEnd&)>;

  Children();
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children();

  [[nodiscard]] std::size_t size() const { return children_.size(); }
  void start(std::size_t index, const std::function<std::string(std::size_t)>& job);
  /// Waits until some have ended, or a stop signal is noted, and calls `on_end` with their indices.
  void await(const OnEnd& on_end, std::optional<std::chrono::milliseconds> timeout = {});

 private:
  class Child;
  std::list<Child> children_;
};

/// Calls `job` with each index below `count`, each time in a child, and `on_end` here, in the order
/// in which they end. Returns early after a noted stop signal.
void run_in_children(std::size_t count, std::size_t at_once,
                     const std::function<std::string(std::size_t)>& job,
                     const Children::OnEnd& on_end);

}  // namespace weft::cli
