/// Brings the files of a result into a folder together, and keeps those that were there.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace weft::cli {

/// Makes the folder of `--out`. Throws an `InputError` unless it can be written to.
void make_output_folder(const std::filesystem::path& folder);

/// A new folder `incomplete-N`, inside the one that its files are meant for.
class Draft {
 public:
  explicit Draft(std::filesystem::path folder);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  /// An unpublished draft stays, with a word on standard error, if it holds anything of a run.
  ~Draft();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// What it holds so far is no loss.
  void mark_start();

  /// Moves the draft's files into the folder. Those of the same names there, and the `superseded`,
  /// first go to a new folder `earlier-N`. At no moment does the folder have a `result.json` beside
  /// files of another result.
  void publish(const std::vector<std::string>& superseded = {});

 private:
  std::filesystem::path folder_;
  std::filesystem::path path_;
  std::size_t entries_at_start_ = 0;
};

/// Calls `keep` first, since `print` may wait long for its reader. If `keep` throws, the result is
/// still printed.
void keep_and_print(const std::function<void()>& keep, const std::function<void()>& print);

}  // namespace weft::cli
