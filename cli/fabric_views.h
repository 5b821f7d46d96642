/// What the commands show of a standing fabric: worked out once, then given as text or as JSON.
#pragma once

#include "containers/counter_rows.h"
#include "containers/machine_checks.h"

namespace weft::cli {

struct StatusView {
  containers::FabricStatus fabric;
  bool on_docker = false;
  /// Since the fabric came up. Nothing unless the fabric is ready.
  std::optional<runtime::Lateness> lateness;
};

/// A lane over the time that its row covers.
struct LaneRates {
  explicit LaneRates(const containers::PortRow& row);

  double gbps;
  /// Shares of the time.
  double utilisation;
  double paused;
};

std::vector<std::string> live_changes(const containers::FabricStatus& fabric);
/// Each once, as the names of its ends.
std::vector<std::array<std::string, 2>> links_down(const containers::FabricStatus& fabric);
std::string_view state_name(containers::NodeStatus::State state);
std::vector<std::string> clock_warnings(const runtime::Lateness& lateness);
/// The longest that any node's counts cover.
Time time_covered(const containers::CounterRows& rows);

std::string status_text(const StatusView& view);
std::string counters_text(const containers::CounterRows& rows);
/// At most `height` of them, if that leaves room for one lane.
std::vector<std::string> top_lines(const containers::FabricStatus& fabric,
                                   const containers::CounterRows& rows, std::size_t height);
std::string doctor_text(std::span<const containers::MachineCheck> checks);

std::string status_json(const StatusView& view);
std::string unreachable_json(const std::optional<std::string>& name, std::string_view error);
std::string changes_json(const containers::FabricStatus& fabric);
std::string removal_json(const std::optional<std::string>& name, bool removed);
std::string counters_json(const containers::FabricStatus& fabric,
                          const containers::CounterRows& rows);
std::string top_json(const containers::FabricStatus& fabric, const containers::CounterRows& rows);
std::string doctor_json(std::span<const containers::MachineCheck> checks);

}  // namespace weft::cli
