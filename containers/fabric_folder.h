/// A standing fabric's folder, and the locks that tell a live fabric from the remains of one.
///
/// They are POSIX record locks: the kernel drops them however their holder ends, and says who that
/// is, so no process id is ever read from a file.
#pragma once

#include <sys/types.h>

#include "containers/fabric_client.h"

namespace weft::containers {

/// A process loses all its locks on a folder when it closes any descriptor of the lock file. So
/// one that holds this must not call `supervisor_of`, nor take a second.
class FolderLock {
 public:
  /// The keeper is the one command that may make or remove the folder's contents.
  enum class Role { kKeeper, kSupervisor };

  /// Makes the folder if need be. Nothing if another process has that role.
  static std::optional<FolderLock> take(const std::string& name, Role role);

  /// As `supervisor_of`.
  [[nodiscard]] std::optional<pid_t> supervisor() const;
  /// Removes all but the lock.
  void clear_folder() const;
  void remove_folder() &&;

 private:
  FolderLock(std::filesystem::path folder, runtime::Descriptor file)
      : folder_(std::move(folder)), file_(std::move(file)) {}

  std::filesystem::path folder_;
  runtime::Descriptor file_;
};

/// The names of the fabrics that have a folder, in order.
std::vector<std::string> fabric_folders();
/// Nothing if none is alive, and zero if it is outside this PID namespace.
std::optional<pid_t> supervisor_of(const std::string& name);
/// A stream to the supervisor. Throws an `EmulatorError` that says why there is none.
runtime::Descriptor connect_in_folder(const std::string& name);

}  // namespace weft::containers
