#include "experiment/planner.h"

#include <fmt/core.h>

#include <bit>

#include "core/errors.h"
#include "core/quantity.h"
#include "experiment/collectives/tiers.h"
#include "experiment/nic_faults.h"
#include "experiment/switch_planning.h"

namespace weft::experiment {
namespace {

void check_sizes(const Experiment& experiment) {
  if (!std::has_single_bit(static_cast<std::uint64_t>(experiment.nic.mtu.count()))) {
    throw SettingError("nic.mtu",
                       fmt::format("RoCE has no MTU of {} bytes; use 256, 512, 1024, 2048 or 4096",
                                   experiment.nic.mtu.count()));
  }
  const auto check_elements = [](const char* key, Bytes size) {
    if (size.count() % 8 == 0) return;
    throw SettingError(key, fmt::format("{} would cut an element in two; use a multiple of 8 bytes",
                                        to_text(size)));
  };
  check_elements("sharp.chunk", experiment.sharp.chunk);
  check_elements("nvls.chunk", experiment.nvls.chunk);
  check_elements("collectives.slice", experiment.collectives.slice.value_or(Bytes{}));
}

bool is_storage(const topologies::Graph& graph, NodeId node) {
  return graph.role(node) == topologies::Role::kStorage;
}

topologies::Graph graph_of(const Experiment& experiment, const LiveState* standing) {
  topologies::Graph graph = topologies::build(experiment.topology);
  graph.apply_scale_up_efficiency();
  if (standing != nullptr) standing->apply_to(graph);
  return graph;
}

}  // namespace

Planner::Planner(const Experiment& experiment, const LiveState* standing, double share)
    : experiment_(experiment),
      graph_(graph_of(experiment, standing)),
      footprint_(graph_, experiment.payload, share),
      route_changes_(plan_faults(experiment.faults, graph_)),
      trees_(graph_, scale_out_tier(experiment, graph_)),
      scale_up_trees_(graph_, scale_up_tier(experiment, graph_)),
      plan_{static_cast<std::uint64_t>(experiment.seed),
            static_cast<std::uint64_t>(experiment.data_seed), experiment.payload, experiment.data},
      queue_pairs_(graph_.size()),
      standing_(standing != nullptr) {
  check_sizes(experiment);
  plan_.fabric.names.assign(graph_.names().begin(), graph_.names().end());
  const std::vector<hostagent::HostKind> kinds = experiment.hosts.of(graph_);
  plan_.fabric.hosts.reserve(graph_.endpoints());
  for (std::size_t host = 0; host < graph_.endpoints(); ++host) {
    const NodeId id = topologies::node_id(host);
    plan_.fabric.hosts.push_back({.node = {id, plan_.seed, graph_.links(id)},
                                  .nic = experiment.nic,
                                  .reduce_rate = experiment.collectives.reduce_rate,
                                  .payload = plan_.payload,
                                  .data_seed = plan_.data_seed,
                                  .data = plan_.data,
                                  .kind = kinds[host]});
    if (has_routes(graph_, id))
      plan_.fabric.hosts.back().router = plan_router(experiment, graph_, id);
  }
  plan_.fabric.ports = experiment.ports;
  plan_.fabric.switches = plan_switches(experiment, graph_, standing);
  plan_nic_faults(experiment, graph_, plan_.fabric);
  choose_transport_limits();
  check_nic(experiment.nic, plan_.fabric);
  if (experiment.nic.annex_size() > Bytes{}) {
    routes_.emplace(graph_, plan_.fabric, experiment.nic, route_changes_,
                    experiment.switches.reconvergence);
  }
}

/// The round trip is an upper bound, as if the longest path were made of the slowest hops. It only
/// sizes windows and timeouts.
void Planner::choose_transport_limits() {
  const Bytes mtu = experiment_.nic.mtu;
  Time hop;
  for (std::size_t index = 0; index < graph_.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    for (const LinkPlan& link : graph_.links(node)) {
      const Time time = link.delay + time_to_send(roce::largest_frame(experiment_.nic), link.rate);
      if (is_storage(graph_, node) || is_storage(graph_, link.peer)) {
        to_storage_ = std::max(to_storage_, time * 4);
        continue;
      }
      slowest_ = std::min(slowest_, topologies::ethernet_rate(link, mtu));
      fastest_ = std::max(fastest_, topologies::ethernet_rate(link, mtu));
      hop = std::max(hop, time);
    }
  }
  Bytes buffer;
  Time latency;
  for (const switchd::SwitchPlan* plan : forwarders_of(plan_.fabric)) {
    buffer = std::max(buffer, plan->settings.buffer);
    latency = std::max(latency, plan->settings.latency);
    reconvergence_ = std::max(reconvergence_, plan->settings.reconvergence);
  }
  round_trip_ = (hop + latency) * 2 * std::max(1, topologies::diameter(graph_));
  timeout_ = experiment_.nic.timeout.value_or(
      std::max(milliseconds(4), (round_trip_ + to_storage_) * 2 + time_to_send(buffer, slowest_)));
}

Rate Planner::path_rate(NodeId node, NodeId peer) {
  if (slowest_ == fastest_ && graph_.endpoints() == graph_.hosts()) return slowest_;
  const Bytes mtu = experiment_.nic.mtu;
  Rate rate = kUnlimited;
  for (NodeId* end : {&node, &peer}) {
    if (!hangs_on_switch(graph_, *end)) continue;
    const LinkPlan& link = graph_.links(*end).front();
    rate = std::min(rate, topologies::ethernet_rate(link, mtu));
    *end = link.peer;
  }
  if (node == peer) return rate;
  if (graph_.is_endpoint(peer) && !graph_.is_host(peer)) std::swap(node, peer);
  const std::optional<Rate> between = paths_.rate_between(peer, node);
  if (!between) {
    throw SettingError("workload", fmt::format("no path leads from {} to {}; name other endpoints",
                                               graph_.name(peer), graph_.name(node)));
  }
  return std::min(rate, *between);
}

/// A flow knows its own NIC, and not the fabric behind it.
Rate Planner::flow_rate(NodeId node, NodeId peer) {
  if (!has_routes(graph_, node)) return graph_.links(node).front().rate;
  const auto server = graph_.info(node).server;
  if (server && server == graph_.info(peer).server) return path_rate(node, peer);
  const LinkPlan* const cable = own_cable(graph_, node);
  const bool has_nic = cable != nullptr && graph_.role(cable->peer) == topologies::Role::kSwitch;
  return std::max(path_rate(node, peer),
                  has_nic ? topologies::ethernet_rate(*cable, experiment_.nic.mtu) : Rate{});
}

/// A host with several links spreads its connections to one peer over them by this number.
std::uint16_t Planner::source_port(NodeId node, NodeId peer, std::uint64_t draw) {
  constexpr std::uint64_t kRoomToCount = 0x1fff;
  if (graph_.is_endpoint(node) && graph_.links(node).size() > 1) {
    const std::uint64_t pair = std::uint64_t{number(node)} << 32 | number(peer);
    draw = last_ports_.try_emplace(pair, draw & kRoomToCount).first->second++;
  }
  return static_cast<std::uint16_t>(roce::kFirstUdpSourcePort | draw);
}

roce::ConnectionPlan Planner::open(NodeId node, NodeId peer, const Schedule& schedule, Use use) {
  const std::uint32_t index = queue_pairs_[number(node)]++;
  footprint_.add_connections(1);
  const std::uint64_t draw = hash(plan_.seed, node, index, 4);
  const Rate rate = std::min(use == Use::kFlow ? flow_rate(node, peer) : path_rate(node, peer),
                             schedule.rate.value_or(kUnlimited));
  const bool stores = is_storage(graph_, node) || is_storage(graph_, peer);
  const Time round_trip = round_trip_ + (stores ? to_storage_ : Time{});
  const Bytes window = std::clamp(bytes_in(round_trip * 4, rate), mebibytes(4), gibibytes(1));
  return {.peer = peer,
          .qpn = roce::Qpn{number(roce::kFirstQpn) + index},
          .first_psn = roce::Psn{static_cast<std::uint32_t>(draw) & roce::kPsnMask},
          .udp_source_port = source_port(node, peer, draw >> 32),
          .priority = static_cast<Priority>(schedule.priority),
          .line_rate = rate,
          .window = experiment_.nic.window.value_or(window),
          .timeout = timeout_,
          .ack_delay = use == Use::kCollective ? experiment_.nic.ack_delay : Time{},
          .route = routes_ ? routes_->find(node, peer, rate) : roce::Route{}};
}

void Planner::join(roce::ConnectionPlan& a, roce::ConnectionPlan& b) {
  a.peer_qpn = b.qpn;
  a.peer_first_psn = b.first_psn;
  b.peer_qpn = a.qpn;
  b.peer_first_psn = a.first_psn;
}

std::array<roce::ConnectionPlan, 2> Planner::connect(NodeId a, NodeId b, const Schedule& schedule,
                                                     Use use) {
  std::array ends{open(a, b, schedule, use), open(b, a, schedule, use)};
  join(ends[0], ends[1]);
  return ends;
}

void Planner::add_job(Job job) {
  if (plan_.jobs.size() == kMostJobs) {
    throw SettingError("workload", fmt::format("it holds more than {} flows and collectives; split "
                                               "it into several runs",
                                               kMostJobs));
  }
  plan_.jobs.push_back(std::move(job));
}

void Planner::add_task(NodeId host, hostagent::TaskPlan task, Bytes memory) {
  for (const auto& each : task.assignment.connections) check_service(experiment_.nic, each.service);
  footprint_.add_buffers(memory);
  plan_.fabric.hosts[number(host)].memory += memory;
  plan_.fabric.hosts[number(host)].tasks.push_back(std::move(task));
}

hostagent::TaskPlan& Planner::task(NodeId host, JobId job) {
  return *std::ranges::lower_bound(plan_.fabric.hosts[number(host)].tasks, job, {},
                                   [](const auto& task) { return task.assignment.job; });
}

void Planner::add_tree_node(NodeId node, sharp::TreeNodePlan tree) {
  footprint_.add_buffers(tree.memory());
  tree_nodes(node).push_back(std::move(tree));
}

std::vector<sharp::TreeNodePlan>& Planner::tree_nodes(NodeId node) {
  return plan_.fabric.switches[number(node) - graph_.endpoints()].engine.trees;
}

Plan Planner::finish() && {
  for (const auto& step : last_steps_) step();
  if (!plan_.jobs.empty()) {
    plan_.recording = experiment_.statistics.plan(graph_.ports());
    for (auto& host : plan_.fabric.hosts) host.node.recording = plan_.recording;
    for (auto& forwarder : plan_.fabric.switches) forwarder.node.recording = plan_.recording;
  }
  footprint_.add_traffic(plan_.fabric, plan_.recording, in_flight());
  plan_.memory = footprint_.total();
  plan_routes(graph_, route_changes_, standing_, plan_.fabric);
  settle_source_ports(plan_, communicators_, experiment_.nic.paths);
  return std::move(plan_);
}

Plan make_plan(const Experiment& experiment, const LiveState* standing, double share) {
  Planner planner{experiment, standing, share};
  for (std::size_t index = 0; index < experiment.workload.size(); ++index) {
    std::visit([&](const auto& item) { item.plan(planner, fmt::format("workload.{}", index)); },
               experiment.workload[index]);
  }
  return std::move(planner).finish();
}

std::vector<std::vector<roce::ConnectionPlan>> plan_paths(const Experiment& experiment) {
  Planner planner{experiment, nullptr};
  const topologies::Graph& graph = planner.graph();
  std::vector<std::vector<roce::ConnectionPlan>> paths(graph.endpoints());
  for (std::size_t from = 0; from < paths.size(); ++from) {
    const NodeId node = topologies::node_id(from);
    const auto reach = reach_to(graph, node);
    for (std::size_t to = 0; to < paths.size(); ++to) {
      if (to == from || reach[to].distance == topologies::kUnreachable) continue;
      paths[from].push_back(planner.open(node, topologies::node_id(to), {}, Planner::Use::kFlow));
    }
    if (paths[from].empty()) continue;
    // The way to itself is taken to be like that to its nearest peer.
    roce::ConnectionPlan own = std::ranges::min(
        paths[from], {}, [&](const auto& path) { return reach[number(path.peer)].distance; });
    own.peer = node;
    paths[from].push_back(std::move(own));
  }
  return paths;
}

}  // namespace weft::experiment
