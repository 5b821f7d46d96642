#include "experiment/simulated_fabric.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "hostagent/host.h"
#include "runtime/codec.h"
#include "runtime/simulation.h"
#include "switchd/switch.h"

namespace weft::experiment {
namespace {

using runtime::Division;
using runtime::Ranks;

runtime::SimulatedNode simulated(const hostagent::HostPlan& plan) {
  return {&plan.node, [&plan](NodeContext& context) { return make_host(plan, context); }};
}

runtime::SimulatedNode simulated(const switchd::SwitchPlan& plan) {
  return {&plan.node, [&plan](NodeContext& context) { return make_switch(plan, context); }};
}

std::vector<runtime::SimulatedNode> nodes_of_rank(const FabricPlan& plan, const Division& division,
                                                  std::uint32_t rank) {
  std::vector<runtime::SimulatedNode> nodes;
  for_each_plan(plan, [&](const auto& each) {
    if (division.rank_of(each.node.id) == rank) nodes.push_back(simulated(each));
  });
  return nodes;
}

Division division_of(const FabricPlan& plan, Workforce workforce) {
  std::vector<NodeId> busy;
  for (const hostagent::HostPlan& host : plan.hosts) {
    if (!host.tasks.empty()) busy.push_back(host.node.id);
  }
  const std::uint32_t ranks = workforce.ranks != nullptr ? workforce.ranks->count() : 1;
  return runtime::divide(nodes_of(plan), busy, ranks, workforce.threads);
}

struct NodeCapture {
  NodeId node{};
  runtime::CapturePlan plan;

  WEFT_FIELDS(node, plan)
};

/// A message follows with the plan of each of the rank's nodes. The rank answers with why it failed
/// or, if no rank did, with a message for each node's report.
struct PartOrder {
  Division division;
  std::uint32_t hosts = 0;
  std::vector<NodeCapture> captures;

  WEFT_FIELDS(division, hosts, captures)
};

struct PartAnswer {
  bool has_reports = false;
  std::optional<std::string> failure;

  WEFT_FIELDS(has_reports, failure)
};

void hand_out(Ranks& ranks, const FabricPlan& plan, const Division& division,
              const runtime::RunOptions& options) {
  PartOrder order{division, static_cast<std::uint32_t>(plan.hosts.size())};
  for (const auto& [node, capture] : options.captures) order.captures.push_back({node, capture});
  const runtime::OutgoingMessage message = runtime::encode(order);
  for (std::uint32_t rank = 1; rank < ranks.count(); ++rank) send(ranks, rank, message);
  for_each_plan(plan, [&](const auto& each) {
    const std::uint32_t rank = division.rank_of(each.node.id);
    if (rank != 0) send(ranks, rank, runtime::encode(each));
  });
}

/// Returns the first failure of another rank.
std::optional<std::string> gather_reports(Ranks& ranks, const Division& division,
                                          std::span<NodeReport> reports) {
  std::vector<PartAnswer> answers(ranks.count());
  std::optional<std::string> failure;
  for (std::uint32_t rank = 1; rank < ranks.count(); ++rank) {
    decode(receive(ranks, rank), answers[rank]);
    if (!failure && answers[rank].failure) {
      failure = fmt::format("rank {}: {}", rank, *answers[rank].failure);
    }
  }
  for (std::size_t node = 0; node < reports.size(); ++node) {
    const std::uint32_t rank = division.rank_of(topologies::node_id(node));
    if (answers[rank].has_reports) decode(receive(ranks, rank), reports[node]);
  }
  return failure;
}

runtime::Outcome simulate_on_ranks(const FabricPlan& plan, const Division& division,
                                   const runtime::RunOptions& options, Ranks& ranks) {
  const std::vector<runtime::SimulatedNode> nodes = nodes_of_rank(plan, division, 0);
  runtime::Outcome whole{.nodes = std::vector<NodeReport>(plan.names.size())};
  in_step(ranks, [&] { hand_out(ranks, plan, division, options); });
  std::optional<runtime::Outcome> own;
  std::exception_ptr own_failure;
  try {
    own = runtime::simulate(division, nodes, options, &ranks);
  } catch (...) {
    own_failure = std::current_exception();
  }
  std::optional<std::string> failure;
  in_step(ranks, [&] { failure = gather_reports(ranks, division, whole.nodes); });
  if (own_failure) std::rethrow_exception(own_failure);
  if (failure) throw EmulatorError(*failure);

  whole.end = own->end;
  whole.is_partial = own->is_partial;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    whole.nodes[number(nodes[index].plan->id)] = std::move(own->nodes[index]);
  }
  return whole;
}

void carry_out(Ranks& ranks, const PartOrder& order) {
  FabricPlan plan;
  for (std::uint32_t node = 0; node < order.division.parts.size(); ++node) {
    if (order.division.rank_of(NodeId{node}) != ranks.own()) continue;
    if (node < order.hosts) {
      decode(receive(ranks, 0), plan.hosts.emplace_back());
    } else {
      decode(receive(ranks, 0), plan.switches.emplace_back());
    }
  }
  runtime::RunOptions options;
  for (const auto& [node, capture] : order.captures) options.captures[node] = capture;
  const auto nodes = nodes_of_rank(plan, order.division, ranks.own());

  PartAnswer answer;
  std::optional<runtime::Outcome> outcome;
  try {
    outcome = runtime::simulate(order.division, nodes, options, &ranks);
  } catch (const std::bad_alloc&) {
    answer.failure = "out of memory; try --set payload=none, or more machines";
  } catch (const std::exception& error) {
    answer.failure = error.what();
  }
  answer.has_reports = outcome.has_value();
  send(ranks, 0, runtime::encode(answer));
  if (!outcome) return;
  for (const NodeReport& report : outcome->nodes) send(ranks, 0, runtime::encode(report));
}

}  // namespace

runtime::Outcome simulate(const FabricPlan& plan, const runtime::RunOptions& options,
                          Workforce workforce) {
  const Division division = division_of(plan, workforce);
  if (workforce.ranks != nullptr)
    return simulate_on_ranks(plan, division, options, *workforce.ranks);
  return *runtime::simulate(division, nodes_of_rank(plan, division, 0), options);
}

void serve_simulations(Ranks& ranks) {
  while (auto message = receive_order(ranks)) {
    PartOrder order;
    decode(std::move(*message), order);
    carry_out(ranks, order);
  }
}

}  // namespace weft::experiment
