#include "hostagent/collectives/hierarchical.h"

#include "hostagent/collectives/server_exchange.h"

namespace weft::hostagent {
namespace {

class HierarchicalTask final : public Task {
 public:
  HierarchicalTask(const HierarchicalRank& plan, const TaskContext& context)
      : plan_(plan),
        assignment_(context.assignment),
        peers_(plan.shards.count - 1),
        tensors_(context, {.size = plan.shards.total, .ranks = plan.ranks}, plan.layout.reduction,
                 plan.rank),
        output_(tensors_.output.memory.part(plan.shards.at(plan.place))),
        scatter_(plan, context, tensors_.input.memory),
        gather_(plan, context, tensors_.output.memory),
        summed_(plan.shards.pieces(plan.place).count()),
        mark_{0, taken_at(plan.place, 0).offset} {
    const auto connections = std::span{assignment_.connections}.subspan(2 * peers_);
    if (connections.empty()) return;
    const StageContext stage{connections,     context.verbs,
                             context.reducer, scatter_.sum(),
                             output_,         [this](Share part) { gather_.share(part); }};
    middle_ = plan.in_network ? make_in_network_stage(*plan.in_network, stage)
                              : make_ring_stage(layout_of(plan.place), {&plan.position, 1}, stage);
  }

  void start(Time now) override {
    scatter_.start(now, [this](std::int64_t shard) { return pieces_by_urgency(shard); });
    handle_timer(now);
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    const auto index = static_cast<std::int64_t>(assignment_.place_of(completion.qpn));
    if (index >= 2 * peers_) {
      middle_->handle_completion(now, completion);
    } else if (completion.direction != roce::Direction::kReceive) {
      return;
    } else if (index < peers_) {
      scatter_.handle_receive(now, completion);
    } else {
      gather_.handle_receive(completion);
    }
    handle_timer(now);
  }

  void handle_timer(Time now) override {
    while (const auto piece = scatter_.poll_piece(now)) take_sum(now, *piece);
    if (middle_) middle_->handle_timer(now);
    if (gather_.is_done() && !finished_) finished_ = now;
  }

  [[nodiscard]] Time deadline() const override {
    return std::min(scatter_.deadline(), middle_ ? middle_->deadline() : kNever);
  }
  [[nodiscard]] bool is_done() const override { return finished_.has_value(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    report.received = tensors_.take_result();
    if (!finished_) report.waits.push_back(complaint());
  }

 private:
  [[nodiscard]] RingLayout layout_of(std::int64_t shard) const {
    RingLayout layout = plan_.layout;
    layout.size = plan_.shards.at(shard).size;
    return layout;
  }

  /// What the middle step takes of a shard at one of its steps. All rails have the same order of
  /// servers, so this rank's position is that of every rank of its server.
  [[nodiscard]] Share taken_at(std::int64_t shard, std::int64_t step) const {
    const std::int64_t ranks = plan_.layout.ranks;
    return layout_of(shard).segments((plan_.position + ranks - step % ranks) % ranks);
  }

  [[nodiscard]] std::vector<std::int64_t> pieces_by_urgency(std::int64_t shard) const {
    const Bytes size = plan_.shards.piece;
    std::vector<bool> listed(plan_.shards.pieces(shard).count());
    std::vector<std::int64_t> pieces;
    for (std::int64_t step = 0; step < plan_.layout.ranks; ++step) {
      const Share part = taken_at(shard, step);
      if (part.size == Bytes{}) continue;
      for (std::int64_t piece = part.offset / size; size * piece < part.end(); ++piece) {
        if (!listed[piece]) pieces.push_back(piece);
        listed[piece] = true;
      }
    }
    return pieces;
  }

  void take_sum(Time now, std::int64_t piece) {
    if (summed_[piece]) return;
    summed_[piece] = true;
    if (!middle_) {
      const Share part = plan_.shards.piece_at(plan_.place, piece);
      std::ranges::copy(scatter_.sum().part(part).bytes(), output_.part(part).data);
      return gather_.share(part);
    }
    while (mark_.step < plan_.layout.ranks) {
      const Share part = taken_at(plan_.place, mark_.step);
      if (mark_.end >= part.end()) {
        mark_ = {mark_.step + 1, taken_at(plan_.place, mark_.step + 1).offset};
      } else if (const std::int64_t next = mark_.end / plan_.shards.piece; summed_[next]) {
        mark_.end = plan_.shards.piece * (next + 1);
      } else {
        break;
      }
    }
    middle_->supply(now, mark_);
  }

  [[nodiscard]] Complaint complaint() const {
    if (std::find(summed_.begin(), summed_.end(), false) != summed_.end()) {
      return {scatter_.laggard(), "operands"};
    }
    if (middle_ && !gather_.has_shard(plan_.place)) return middle_->complaint();
    std::int64_t peer = 1;
    const auto place = [&] { return (plan_.place + peer) % plan_.shards.count; };
    while (peer < peers_ && gather_.has_shard(place())) ++peer;
    return {gather_.host(place()), "its shard of the result"};
  }

  const HierarchicalRank& plan_;
  const Assignment& assignment_;
  std::int64_t peers_;
  Tensors tensors_;
  /// Over the rank's own shard.
  Memory output_;
  ReduceScatter scatter_;
  std::unique_ptr<Stage> middle_;
  AllGather gather_;
  /// By piece.
  std::vector<bool> summed_;
  InputMark mark_;
  std::optional<Time> finished_;
};

}  // namespace

// Short enough that filling and draining the pipeline take under 1% of a large tensor's time.
Shards Shards::choose(Bytes total, std::int64_t count, Bytes mtu) {
  return {total, count, std::clamp(mtu * (total / (mtu * count * 512)), mtu, kibibytes(32))};
}

std::unique_ptr<Task> HierarchicalRank::make(const TaskContext& context) const {
  return std::make_unique<HierarchicalTask>(*this, context);
}

}  // namespace weft::hostagent
