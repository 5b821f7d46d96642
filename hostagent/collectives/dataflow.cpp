#include "hostagent/collectives/dataflow.h"

#include <fmt/core.h>

#include "roce/take_oldest.h"

namespace weft::hostagent {
namespace {

class DataflowStage final : public Stage {
 public:
  DataflowStage(const DataflowRank& plan, Share owed, const TaskContext& task,
                const StageContext& context)
      : plan_(plan),
        context_(context),
        job_(task.assignment.job),
        owed_(owed),
        scratch_(task, static_cast<std::uint32_t>(Location::Area::kScratch), plan.scratch,
                 roce::Access::kRemoteWrite),
        states_(plan.steps.size()),
        unfinished_(plan.steps.size()) {
    for (std::uint32_t index = 0; index < plan.steps.size(); ++index) {
      const DataflowStep& step = plan.steps[index];
      states_[index].done = step.offset;
      for (const std::uint32_t earlier : step.after) states_[earlier].followers.push_back(index);
      if (step.kind == Kind::kReceive) states_[index].arrivals.resize(plan.stripes);
      if (step.kind == Kind::kSend) states_[index].credits = window_of(step);
    }
    for (const roce::ConnectionPlan& connection : context.connections) {
      context.verbs.expect_immediates(connection.qpn);
    }
  }

  void supply(Time now, InputMark /*mark*/) override {
    started_ = true;
    for (std::uint32_t index = 0; index < states_.size(); ++index) woken_.push_back(index);
    handle_timer(now);
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction == roce::Direction::kSend) {
      ++states_[completion.id].credits;
      woken_.push_back(static_cast<std::uint32_t>(completion.id));
    } else {
      context_.verbs.post_receive(completion.qpn, {});
      receive(completion);
    }
    handle_timer(now);
  }

  void handle_timer(Time now) override {
    while (true) {
      if (const auto index = roce::take_oldest(woken_)) {
        advance(now, *index);
      } else if (deadline() <= now) {
        combine(roce::take_oldest(reducing_)->step);
      } else {
        return;
      }
    }
  }

  [[nodiscard]] Time deadline() const override {
    return reducing_.empty() ? kNever : reducing_.front().until;
  }
  [[nodiscard]] bool has_duties() const override { return unfinished_ > 0; }

  [[nodiscard]] Complaint complaint() const override {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      const DataflowStep& step = plan_.steps[index];
      if (step.kind == Kind::kCombine || states_[index].done == step.end()) continue;
      return {context_.connections[step.connection].peer,
              step.kind == Kind::kSend
                  ? "acknowledgements"
                  : fmt::format("message {} of {}", slices_done(index) + 1,
                                divide_up(step.size.count(), plan_.slice.count()))};
    }
    return {context_.connections.empty() ? NodeId{} : context_.connections.front().peer,
            "its own start"};
  }

 private:
  using Kind = DataflowStep::Kind;

  struct State {
    /// The offset in the tensor that it has reached.
    Bytes done;
    std::vector<std::uint32_t> followers;
    /// Of a receive: the slices that each of its connections has brought.
    std::vector<std::int64_t> arrivals;
    /// The slices that a send may post, or that a combine may hand to the reducer.
    std::int64_t credits = 1;
  };
  struct Reservation {
    Time until;
    std::uint32_t step;
  };

  [[nodiscard]] bool is_barrier() const { return plan_.shape.size == Bytes{}; }
  [[nodiscard]] std::int64_t slices_done(std::size_t index) const {
    return (states_[index].done - plan_.steps[index].offset) / plan_.slice;
  }
  [[nodiscard]] Share next_slice(std::uint32_t index) const {
    const Bytes done = states_[index].done;
    const DataflowStep& step = plan_.steps[index];
    const bool copies_input = step.kind == Kind::kCombine && step.after.empty();
    return {done, copies_input ? step.size : std::min(plan_.slice, step.end() - done)};
  }

  [[nodiscard]] std::int64_t window_of(const DataflowStep& send) const {
    const roce::ConnectionPlan& connection = context_.connections[send.connection];
    const Bytes flight = bytes_in(plan_.round_trip + connection.ack_delay, connection.line_rate);
    return divide_up((flight / send.sharers).count(), plan_.slice.count()) + 1;
  }

  [[nodiscard]] Memory memory_at(Location location, Share range) const {
    const std::array areas{&context_.input, &context_.output, &scratch_.memory};
    return areas[static_cast<std::size_t>(location.area)]->part(
        {range.offset + location.shift, range.size});
  }

