#include "containers/fabric_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "runtime/local_socket.h"

namespace weft::containers {
namespace {

namespace fs = std::filesystem;
using runtime::check_call;
using runtime::Descriptor;

constexpr const char* kLockFile = "lock";

/// Each role is one byte of the lock file.
struct flock region_of(FolderLock::Role role) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(role), .l_len = 1};
}

std::optional<pid_t> supervisor_in(const Descriptor& file) {
  struct flock region = region_of(FolderLock::Role::kSupervisor);
  check_call(fcntl(file.get(), F_GETLK, &region), "read a fabric's lock");
  if (region.l_type == F_UNLCK) return std::nullopt;
  return region.l_pid;
}

[[noreturn]] void cannot_use(const fs::path& path) {
  const int error = errno;
  throw EmulatorError(fmt::format(
      "cannot use {}: {}{}", path.string(), std::strerror(error),
      error == EACCES ? "; a fabric on namespaces needs root, so use sudo, or `weft up --on docker`"
                      : ""));
}

void make_folder(const fs::path& folder, mode_t mode) {
  if (mkdir(folder.c_str(), mode) != 0 && errno != EEXIST) cannot_use(folder);
}

bool is_removed(const Descriptor& file) {
  struct stat status {};
  check_call(fstat(file.get(), &status), "read a fabric's lock");
  return status.st_nlink == 0;
}

}  // namespace

std::optional<FolderLock> FolderLock::take(const std::string& name, Role role) {
  const fs::path folder = fabric_folder(name);
  // A keeper may remove the folder between any two of these steps.
  while (true) {
    make_folder(folder.parent_path(), 0755);
    make_folder(folder, 0700);
    Descriptor file{open((folder / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (file.get() < 0 && errno == ENOENT && !is_symlink(folder)) continue;
    if (file.get() < 0) cannot_use(folder);
    struct flock region = region_of(role);
    const int result = fcntl(file.get(), F_SETLK, &region);
    if (result < 0 && (errno == EAGAIN || errno == EACCES)) return std::nullopt;
    check_call(result, "lock a fabric's folder");
    if (!is_removed(file)) return FolderLock{folder, std::move(file)};
  }
}

std::optional<pid_t> FolderLock::supervisor() const { return supervisor_in(file_); }

void FolderLock::clear_folder() const {
  for (const fs::path& entry : fs::directory_iterator{folder_}) {
    if (entry.filename() != kLockFile) remove_all(entry);
  }
}

void FolderLock::remove_folder() && {
  clear_folder();
  remove(folder_ / kLockFile);
  // The next keeper may have moved in already.
  if (rmdir(folder_.c_str()) != 0 && errno != ENOTEMPTY && errno != ENOENT) cannot_use(folder_);
}

std::vector<std::string> fabric_folders() {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{fabric_folder(""), absent}) {
    if (entry.is_directory(absent)) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::optional<pid_t> supervisor_of(const std::string& name) {
  const Descriptor file{open((fabric_folder(name) / kLockFile).c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() >= 0) return supervisor_in(file);
  if (errno != ENOENT) cannot_use(fabric_folder(name));
  return std::nullopt;
}

Descriptor connect_in_folder(const std::string& name) {
  if (auto socket = runtime::connect_to(fabric_folder(name) / kCommandSocket))
    return std::move(*socket);
  if (errno != ENOENT && errno != ECONNREFUSED) cannot_use(fabric_folder(name));
  if (supervisor_of(name))
    throw EmulatorError(fmt::format("fabric {} is still starting; try again", name));
  throw EmulatorError(fmt::format(
      "the supervisor of fabric {0} is not running; `weft down --name {0}` removes what is left",
      name));
}

}  // namespace weft::containers
