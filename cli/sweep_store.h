/// The runs in a sweep's folder, each filed under a digest of all that its result depends on.
#pragma once

#include <filesystem>

#include "cli/metrics.h"
#include "runtime/descriptor.h"

namespace weft::cli {

std::string measurement_text(const Measurement& run);
/// Throws a `Json::exception` for any other text.
Measurement parse_measurement(const std::string& text);

/// Reads each file once, so a new one is needed to notice a change.
class RunDigests {
 public:
  /// Of the resolved experiment, the files that it names, and this program's own bytes.
  std::string of(const experiment::Experiment& experiment);
  /// Whether the files that the experiment names still are what `of` found.
  [[nodiscard]] bool inputs_unchanged(const experiment::Experiment& experiment) const;

 private:
  std::map<std::string, std::string> files_;
};

class RunStore {
 public:
  /// Makes the folder, and keeps other sweeps out of it. Throws an `InputError`.
  explicit RunStore(std::filesystem::path folder);
  RunStore(const RunStore&) = delete;
  RunStore& operator=(const RunStore&) = delete;
  /// Removes what runs left half written, and the folders that it made if they are empty.
  ~RunStore();

  /// For a forked child, whose copy of the lock would outlast a killed sweep while its memory is
  /// freed, and turn the next sweep away.
  void leave_lock_to_parent() { lock_ = {}; }

  /// From the sweep's folder.
  static std::string path_of(const std::string& digest) { return "runs/" + digest; }

  /// Nothing unless the run's folder holds every file as it was written.
  [[nodiscard]] std::optional<Measurement> find(const std::string& digest) const;
  /// `write` fills a folder, which takes the run's name only when it is whole. Any process may call
  /// this while one holds the store in `folder`.
  static void put(const std::filesystem::path& folder, const std::string& digest,
                  const Measurement& run,
                  const std::function<void(const std::filesystem::path&)>& write);

 private:
  std::filesystem::path folder_;
  bool is_new_;
  runtime::Descriptor lock_;
};

}  // namespace weft::cli