  [[nodiscard]] bool may_take(const DataflowStep& step, Share slice) const {
    return std::ranges::all_of(step.after, [&](std::uint32_t index) {
      const DataflowStep& earlier = plan_.steps[index];
      const State& state = states_[index];
      if (earlier.kind == Kind::kSend) return state.done == earlier.end();
      // An earlier reduction has the reducer first, since peers wait for the rest of it.
      if (step.kind == Kind::kCombine && earlier.kind == Kind::kCombine && state.credits == 0) {
        return false;
      }
      return state.done >= std::min(slice.end(), earlier.end());
    });
  }

  /// By one slice, so that the sends on one connection take turns.
  void advance(Time now, std::uint32_t index) {
    const DataflowStep& step = plan_.steps[index];
    if (!started_ || step.kind == Kind::kReceive) return;
    State& state = states_[index];
    if (state.credits == 0 || state.done == step.end()) return;
    const Share slice = next_slice(index);
    if (!may_take(step, slice)) return;
    --state.credits;
    if (step.kind == Kind::kSend) {
      send(index, slice);
    } else if (step.sources.size() == 1 || is_barrier()) {
      combine(index);
    } else {
      const Bytes received = slice.size * (std::ssize(step.sources) - 1);
      reducing_.push_back({context_.reducer.reserve(now, received), index});
    }
  }

  void receive(const roce::Completion& completion) {
    const std::uint32_t index = completion.immediate.value_or(states_.size());
    if (index >= states_.size()) return;
    const DataflowStep& step = plan_.steps[index];
    State& state = states_[index];
    const std::size_t stripe =
        number(completion.qpn) - number(context_.connections[step.connection].qpn);
    if (stripe >= state.arrivals.size()) return;
    ++state.arrivals[stripe];
    while (state.done < step.end()) {
      const std::int64_t next = slices_done(index);
      if (state.arrivals[next % plan_.stripes] <= next / plan_.stripes) return;
      complete(index, next_slice(index));
    }
  }

  void send(std::uint32_t index, Share slice) {
    const DataflowStep& step = plan_.steps[index];
    roce::SendRequest request{.id = index, .immediate = step.receiver};
    if (!is_barrier()) {
      request.local = memory_at(step.sources.front(), slice).extent;
      const Bytes at = slice.offset + step.target.shift;
      request.remote =
          roce::region_of(job_, static_cast<std::uint32_t>(step.target.area), at + slice.size)
              .slice(at, slice.size);
    }
    const std::int64_t stripe = slices_done(index) % plan_.stripes;
    context_.verbs.post_send(context_.connections[step.connection + stripe].qpn, request);
    complete(index, slice);
  }

  void combine(std::uint32_t index) {
    const DataflowStep& step = plan_.steps[index];
    const Share slice = next_slice(index);
    if (context_.input.data != nullptr && !is_barrier()) {
      operands_.clear();
      for (const Location source : step.sources) operands_.push_back(memory_at(source, slice).data);
      const std::span<std::byte> out = memory_at(step.target, slice).bytes();
      if (operands_.size() == 1) {
        std::copy_n(operands_.front(), out.size(), out.data());
      } else {
        sharp::reduce(plan_.reduction, operands_, out);
      }
    }
    ++states_[index].credits;
    complete(index, slice);
  }

  void complete(std::uint32_t index, Share slice) {
    const DataflowStep& step = plan_.steps[index];
    State& state = states_[index];
    state.done = slice.end();
    if (state.done == step.end()) {
      --unfinished_;
    } else if (step.kind != Kind::kReceive) {
      woken_.push_back(index);
    }
    if (step.kind != Kind::kSend || state.done == step.end()) {
      woken_.insert(woken_.end(), state.followers.begin(), state.followers.end());
    }
    if (step.kind == Kind::kSend) return;
    const Share result = overlap(slice, owed_);
    if (step.target.area == Location::Area::kOutput && result.size > Bytes{}) {
      context_.on_result(result);
    }
  }

  const DataflowRank& plan_;
  StageContext context_;
  JobId job_;
  Share owed_;
  Registered scratch_;
  /// By step.
  std::vector<State> states_;
  std::size_t unfinished_;
  bool started_ = false;
  std::deque<std::uint32_t> woken_;
  /// In order of time, as the reducer serves them.
  std::deque<Reservation> reducing_;
  std::vector<const std::byte*> operands_;
};

}  // namespace

std::unique_ptr<Task> DataflowRank::make(const TaskContext& context) const {
  // Like any rank of a reduce but its root, a host that only serves is owed nothing.
  sharp::Shape own = shape;
  if (number(rank) >= shape.ranks) own.operation = sharp::Operation::kReduce;
  return make_one_stage_task(context, own, reduction, rank, [&](const StageContext& stage) {
    return std::make_unique<DataflowStage>(*this, own.owed_to(rank), context, stage);
  });
}

}  // namespace weft::hostagent
