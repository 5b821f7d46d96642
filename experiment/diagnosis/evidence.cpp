#include "experiment/diagnosis/evidence.h"

#include "topologies/graph.h"

namespace weft::experiment {
namespace {

bool keeps_its_path(const FabricPlan& fabric, NodeId from, const roce::ConnectionPlan& connection,
                    const FlowPath& path, Span span) {
  return std::ranges::all_of(path.hops, [&](Egress hop) {
    const switchd::SwitchPlan* const plan = forwarder_at(fabric, hop.node);
    return plan == nullptr || std::ranges::all_of(plan->routes, [&](const auto& table) {
             return table.from <= span.from || table.from >= span.to ||
                    path_of(fabric, from, connection, table.from).hops == path.hops;
           });
  });
}

}  // namespace

std::span<const PortResult> Evidence::ports_of(NodeId node) const {
  return std::ranges::equal_range(result.ports, node, {}, &PortResult::node_id);
}

std::span<const PortResult> Evidence::lanes_of(Egress egress) const {
  return std::ranges::equal_range(result.ports, egress, {}, egress_of);
}

const PortResult* Evidence::lane(Egress egress, Priority priority) const {
  for (const PortResult& port : lanes_of(egress)) {
    if (port.lane.priority == priority) return &port;
  }
  return nullptr;
}

Rate Evidence::rate_at(Egress egress, Time at) const {
  const LinkPlan& link = link_at(fabric, egress);
  return topologies::state_at(link, at).rate.value_or(link.rate);
}

bool Evidence::is_impaired(Egress egress, Span span) const {
  const LinkPlan& link = link_at(fabric, egress);
  auto change = std::ranges::upper_bound(link.changes, span.from, {}, &LinkChange::at);
  if (change != link.changes.begin()) --change;
  for (; change != link.changes.end() && change->at < span.to; ++change) {
    if (!change->carries() || change->rate.value_or(link.rate) < link.rate) return true;
  }
  return false;
}

double Evidence::paused(const PortResult& port, Span span) const {
  double sum = 0;
  for_each_step(port.series.size(), span, [&](std::size_t step, double share) {
    sum += share * share_of(port.series[step].paused, span.length());
  });
  return sum;
}

double Evidence::load(Egress egress, Span span) const {
  double sum = 0;
  for (const PortResult& port : lanes_of(egress)) {
    for_each_step(port.series.size(), span, [&](std::size_t step, double share) {
      const Rate rate = rate_at(egress, result.step * static_cast<std::int64_t>(step));
      sum += share * share_of(time_to_send(port.series[step].sent, rate), span.length());
    });
  }
  return std::min(sum, 1.0);
}

Bytes Evidence::queue_peak(const PortResult& port, Span span) const {
  Bytes peak;
  for_each_step(port.series.size(), span, [&](std::size_t step, double /*share*/) {
    peak = std::max(peak, port.series[step].queue_peak);
  });
  return peak;
}

void Evidence::add_streams(NodeId host, const hostagent::Assignment& task, Span span,
                           const FlowResult* flow) {
  for (const roce::ConnectionPlan& connection : task.connections) {
    FlowPath path = path_of(fabric, host, connection, span.from);
    path.fixed = path.fixed && keeps_its_path(fabric, host, connection, path, span);
    streams_.push_back({task.job, host, connection.peer, connection.priority, span, std::move(path),
                        holds_alternative<CollectiveJob>(plan.jobs[number(task.job)]), flow,
                        flow != nullptr && task.connections.size() == 1});
  }
}

void Evidence::find_streams() {
  if (std::exchange(found_, true)) return;
  const auto span_of = [&](Time start, std::optional<Time> time) {
    return Span{start, time ? start + *time : std::max(start, result.simulated)};
  };
  for (const FlowResult& flow : result.flows) {
    if (!flow.started) continue;
    const Span span = span_of(flow.start, flow.completion_time);
    const bool is_flow = holds_alternative<FlowJob>(plan.jobs[number(flow.job)]);
    const NodeId sender = flow.verb == roce::Verb::kRead ? flow.to_id : flow.from_id;
    add_streams(sender, fabric.task(sender, flow.job), span, is_flow ? &flow : nullptr);
  }
  auto collective = result.collectives.begin();
  for (std::size_t job = 0; job < plan.jobs.size(); ++job) {
    const auto* const planned = get_if<CollectiveJob>(&plan.jobs[job]);
    if (planned == nullptr) continue;
    for (const NodeId rank : planned->ranks) {
      add_streams(rank, fabric.task(rank, static_cast<JobId>(job)),
                  span_of(collective->start, collective->time), nullptr);
    }
    ++collective;
  }
  index_hops();
}

void Evidence::index_hops() {
  for (const Stream& stream : streams_) {
    const auto& hops = stream.path.hops;
    all_fixed_ = all_fixed_ && stream.path.fixed;
    for (std::size_t hop = 0; hop < hops.size(); ++hop) {
      if (hop > 0) turns_.emplace(hops[hop - 1], hops[hop]);
      if (stream.path.fixed || hop + 1 == hops.size())
        crossing_[{hops[hop], stream.priority}].push_back(&stream);
    }
  }
}

const std::vector<Stream>& Evidence::streams() {
  find_streams();
  return streams_;
}

std::span<const Stream* const> Evidence::crossing(const PortResult& port) {
  find_streams();
  return crossing_[{egress_of(port), port.lane.priority}];
}

bool Evidence::may_feed(Egress first, Egress second) {
  find_streams();
  return !all_fixed_ || turns_.contains({first, second});
}

}  // namespace weft::experiment
