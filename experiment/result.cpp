#include "experiment/result.h"

#include <isa-l/crc64.h>

#include "experiment/collectives/all_to_all.h"
#include "experiment/diagnosis/diagnosis.h"
#include "experiment/diagnosis/no_pauses.h"
#include "experiment/ideal_time.h"
#include "experiment/series.h"
#include "experiment/training/collection.h"
#include "experiment/transfer.h"

namespace weft::experiment {
namespace {

std::optional<double> bytes_per_nanosecond(Bytes size, std::optional<Time> time) {
  if (!time || *time == Time{}) return std::nullopt;
  return static_cast<double>(size.count()) / in_nanoseconds(*time);
}

std::uint64_t checksum_of(const CollectiveJob& job,
                          std::span<const std::span<const std::byte>> results) {
  std::uint64_t crc = 0;
  const auto add = [&](std::span<const std::byte> bytes) {
    crc = crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  };
  if (job.operation != Operation::kReduceScatter) {
    add(results[job.operation == Operation::kReduce ? number(job.root) : 0]);
    return crc;
  }
  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    const Share block = job.shape().block(static_cast<Rank>(rank));
    add(results[rank].subspan(block.offset.count(), block.size.count()));
  }
  return crc;
}

SlotUse one_after_another(const SlotUse& earlier, const SlotUse& later) {
  SlotUse both = earlier;
  both += later;
  both.allowed = std::max(earlier.allowed, later.allowed);
  both.peak = std::max(earlier.peak, later.peak);
  return both;
}

class Collector {
 public:
  Collector(const Plan& plan, const runtime::Outcome& outcome)
      : plan_(plan),
        outcome_(outcome),
        shares_(plan.jobs.size()),
        diagnosis_(plan.fabric),
        training_(plan) {
    result_.simulated = outcome.end;
    result_.warm_up = plan.recording.warm_up;
    result_.lateness = outcome.lateness;
    result_.slowdown = outcome.slowdown;
    result_.rxe = outcome.rxe;
    result_.is_partial = outcome.is_partial;
  }

  Result collect() && {
    for (std::size_t node = 0; node < outcome_.nodes.size(); ++node) {
      add_node(topologies::node_id(node));
    }
    result_.step = common_step(plan_.recording, outcome_, result_.simulated);
    for (std::size_t job = 0; job < plan_.jobs.size(); ++job) {
      std::visit([&](const auto& kind) { add_job(static_cast<JobId>(job), kind); },
                 plan_.jobs[job]);
    }
    add_ideal_times(plan_, result_.flows);
    if (result_.is_partial) {
      result_.findings = diagnosis_.conclude_partial(result_);
      training_.add_findings(result_.findings);
      // Whoever still waits might yet have been served.
      std::erase_if(result_.findings, [](const Finding& finding) {
        return finding.kind == "stalled" || finding.kind == "lost-messages";
      });
      return std::move(result_);
    }
    result_.ports = port_results(plan_, outcome_, result_);
    result_.findings = diagnosis_.conclude(plan_, outcome_, result_);
    training_.add_findings(result_.findings);
    result_.why_no_pauses = why_no_pauses({plan_, outcome_, result_});
    return std::move(result_);
  }

 private:
  void add_node(NodeId node) {
    const NodeReport& report = outcome_.nodes[number(node)];
    Totals& totals = result_.totals;
    totals.packet_hops += report.frames_sent;
    totals.pause_frames += report.pause_frames;
    totals.resume_frames += report.resume_frames;
    totals.discards += report.discards;
    totals.rejections += report.rejections;
    for (const LaneReport& lane : report.lanes) add_lane(lane);
    for (const JobReport& job : report.jobs) {
      shares_[number(job.job)][node] = &job;
      if (number(node) < plan_.fabric.hosts.size()) {
        totals.data_packets += job.transport.delivered_packets;
      }
      totals.cnps += job.transport.cnps;
      totals.retransmitted_packets += job.transport.retransmitted_packets;
      totals.timeouts += job.transport.timeouts;
      result_.simulated = std::max(result_.simulated, job.finished.value_or(Time{}));
    }
  }

