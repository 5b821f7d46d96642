/// The table of the collectives' algorithms.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "core/setting.h"

namespace weft::experiment {

/// `kDirect` is the all-to-all's, which has no other.
enum class Algorithm {
  kRing,
  kSharp,
  kHierarchical,
  kHierarchicalSharp,
  kDirect,
  kTree,
  kHalvingDoubling,
  kParameterServer,
  kSharpFixed,
  kNvls,
  kNvlsSharp,
  kAuto,
  kAutoHosts
};

class CollectivePlanner;

/// Each gives every rank its task, or else calls `fall_back` before it has opened a connection.
void plan_ring(CollectivePlanner& collective);
void plan_in_network(CollectivePlanner& collective);
void plan_hierarchical(CollectivePlanner& collective);
void plan_all_to_all(CollectivePlanner& collective);
void plan_double_tree(CollectivePlanner& collective);
void plan_halving_doubling(CollectivePlanner& collective);
void plan_parameter_server(CollectivePlanner& collective);
void plan_fixed_point(CollectivePlanner& collective);
void plan_nvls(CollectivePlanner& collective);
void plan_nvls_sharp(CollectivePlanner& collective);
/// Only sets the job's algorithm, and says why.
void plan_auto(CollectivePlanner& collective);

struct AlgorithmEntry {
  std::string_view name;
  Algorithm algorithm;
  /// Null in a later row that only gives it another name.
  void (*plan)(CollectivePlanner&) = nullptr;
  /// What runs in its place, if it knows only the all-reduce.
  std::optional<Algorithm> for_other_operations;
};

inline constexpr auto kAlgorithms = std::to_array<AlgorithmEntry>({
    {"ring", Algorithm::kRing, plan_ring},
    {"sharp", Algorithm::kSharp, plan_in_network},
    {"hierarchical", Algorithm::kHierarchical, plan_hierarchical, Algorithm::kRing},
    {"hierarchical-sharp", Algorithm::kHierarchicalSharp, plan_hierarchical, Algorithm::kSharp},
    {"direct", Algorithm::kDirect, plan_all_to_all},
    {"tree", Algorithm::kTree, plan_double_tree},
    {"halving-doubling", Algorithm::kHalvingDoubling, plan_halving_doubling},
    {"parameter-server", Algorithm::kParameterServer, plan_parameter_server},
    {"sharp-fixed", Algorithm::kSharpFixed, plan_fixed_point, Algorithm::kSharp},
    {"nvls", Algorithm::kNvls, plan_nvls},
    {"nvls-sharp", Algorithm::kNvlsSharp, plan_nvls_sharp, Algorithm::kSharp},
    {"auto", Algorithm::kAuto, plan_auto},
    {"auto-hosts", Algorithm::kAutoHosts, plan_auto},
    {"in-network", Algorithm::kSharp},
    {"switchml", Algorithm::kSharpFixed},
});

/// Copied by the compiler, since libweft uses the names and links no planner.
inline constexpr auto kAlgorithmNames = [] {
  std::array<Named<Algorithm>, kAlgorithms.size()> names{};
  std::ranges::transform(kAlgorithms, names.begin(), [](const AlgorithmEntry& entry) {
    return Named<Algorithm>{entry.name, entry.algorithm};
  });
  return names;
}();
constexpr auto names_of(Algorithm /*tag*/) { return kAlgorithmNames; }

/// Whether it stands for the algorithm that an estimate chooses.
constexpr bool is_auto(Algorithm algorithm) {
  return algorithm == Algorithm::kAuto || algorithm == Algorithm::kAutoHosts;
}

/// Whether switches do some of the work.
constexpr bool is_in_network(Algorithm algorithm) {
  using enum Algorithm;
  return algorithm == kSharp || algorithm == kHierarchicalSharp || algorithm == kSharpFixed ||
         algorithm == kNvls || algorithm == kNvlsSharp;
}

}  // namespace weft::experiment
