#include "cli/draft.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "cli/lasting_output.h"
#include "runtime/descriptor.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

/// Its presence says that a folder is whole.
constexpr std::string_view kResultFile = "result.json";

/// The first of `STEM-1`, `STEM-2` and so on that nobody has made.
fs::path make_numbered(const fs::path& folder, std::string_view stem) {
  for (int index = 1;; ++index) {
    fs::path path = folder / fmt::format("{}-{}", stem, index);
    if (mkdir(path.c_str(), 0777) == 0) return path;
    if (errno != EEXIST) runtime::cannot_write(path, errno);
  }
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{folder, absent}) {
    names.push_back(entry.path().filename());
  }
  return names;
}

runtime::Descriptor open_to_read(const fs::path& path) {
  runtime::Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) runtime::cannot_write(path, errno);
  return file;
}

void flush_to_disk(const fs::path& path) {
  const runtime::Descriptor file = open_to_read(path);
  // EINVAL comes from a file system that has no disk.
  if (fsync(file.get()) != 0 && errno != EINVAL) runtime::cannot_write(path, errno);
}

void move_files(const std::vector<std::string>& names, const fs::path& from, const fs::path& to) {
  for (const std::string& name : names) {
    const fs::path target = to / name;
    if (std::rename((from / name).c_str(), target.c_str()) != 0)
      runtime::cannot_write(target, errno);
  }
}

}  // namespace

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (!error) return;
  if (error == std::errc::no_space_on_device) runtime::cannot_write(folder, error.value());
  throw InputError(fmt::format("cannot write to {}: {}; give --out a folder that you can write to",
                               folder.string(), error.message()));
}

Draft::Draft(fs::path folder) : folder_(std::move(folder)) {
  make_output_folder(folder_);
  path_ = make_numbered(folder_, "incomplete");
  outlast_readers();
}

Draft::~Draft() {
  if (path_.empty()) return;
  if (names_in(path_).size() > entries_at_start_) {
    std::fprintf(stderr, "What was written so far is in %s\n", path_.c_str());
    return;
  }
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Draft::mark_start() { entries_at_start_ = names_in(path_).size(); }

void Draft::publish(const std::vector<std::string>& superseded) {
  for (const auto& entry : fs::recursive_directory_iterator{path_}) flush_to_disk(entry.path());
  std::vector<std::string> names = names_in(path_);
  std::set<std::string> wanted{names.begin(), names.end()};
  wanted.insert(superseded.begin(), superseded.end());

  // Commands that share a folder take turns, where the file system has locks.
  const runtime::Descriptor lock = open_to_read(folder_);
  flock(lock.get(), LOCK_EX);
  std::vector<std::string> earlier;
  std::ranges::copy_if(wanted, std::back_inserter(earlier), [&](const std::string& name) {
    return exists(fs::symlink_status(folder_ / name));
  });
  std::ranges::stable_partition(earlier, [](const auto& name) { return name == kResultFile; });
  std::ranges::stable_partition(names, [](const auto& name) { return name != kResultFile; });
  if (!earlier.empty()) {
    const fs::path aside = make_numbered(folder_, "earlier");
    move_files(earlier, folder_, aside);
    fmt::print(stderr, "Moved the earlier {} to {}\n", fmt::join(earlier, ", "), aside.string());
  }
  entries_at_start_ = 0;
  move_files(names, path_, folder_);
  fs::remove(std::exchange(path_, {}));
  flush_to_disk(folder_);
}

void keep_and_print(const std::function<void()>& keep, const std::function<void()>& print) {
  try {
    keep();
  } catch (const std::exception&) {
    print();
    throw;
  }
  print();
}

}  // namespace weft::cli
