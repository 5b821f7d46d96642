#include "hostagent/collectives/ring.h"

#include <fmt/core.h>

namespace weft::hostagent {
namespace {

/// Walks the slices that the rank at `position` sends on a channel, step by step.
class SliceCursor {
 public:
  SliceCursor(const RingLayout& layout, std::int64_t channel, std::int64_t position)
      : layout_(layout), channel_(channel), position_(position) {
    enter_step();
  }

  [[nodiscard]] std::int64_t steps() const { return 2 * (layout_.ranks - 1); }
  [[nodiscard]] std::int64_t step() const { return step_; }
  [[nodiscard]] bool done() const { return step_ == steps(); }
  /// In the first half of the steps the receiver adds its own operand.
  [[nodiscard]] bool needs_reducing() const { return step_ < layout_.ranks - 1; }
  [[nodiscard]] Share slice() const { return {rest_.offset, std::min(rest_.size, layout_.slice)}; }

  void advance() {
    const Bytes size = slice().size;
    rest_ = {rest_.offset + size, rest_.size - size};
    if (rest_.size > Bytes{}) return;
    ++step_;
    enter_step();
  }

 private:
  void enter_step() {
    for (; !done(); ++step_) {
      rest_ = layout_.segment(channel_, (position_ + 2 * layout_.ranks - step_) % layout_.ranks);
      if (rest_.size > Bytes{}) return;
    }
  }

  const RingLayout& layout_;
  std::int64_t channel_;
  std::int64_t position_;
  std::int64_t step_ = 0;
  Share rest_;
};

class RingStage final : public Stage {
 public:
  RingStage(const RingLayout& layout, std::span<const std::int64_t> positions,
            const StageContext& context)
      : layout_(layout), context_(context) {
    const std::int64_t count = std::ssize(context.connections) / 2;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t position = positions[i % positions.size()];
      const SliceCursor incoming{layout_, i, position + layout.ranks - 1};
      channels_.push_back({context.connections[i], context.connections[count + i],
                           SliceCursor{layout_, i, position}, incoming, incoming});
      context.verbs.expect_immediates(channels_.back().from_previous.qpn);
    }
  }

  void supply(Time now, InputMark mark) override {
    supplied_ = mark;
    if (channels_.empty()) {
      std::ranges::copy(context_.input.bytes(), context_.output.data);
      context_.on_result({Bytes{}, layout_.size});
    }
    for (Channel& channel : channels_) {
      while (channel.sending.step() == 0 && mark.covers(0, channel.sending.slice())) {
        send(channel, context_.input);
      }
      accept(now, channel);
    }
    handle_timer(now);
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction != roce::Direction::kReceive) return;
    Channel& channel =
        channels_[number(completion.qpn) - number(channels_.front().from_previous.qpn)];
    context_.verbs.post_receive(channel.from_previous.qpn, {});
    ++channel.early;
    accept(now, channel);
    handle_timer(now);
  }

  void handle_timer(Time now) override {
    for (Channel& channel : channels_) {
      for (; !channel.ready.empty() && channel.ready.front() <= now; channel.ready.pop_front()) {
        forward(channel);
      }
    }
  }

  [[nodiscard]] Time deadline() const override {
    Time earliest = kNever;
    for (const Channel& channel : channels_) {
      if (!channel.ready.empty()) earliest = std::min(earliest, channel.ready.front());
    }
    return earliest;
  }

  [[nodiscard]] Complaint complaint() const override {
    const Channel& slowest = *std::ranges::min_element(
        channels_, {}, [](const Channel& channel) { return channel.arriving.step(); });
    return {slowest.from_previous.peer,
            fmt::format("step {} of {}", slowest.arriving.step() + 1, slowest.arriving.steps())};
  }

 private:
  struct Channel {
    const roce::ConnectionPlan& to_next;
    const roce::ConnectionPlan& from_previous;
    SliceCursor sending;
    /// The next slice to arrive, and the oldest that has arrived and not gone on.
    SliceCursor arriving;
    SliceCursor forwarding;
    /// For each slice between those two, when the host is through with it.
    Fifo<Time> ready;
    /// Slices that have come before this rank's own operand for them was ready.
    std::int64_t early = 0;
  };

  void accept(Time now, Channel& channel) const {
    for (SliceCursor& next = channel.arriving; channel.early > 0 && !next.done(); next.advance()) {
      if (!next.needs_reducing()) {
        channel.ready.push_back(now);
      } else if (supplied_.covers(next.step() + 1, next.slice())) {
        channel.ready.push_back(context_.reducer.reserve(now, next.slice().size));
      } else {
        return;
      }
      --channel.early;
    }
  }

  void forward(Channel& channel) {
    const Share slice = channel.forwarding.slice();
    const bool is_result = channel.forwarding.step() >= layout_.ranks - 2;
    if (channel.forwarding.needs_reducing()) context_.reduce_into_output(layout_.reduction, slice);
    channel.forwarding.advance();
    if (!channel.sending.done()) send(channel, context_.output);
    if (is_result) context_.on_result(slice);
  }

  // The result may overwrite a partial sum that is not acknowledged yet. By then the neighbour has
  // it, and drops a resent copy as a duplicate.
  void send(Channel& channel, const Memory& source) const {
    const Share slice = channel.sending.slice();
    context_.verbs.post_send(channel.to_next.qpn,
                             {.local = source.part(slice).extent,
                              .remote = context_.output.part(slice).extent,
                              .immediate = static_cast<std::uint32_t>(channel.sending.step())});
    channel.sending.advance();
  }

  RingLayout layout_;
  StageContext context_;
  std::deque<Channel> channels_;
  InputMark supplied_;
};

}  // namespace

RingLayout RingLayout::choose(sharp::Reduction reduction, Bytes size, std::int64_t ranks,
                              Bytes in_flight, const CollectiveSettings& settings,
                              const roce::NicSettings& nic, std::int64_t orders) {
  const Bytes step = size / ranks;
  std::int64_t channels = std::clamp<std::int64_t>(
      step / nic.mtu, 1, divide_up(settings.channels, orders) * orders * nic.qps);
  if (channels > orders) channels -= channels % orders;
  // A step that does not fill the links waits on store and forward, which short packets cut.
  const Bytes slice =
      step < in_flight
          ? std::clamp(Bytes{256} * (step / kibibytes(8)), Bytes{256}, nic.mtu)
          : std::clamp(nic.mtu * (step / (nic.mtu * channels * 16)), nic.mtu, kibibytes(64));
  return {reduction, size, ranks, channels, settings.slice.value_or(slice)};
}

std::unique_ptr<Stage> make_ring_stage(const RingLayout& layout,
                                       std::span<const std::int64_t> positions,
                                       const StageContext& context) {
  return std::make_unique<RingStage>(layout, positions, context);
}

std::unique_ptr<Task> RingRank::make(const TaskContext& context) const {
  return make_one_stage_task(
      context, {.size = layout.size, .ranks = layout.ranks}, layout.reduction, rank,
      [&](const StageContext& stage) { return make_ring_stage(layout, positions, stage); });
}

}  // namespace weft::hostagent
