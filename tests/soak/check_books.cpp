/// Holds the nodes' reports and the result against the taps' books.
#include "tests/soak/checks.h"

namespace weft::soak {
namespace {

template <class Count>
Count sum_of(const NodeReport& report, Count LaneReport::*field, std::optional<PortId> port = {}) {
  Count sum{};
  for (const LaneReport& lane : report.lanes) {
    if (!port || lane.port == port) sum += lane.*field;
  }
  return sum;
}

void expect_count(Trial& trial, std::string_view place, std::string_view what, std::int64_t said,
                  std::int64_t seen) {
  trial.verdict.expect(Invariant::kCountersAgree, said == seen, "{} counts {} {}, and had {}",
                       place, said, what, seen);
}

const Wire& wire_into(const Trial& trial, NodeId node, PortId port) {
  const LinkPlan& link = trial.plan.fabric.node(node).links[number(port)];
  return trial.seen.books[number(link.peer)].wires[number(link.peer_port)];
}

void check_port_counters(Trial& trial, NodeId node, PortId port) {
  const NodeReport& report = trial.seen.outcome.nodes[number(node)];
  const Wire& out = trial.seen.books[number(node)].wires[number(port)];
  const Wire& in = wire_into(trial, node, port);
  const auto sum = [&](auto field) { return sum_of(report, field, port); };
  expect_count(trial, out.name(), "packets", sum(&LaneReport::packets), out.packets);
  expect_count(trial, out.name(), "bytes", sum(&LaneReport::wire_bytes).count(),
               out.charged.count());
  expect_count(trial, out.name(), "busy ps", sum(&LaneReport::busy).count(), out.busy.count());
  expect_count(trial, in.name(), "link drops", sum(&LaneReport::link_drops), in.lost);
}

/// A node that is an end also counts its own packets that it drops, and those that it refuses.
void check_node_books(Trial& trial, NodeId node) {
  Verdict& verdict = trial.verdict;
  const std::string& name = trial.plan.fabric.name(node);
  const NodeReport& report = trial.seen.outcome.nodes[number(node)];
  const Books& books = trial.seen.books[number(node)];
  const std::int64_t drops = sum_of(report, &LaneReport::buffer_drops) + report.discards;
  if (books.queued == Bytes{}) {
    const bool may_drop_own = books.is_an_end || !report.jobs.empty();
    verdict.expect(Invariant::kNodesConserve,
                   may_drop_own ? books.missing <= drops : books.missing == drops,
                   "{} packets ended in {}, which counts {} drops", books.missing, name, drops);
  }
  Bytes delivered;
  for (const JobReport& job : report.jobs) delivered += job.transport.delivered_bytes;
  verdict.expect(Invariant::kNodesConserve, delivered <= books.payload_received,
                 "{} delivered {} bytes, and received {}", name, delivered.count(),
                 books.payload_received.count());

  // Where nothing was dropped, all that is missing is in a queue.
  const switchd::SwitchPlan* const forwarder = forwarder_at(trial.plan.fabric, node);
  if (drops > 0 || forwarder == nullptr) return;
  if (books.peak_in_buffer > forwarder->largest_frame * 2) {
    verdict.note_tested(Invariant::kBuffersBounded);
  }
  verdict.expect(Invariant::kBuffersBounded, books.peak_in_buffer <= forwarder->settings.buffer,
                 "{} held {} bytes", name, books.peak_in_buffer.count());
  if (books.queued == Bytes{}) {
    expect_count(trial, name, "marks", sum_of(report, &LaneReport::ecn_marks), books.marks);
  }
  if (books.is_an_end || !report.jobs.empty()) return;
  verdict.expect(Invariant::kNodesConserve, books.missing_bytes == books.queued,
                 "{} bytes stayed in {}, whose queues hold {}", books.missing_bytes.count(), name,
                 books.queued.count());
  for (const LaneReport& lane : report.lanes) {
    verdict.expect(Invariant::kCountersAgree, lane.queue_max <= books.peak,
                   "{} had a queue of {} bytes, and never held over {}", name,
                   lane.queue_max.count(), books.peak.count());
  }
}

void check_totals(Trial& trial) {
  std::int64_t frames = 0;
  std::int64_t lost = 0;
  std::int64_t pauses = 0;
  std::int64_t resumes = 0;
  for (const Books& books : trial.seen.books) {
    pauses += books.pause_frames;
    resumes += books.resume_frames;
    for (const Wire& wire : books.wires) {
      frames += wire.frames;
      lost += wire.lost;
    }
  }
  const experiment::Totals& totals = trial.result.totals;
  if (frames > 0) trial.verdict.note_tested(Invariant::kCountersAgree);
  expect_count(trial, "the result", "hops", totals.packet_hops, frames);
  expect_count(trial, "the result", "link drops", totals.link_drops, lost);
  expect_count(trial, "the result", "pause frames", totals.pause_frames, pauses);
  expect_count(trial, "the result", "resume frames", totals.resume_frames, resumes);
}

void check_port_result(Trial& trial, const experiment::PortResult& port) {
  const std::string name = port.node + " to " + port.peer;
  const Time whole = trial.result.simulated;
  for (const LaneReport& lane : {port.lane, port.settled}) {
    trial.verdict.expect(
        Invariant::kCountersAgree,
        lane.busy >= Time{} && lane.busy <= whole && lane.paused >= Time{} && lane.paused <= whole,
        "{} was busy for {} and paused for {} of {} ps", name, lane.busy.count(),
        lane.paused.count(), whole.count());
    trial.verdict.expect(Invariant::kCountersAgree,
                         lane.queue_p50 <= lane.queue_p99 && lane.queue_p99 <= lane.queue_max &&
                             lane.queue_mean <= lane.queue_max,
                         "the queue of {} has p50 {}, p99 {}, mean {} and peak {}", name,
                         lane.queue_p50.count(), lane.queue_p99.count(), lane.queue_mean.count(),
                         lane.queue_max.count());
  }
  if (trial.plan.recording.points == 0) return;
  Sample sum;
  for (const Sample& sample : port.series) sum += sample;
  const std::string series = "the series of " + name;
  expect_count(trial, series, "bytes", sum.sent.count(), port.lane.wire_bytes.count());
  expect_count(trial, series, "marks", sum.ecn_marks, port.lane.ecn_marks);
  // A watchdog may drop after the last arrival, where the series end.
  if (port.lane.watchdog_trips == 0) {
    expect_count(trial, series, "drops", sum.buffer_drops, port.lane.buffer_drops);
  }
  expect_count(trial, series, "paused ps", sum.paused.count(), port.lane.paused.count());
}

/// Only a deadlock, or a NIC that pauses for ever, leaves frames behind. The forwarders assert that
/// their buffers' accounts match their queues.
void check_emptiness(Trial& trial) {
  const auto& hosts = trial.plan.fabric.hosts;
  if (trial.has_finding("deadlock") || std::ranges::any_of(hosts, [](const auto& host) {
        return !host.nic_faults.changes.empty() && host.nic_faults.changes.back().stuck;
      })) {
    return;
  }
  if (trial.result.totals.max_queue > Bytes{}) trial.verdict.note_tested(Invariant::kBuffersEmpty);
  for (std::size_t node = 0; node < trial.seen.books.size(); ++node) {
    const Books& books = trial.seen.books[node];
    const std::string& name = trial.plan.fabric.names[node];
    trial.verdict.expect(Invariant::kBuffersEmpty, books.queued == Bytes{}, "{} keeps {} bytes",
                         name, books.queued.count());
    trial.verdict.expect(Invariant::kBuffersEmpty,
                         std::ranges::all_of(books.pausing, &PrioritySet::empty),
                         "{} still pauses a peer", name);
  }
}

}  // namespace

void check_books(Trial& trial) {
  for (const NodePlan* node : nodes_of(trial.plan.fabric)) {
    check_node_books(trial, node->id);
    for (std::size_t port = 0; port < node->links.size(); ++port) {
      check_port_counters(trial, node->id, static_cast<PortId>(port));
    }
  }
  check_totals(trial);
  for (const experiment::PortResult& port : trial.result.ports) check_port_result(trial, port);
  check_emptiness(trial);
}

}  // namespace weft::soak
