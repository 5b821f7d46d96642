#include "experiment/diagnosis/remedies.h"

#include <fmt/format.h>

#include "experiment/diagnosis/findings.h"
#include "switchd/ecn_marker.h"

namespace weft::experiment {
namespace {

/// Null for a port that cannot mark.
const switchd::EcnSettings* ecn_at(const Evidence& evidence, const PortResult& port) {
  const switchd::SwitchPlan* const plan = forwarder_at(evidence.fabric, port.node_id);
  const bool marks = link_at(evidence.fabric, egress_of(port)).protocol == Protocol::kEthernet;
  return plan != nullptr && marks ? &plan->settings_at(port.lane.port).ecn : nullptr;
}

/// The key that wins at `port`, where switches or ports have settings of their own.
std::string ecn_key(const Evidence& evidence, const PortResult& port) {
  const switchd::SwitchPlan& plan = *forwarder_at(evidence.fabric, port.node_id);
  const auto differs = [&](const switchd::SwitchSettings& settings) {
    const auto fields = [](const auto& ecn) { return std::tie(ecn.enabled, ecn.kmin, ecn.kmax); };
    return fields(settings.ecn) != fields(plan.settings.ecn);
  };
  if (differs(plan.settings_at(port.lane.port)))
    return fmt::format("overrides.{}.ports.{}.ecn", port.node, port.peer);
  return std::ranges::any_of(evidence.fabric.switches, differs, &switchd::SwitchPlan::settings)
             ? fmt::format("overrides.{}.ecn", port.node)
             : "switch.ecn";
}

/// Thresholds at which every packet is marked well before the queue is as long as it was.
std::string lower_thresholds(const std::string& key, const switchd::EcnSettings& ecn,
                             const PortResult& port) {
  const Bytes limit = std::min(port.lane.queue_max, switchd::EcnMarker{ecn, port.rate}.kmax());
  const std::int64_t kmin_kb = std::max<std::int64_t>(limit.count() / 16'000, 1);
  return fmt::format("{0}.kmin={1}KB and {0}.kmax={2}KB", key, kmin_kb, kmin_kb * 4);
}

}  // namespace

std::optional<Bytes> unreached_kmin(const Evidence& evidence, const PortResult& port) {
  const switchd::EcnSettings* const ecn = ecn_at(evidence, port);
  if (ecn == nullptr || !ecn->enabled) return std::nullopt;
  const switchd::EcnMarker marker{*ecn, port.rate};
  if (port.lane.queue_max > marker.kmin() + (marker.kmax() - marker.kmin()) / 10)
    return std::nullopt;
  return marker.kmin();
}

std::string congestion_remedy(const Evidence& evidence, const PortResult& port) {
  const bool uncontrolled = evidence.nics_use<roce::LineRateSettings>();
  const switchd::EcnSettings* const ecn = ecn_at(evidence, port);
  if (ecn == nullptr) return "a `rate` on the flows into " + label_of(port);
  if (!uncontrolled && !evidence.nics_use<roce::DcqcnSettings>()) return "a larger switch.buffer";
  const std::string key = ecn_key(evidence, port);
  std::vector<std::string> settings;
  if (uncontrolled) settings.emplace_back("nic.cc=dcqcn");
  if (!ecn->enabled) settings.push_back(key + ".enabled=true");
  if (settings.empty() || port.lane.queue_max < switchd::EcnMarker{*ecn, port.rate}.kmax() * 2)
    settings.push_back(lower_thresholds(key, *ecn, port));
  return fmt::format("{}", fmt::join(settings, " with "));
}

std::string nic_remedy(const PortResult& port) {
  if (port.lane.watchdog_trips > 0) return "a shorter switch.pfc.watchdog.detect";
  return fmt::format(
      "switch.pfc.watchdog=true if {0} hung, or a `rate` on what is sent to {0} if "
      "it is slow",
      port.peer);
}

}  // namespace weft::experiment
