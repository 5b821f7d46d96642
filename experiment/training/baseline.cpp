#include "experiment/training/baseline.h"

#include <fmt/core.h>

#include "core/errors.h"

namespace weft::experiment {
namespace {

bool ran_in_switches(const CommunicationResult& row) {
  return row.algorithm && is_in_network(*row.algorithm);
}

/// The host algorithm of the same shape.
Algorithm on_hosts(Algorithm algorithm) {
  using enum Algorithm;
  if (algorithm == kAuto) return kAutoHosts;
  if (algorithm == kHierarchicalSharp || algorithm == kNvlsSharp) return kHierarchical;
  return is_in_network(algorithm) ? kRing : algorithm;
}

/// Returns whether there was anything to change.
bool move_to_hosts(WorkloadItem& item, TrainingItem& shared, TrainingResult& training) {
  if (!shared.compare || !training.parts) return false;
  if (!shared.baseline && std::ranges::none_of(training.communication, ran_in_switches)) {
    return false;
  }
  shared.algorithm = shared.baseline.value_or(on_hosts(shared.algorithm));
  training.baseline = BaselineResult{shared.algorithm};
  if (auto* const model = std::get_if<Training>(&item); model != nullptr && model->tensor > 1) {
    model->tensor_algorithm = on_hosts(model->tensor_algorithm);
    training.baseline->tensor_algorithm = model->tensor_algorithm;
  }
  return true;
}

}  // namespace

std::string BaselineResult::text() const {
  if (tensor_algorithm.value_or(algorithm) == algorithm) return std::string{name_of(algorithm)};
  return fmt::format("{} ({} for tensors)", name_of(algorithm), name_of(*tensor_algorithm));
}

void add_baselines(const Experiment& experiment, Result& result,
                   const std::function<Result(const Experiment&)>& run) {
  if (result.training.empty() || result.is_partial) return;
  Experiment second = experiment;
  bool differs = false;
  auto training = result.training.begin();
  for (WorkloadItem& item : second.workload) {
    TrainingItem* shared = std::get_if<Training>(&item);
    if (shared == nullptr) shared = std::get_if<ChakraReplay>(&item);
    if (shared != nullptr && move_to_hosts(item, *shared, *training++)) differs = true;
  }
  if (!differs) return;

  Result other;
  try {
    other = run(second);
  } catch (const InputError& error) {
    // The first run's results stand.
    result.findings.push_back(
        {"baseline",
         fmt::format("The second run was refused, so there is no speedup: {}", error.what())});
    return;
  }
  if (other.is_partial) {
    result.findings.push_back(
        {"interrupted", "The second run was interrupted, so there is no speedup."});
    return;
  }
  for (std::size_t index = 0; index < result.training.size(); ++index) {
    std::optional<BaselineResult>& baseline = result.training[index].baseline;
    if (!baseline) continue;
    const TrainingResult& again = other.training[index];
    const auto job = fmt::format("With {}, the job {}", baseline->text(), again.name);
    if (!other.succeeded) {
      result.findings.push_back(
          {"baseline", job + " was in a run that failed, so there is no speedup. Run it with that "
                             "algorithm to see why."});
      continue;
    }
    baseline->step_ns = again.step_ns();
    baseline->exposed_ns = again.parts->all_exposed_ns();
    const auto fell = std::ranges::find_if(
        again.communication, [](const auto& row) { return row.fallback.has_value(); });
    if (fell == again.communication.end()) continue;
    result.findings.push_back(
        {"baseline", fmt::format("{} ran its {} as {}: {}.", job, spelt_out(*fell->operation),
                                 name_of(*fell->algorithm), *fell->fallback)});
  }
}

}  // namespace weft::experiment