  void add_lane(const LaneReport& lane) {
    Totals& totals = result_.totals;
    totals.buffer_drops += lane.buffer_drops;
    totals.link_drops += lane.link_drops;
    totals.ecn_marks += lane.ecn_marks;
    totals.corrupted += lane.corrupted;
    totals.watchdog_trips += lane.watchdog_trips;
    totals.max_queue = std::max(totals.max_queue, lane.queue_max);
  }

  void trace(FlowResult& flow, JobId id, NodeId from, NodeId to) const {
    flow.from_id = from;
    flow.to_id = to;
    flow.job = id;
    if (result_.is_partial) return;
    flow.series = job_series(
        outcome_.nodes[number(flow.verb == roce::Verb::kRead ? from : to)].history, id, result_);
  }

  void add_job(JobId id, const FlowJob& job) {
    const JobShares& shares = shares_[number(id)];
    const JobReport& sender = *shares.at(job.from);
    const JobReport& receiver = *shares.at(job.to);
    FlowResult& flow = result_.flows.emplace_back(
        FlowResult{.from = plan_.fabric.name(job.from),
                   .to = plan_.fabric.name(job.to),
                   .size = job.duration ? sender.completed : job.size,
                   .start = sender.started.value_or(job.start),
                   .retransmitted_packets = sender.transport.retransmitted_packets});
    trace(flow, id, job.from, job.to);
    bool right = true;
    flow.started = sender.started || !plan_.fabric.task(job.from, id).is_held;
    if (sender.finished) {
      flow.completion_time = *sender.finished - flow.start;
      const Buffer expected = buffer_for(plan_.payload, job.block);
      hostagent::fill_flow_block(plan_.data_seed, id, expected.bytes());
      right = receiver.transport.delivered_bytes == flow.size &&
              std::ranges::equal(expected.bytes(), receiver.received.bytes());
    }
    if (flow.started || !training_.owns(id)) diagnosis_.examine(flow, right, shares);
    result_.succeeded = result_.succeeded && sender.finished && right;
  }

  /// A message that never came shows in the flows that it did not start.
  void add_job(JobId /*id*/, const TriggerJob& /*job*/) {}

  void add_job(JobId id, const TrainingJob& job) {
    training_.add_job(job, shares_[number(id)], result_);
  }

  void add_job(JobId id, const TransferJob& job) {
    const JobShares& shares = shares_[number(id)];
    const JobReport& requester = *shares.at(job.from);
    const JobReport& responder = *shares.at(job.to);
    FlowResult& flow = result_.flows.emplace_back(FlowResult{
        .from = plan_.fabric.name(job.from),
        .to = plan_.fabric.name(job.to),
        .size = job.shape.size * job.shape.count,
        .start = job.start,
        .retransmitted_packets =
            requester.transport.retransmitted_packets + responder.transport.retransmitted_packets,
        .verb = job.shape.verb,
        .service = job.shape.service});
    trace(flow, id, job.from, job.to);
    const TransferVerdict verdict = check_transfer(plan_, id, requester, responder);
    if (verdict.finished) flow.completion_time = *verdict.finished - job.start;
    diagnosis_.examine(flow, verdict, shares);
    result_.succeeded = result_.succeeded && verdict.finished && verdict.right;
  }

  /// Adds up the traffic of every attempt, and makes `job` the last that began, whose id it
  /// returns.
  JobId follow_attempts(JobId id, CollectiveJob& job, CollectiveResult& collective) const {
    std::map<NodeId, SlotUse> engines;
    const auto add_traffic = [&](JobId attempt) {
      Bytes sent;
      for (const auto& [node, share] : shares_[number(attempt)]) {
        collective.retransmitted_packets += share->transport.retransmitted_packets;
        collective.fabric_wire_bytes += share->transport.wire_bytes;
        if (number(node) < plan_.fabric.hosts.size()) {
          sent += share->transport.wire_bytes;
        } else {
          engines[node] = one_after_another(engines[node], share->slots);
        }
      }
      collective.wire_bytes += sent;
      return sent > Bytes{};
    };
    bool was_under_way = add_traffic(id);
    for (const Retry& retry : job.retries) {
      const auto began = [](const auto& share) { return share.second->started.has_value(); };
      if (std::ranges::none_of(shares_[number(retry.job)], began)) continue;
      if (was_under_way) collective.restarts.push_back(retry.cause);
      id = retry.job;
      was_under_way = add_traffic(id);
      job.algorithm = retry.algorithm;
      job.fallback =
          retry.fallback ? std::optional{retry.cause + ", and " + *retry.fallback} : std::nullopt;
      job.choice = retry.choice;
      job.recipes = retry.recipes;
    }
    for (const auto& [node, use] : engines)
      collective.switches.push_back({plan_.fabric.name(node), use});
    return id;
  }

