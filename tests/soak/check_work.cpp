/// Whether the work is right, and whether it had any excuse for not finishing.
#include "tests/soak/checks.h"

namespace weft::soak {
namespace {

/// Faults that end sooner leave a connection most of its retries.
constexpr Time kBriefFault = milliseconds(3);

struct Health {
  bool had_faults = false;
  bool has_recovered = true;
  bool has_pfc = false;
  bool rerouted = false;
};

Health health_of(const experiment::FabricPlan& fabric) {
  Health health;
  const auto note = [&](Time last_change, bool is_mended) {
    health.had_faults = true;
    health.has_recovered &= is_mended && last_change < kBriefFault;
  };
  for (const NodePlan* node : nodes_of(fabric)) {
    for (const LinkPlan& link : node->links) {
      health.has_pfc |= !link.has_credits();
      if (link.changes.empty()) continue;
      health.rerouted |= !std::ranges::all_of(link.changes, &LinkChange::carries);
      const LinkChange& last = link.changes.back();
      note(last.at, last.up && last.loss == 0 && last.corruption == 0);
    }
  }
  for (const hostagent::HostPlan& host : fabric.hosts) {
    const auto& changes = host.nic_faults.changes;
    if (!changes.empty()) note(changes.back().at, !changes.back().stuck);
  }
  return health;
}

bool has_static_routes(const experiment::FabricPlan& fabric) {
  return std::ranges::any_of(fabric.switches,
                             [](const auto& plan) { return !plan.settings.routes.empty(); });
}

/// By docs/links.md. Paths in a Clos go up and then down, so they make no cycle.
bool may_deadlock(const Trial& trial, const Health& health) {
  using namespace topologies;
  const bool is_clos = std::visit(
      []<class Kind>(const Kind& /*kind*/) {
        return std::is_same_v<Kind, Star> || std::is_same_v<Kind, LeafSpine> ||
               std::is_same_v<Kind, FatTree> || std::is_same_v<Kind, Clos> ||
               std::is_same_v<Kind, Sites> || std::is_same_v<Kind, RailOnly> ||
               std::is_same_v<Kind, RailOptimized>;
      },
      trial.experiment.topology);
  return health.rerouted || (health.has_pfc && !is_clos);
}

/// Settings under which a sender may give up, or a packet never arrive, in any fabric.
bool invites_failure(const Trial& trial) {
  const roce::NicSettings& nic = trial.experiment.nic;
  const roce::NicSettings usual{};
  return nic.timeout || nic.retries < usual.retries || nic.ttl < usual.ttl ||
         has_static_routes(trial.plan.fabric);
}

/// A change of route may reorder them, which UC takes for a loss.
bool lacks_only_unreliable_messages(const Trial& trial, const Health& health) {
  const experiment::Result& result = trial.result;
  return (result.totals.drops() > 0 || health.rerouted) &&
         std::ranges::all_of(result.collectives, [](const auto& each) { return !!each.time; }) &&
         std::ranges::all_of(result.flows, [](const experiment::FlowResult& flow) {
           return flow.completion_time || flow.service != roce::Service::kRc;
         });
}

std::string findings_text(const Trial& trial) {
  std::string text;
  for (const auto& [kind, message] : trial.result.findings) {
    text += fmt::format("\n  {}: {}", kind, message);
  }
  return text;
}

void check_data(Trial& trial) {
  const experiment::Result& result = trial.result;
  bool is_right = !trial.has_finding("wrong-result");
  bool all_finished = true;
  for (const experiment::CollectiveResult& collective : result.collectives) {
    all_finished &= collective.time.has_value();
    if (!collective.time || trial.plan.payload != PayloadMode::kReal) continue;
    trial.verdict.note_tested(Invariant::kDataRight);
    is_right &= collective.wrong == 0;
  }
  for (const experiment::FlowResult& flow : result.flows) {
    all_finished &= flow.completion_time.has_value();
    if (flow.completion_time) trial.verdict.note_tested(Invariant::kDataRight);
  }
  trial.verdict.expect(Invariant::kDataRight, is_right && result.succeeded == all_finished,
                       "it found{}", findings_text(trial));
}

}  // namespace

void check_work(Trial& trial) {
  check_data(trial);
  const bool succeeded = trial.result.succeeded;
  if (!succeeded) {
    trial.verdict.note_tested(Invariant::kFailureExplained);
    const std::array kinds{"stalled", "retries-exhausted", "lost-messages", "wrong-result"};
    trial.verdict.expect(
        Invariant::kFailureExplained,
        std::ranges::any_of(kinds, [&](const char* kind) { return trial.has_finding(kind); }),
        "it found only{}", findings_text(trial));
  }

  const Health health = health_of(trial.plan.fabric);
  if (!health.has_recovered || invites_failure(trial)) return;
  if (trial.has_finding("deadlock") && may_deadlock(trial, health)) return;
  // Full buffers may take the same packet at every retry.
  if (trial.has_finding("retries-exhausted") && trial.result.totals.buffer_drops > 0) return;
  if (!succeeded && lacks_only_unreliable_messages(trial, health)) return;
  const Invariant invariant =
      health.had_faults ? Invariant::kWorkRecovers : Invariant::kWorkFinishes;
  trial.verdict.note_tested(invariant);
  trial.verdict.expect(invariant, succeeded, "it found{}", findings_text(trial));
}

}  // namespace weft::soak
