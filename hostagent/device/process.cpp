#include "hostagent/device/process.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

#include "hostagent/device/refusal.h"

namespace weft::device {
namespace {

bool is_of_proc(const runtime::Descriptor& file) {
  struct statfs system {};
  return fstatfs(file.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Empty for a thread that has ended.
std::string start_of_file(const runtime::Descriptor& folder, const std::string& path) {
  const runtime::Descriptor file{openat(folder.get(), path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) return {};
  std::string text(128, 0);
  text.resize(std::max<ssize_t>(0, ::read(file.get(), text.data(), text.size())));
  return text;
}

}  // namespace

Process::Process(runtime::Descriptor memory, runtime::Descriptor threads)
    : memory_(std::move(memory)), threads_(std::move(threads)) {
  require(is_of_proc(memory_) && is_of_proc(threads_), EBADF);
}

void Process::read(std::uint64_t address, std::span<std::byte> out) {
  const ssize_t size = pread(memory_.get(), out.data(), out.size(), static_cast<off_t>(address));
  std::ranges::fill(out.subspan(std::max<ssize_t>(0, size)), std::byte{});
}

void Process::write(std::uint64_t address, std::span<const std::byte> bytes) {
  if (pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) > 0) {
    was_written_ = true;
  }
}

Process::Look Process::look() const {
  Look look;
  errno = 0;
  const int listing = openat(threads_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{listing < 0 ? nullptr : fdopendir(listing),
                                                   closedir};
  while (const dirent* const entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string thread = entry->d_name;
    if (thread.starts_with('.')) continue;
    ++look.threads;
    // The state follows the name, which may itself hold a bracket. D waits for a page or a disk.
    const std::string status = start_of_file(threads_, thread + "/stat");
    const std::size_t state = status.rfind(") ");
    if (state != std::string::npos && (status[state + 2] == 'R' || status[state + 2] == 'D')) {
      look.are_blocked = false;
      break;
    }
    look.schedules += start_of_file(threads_, thread + "/schedstat");
  }
  // What could not be looked at may be running.
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) look.are_blocked = false;
  return look;
}

bool Process::is_blocked() const {
  const Look first = look();
  if (!first.are_blocked || first.threads <= 1) return first.are_blocked;
  // A thread may have woken one that had been looked at, and then blocked before its own turn.
  const Look second = look();
  return second.are_blocked && second.schedules == first.schedules;
}

}  // namespace weft::device
