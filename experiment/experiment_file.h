/// An experiment together with the text that it came from, so that any error gets its line.
#pragma once

#include "core/errors.h"
#include "experiment/experiment.h"

namespace weft::experiment {

/// The keys of `topology` that `server` stands for.
inline constexpr std::array<std::string_view, 4> kServerKeys{"rails", "scale_up", "pcie", "link"};

class ExperimentFile {
 public:
  /// `source` is the path of a file or else the name of a preset. `assignments` are those of
  /// `--set`. If it is to run on a standing `fabric`, it takes from that the sections on hardware
  /// that it lacks. Throws an `InputError`.
  static ExperimentFile open(const std::string& source,
                             std::span<const std::string> assignments = {},
                             const Document& fabric = {});
  /// The workload's paths are relative to `folder`, by default the working directory. In the
  /// experiment they are absolute.
  explicit ExperimentFile(Document document, const std::filesystem::path& folder = {});

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

  /// What was written, with the assignments applied and no defaults filled in.
  [[nodiscard]] std::string text() const { return to_yaml(document_); }

  /// Calls `work`, and gives any `SettingError` from it a file and line.
  auto located(auto&& work) const {
    try {
      return work();
    } catch (const SettingError& error) {
      refuse(error);
    }
  }

 private:
  [[noreturn]] void refuse(const SettingError& error) const;

  Document document_;
  Experiment experiment_;
};

using PathChange = std::function<std::filesystem::path(const std::filesystem::path&)>;
/// Does nothing to an item that reads no file.
void change_path(WorkloadItem& item, const PathChange& change);

/// Every key, with the defaults filled in. The items of a long list leave their defaults out.
std::string resolved_yaml(const Experiment& experiment);

}  // namespace weft::experiment