  [[nodiscard]] hostagent::Inputs inputs_of(JobId id, const CollectiveJob& job) const {
    hostagent::Inputs inputs{job.shape(), job.reduction, plan_.data_seed, plan_.data};
    for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
      const auto& given = plan_.fabric.task(job.ranks[rank], id).input;
      if (given) inputs.given.emplace(static_cast<Rank>(rank), *given);
    }
    return inputs;
  }

  void add_job(JobId id, CollectiveJob job) {
    CollectiveResult& collective =
        result_.collectives.emplace_back(CollectiveResult{job.operation,
                                                          job.requested,
                                                          {},
                                                          {},
                                                          job.reduction,
                                                          std::ssize(job.ranks),
                                                          job.size,
                                                          job.start});
    const JobShares& shares = shares_[number(follow_attempts(id, job, collective))];
    collective.algorithm = job.algorithm;
    collective.fallback = job.fallback;
    collective.choice = job.choice;
    const JobShares& first = shares_[number(id)];
    collective.waiting =
        waiting_of(plan_.fabric, id, job, first, shares, result_.collectives.size() - 1,
                   outcome_.is_partial ? outcome_.end : kNever);
    if (training_.owns(id)) TrainingCollector::set_start(collective, job, first, result_.simulated);
    Time last;
    std::vector<std::span<const std::byte>> results;
    for (const NodeId rank : job.ranks) {
      const JobReport& share = *shares.at(rank);
      last = std::max(last, share.finished.value_or(kNever));
      results.emplace_back(share.received.bytes());
    }
    if (last != kNever) collective.time = last - collective.start;
    if (collective.time && plan_.payload == PayloadMode::kReal) {
      const hostagent::Inputs inputs = inputs_of(id, job);
      collective.accuracy = measure_accuracy(inputs, results);
      collective.wrong = job.operation == Operation::kAllToAll
                             ? count_misplaced(job, inputs, results)
                             : count_wrong(inputs, job.recipes, results);
      collective.checksum = checksum_of(job, results);
    }
    if (training_.owns(id)) {
      training_.examine(diagnosis_, id, collective, shares);
    } else {
      diagnosis_.examine(collective, shares);
    }
    result_.succeeded = result_.succeeded && collective.time && collective.wrong.value_or(0) == 0;
  }

  const Plan& plan_;
  const runtime::Outcome& outcome_;
  /// By job.
  std::vector<JobShares> shares_;
  Diagnosis diagnosis_;
  TrainingCollector training_;
  Result result_;
};

}  // namespace

std::optional<double> FlowResult::slowdown() const {
  if (!completion_time || !ideal_time) return std::nullopt;
  return in_nanoseconds(*completion_time) / in_nanoseconds(*ideal_time);
}

std::optional<double> FlowResult::goodput_gbps() const {
  return bytes_per_nanosecond(size * 8, completion_time);
}

std::optional<double> CollectiveResult::algbw() const { return bytes_per_nanosecond(size, time); }

std::optional<double> CollectiveResult::busbw() const {
  const auto rate = algbw();
  if (!rate || has_root(operation)) return rate;
  const std::int64_t passes = operation == Operation::kAllReduce ? 2 : 1;
  return *rate * static_cast<double>(passes * (ranks - 1)) / static_cast<double>(ranks);
}

Result collect(const Plan& plan, const runtime::Outcome& outcome) {
  return Collector{plan, outcome}.collect();
}

}  // namespace weft::experiment
