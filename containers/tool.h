/// Runs a program of the machine, such as `docker`, as a child process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/descriptor.h"

namespace weft::containers {

using Words = std::vector<std::string>;

struct ToolOptions {
  /// Descriptors for the standard streams. By default it reads nothing, and what it writes is kept.
  std::optional<int> input;
  std::optional<int> output;
  std::optional<int> errors;
  /// Stays open in the child.
  std::optional<int> held;
  /// In a session of its own, which neither Ctrl-C nor a signal to our group reaches.
  bool detached = false;
};

class Tool {
 public:
  /// As in the shell.
  static constexpr int kNotFound = 127;

  /// `command` starts with a name to look for in PATH. If it cannot start, it ends with
  /// `kNotFound`.
  explicit Tool(Words command, const ToolOptions& options = {});
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;
  /// Kills it, unless it has ended.
  ~Tool();

  /// The exit status, or 128 plus the signal that ended it.
  int wait();
  std::optional<int> poll();
  /// Waits, and throws an `EmulatorError` with the tool's own words if it has failed. `action`
  /// completes "cannot ...".
  void check(const std::string& action);
  /// Waits, and splits what it wrote at white space.
  Words words();

 private:
  void reap(int flags);

  runtime::Descriptor output_;
  runtime::Descriptor errors_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// A file without a name, to be read from its start.
runtime::Descriptor memory_file(std::string_view text = {});

}  // namespace weft::containers
