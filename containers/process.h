/// A child process in a network namespace, which outlives neither this object nor its parent.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "containers/namespace.h"

namespace weft::containers {

class Process {
 public:
  /// `command` starts with the program's path. The child keeps the descriptors in `inherited`,
  /// writes all of its output to stderr, and leads a process group, so Ctrl-C reaches only its
  /// parent.
  Process(std::vector<std::string> command, const Namespace& space, std::span<const int> inherited);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Does not wait, so that many can die at once.
  void kill() const;
  /// Kills the process unless it is already ending, and says how it ended: "exited with status 3".
  std::string reap();

 private:
  int wait();

  /// Zero once reaped.
  pid_t id_ = 0;
};

}  // namespace weft::containers
