#include "hostagent/collectives/ring_pass.h"

#include <fmt/core.h>

namespace weft::hostagent {
namespace {

/// The slices that wait for something, with neighbours of one block held as one range.
class SliceQueue {
 public:
  struct Slice {
    Rank owner{};
    Share range;
  };

  explicit SliceQueue(Bytes slice) : slice_(slice) {}

  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] Slice front() const {
    const auto& [owner, range] = runs_.front();
    return {owner, {range.offset, std::min(range.size, slice_)}};
  }
  void push(Slice more) {
    if (!empty() && runs_.back().owner == more.owner &&
        runs_.back().range.end() == more.range.offset) {
      runs_.back().range.size += more.range.size;
    } else {
      runs_.push_back(more);
    }
  }
  Slice pop() {
    const Slice first = front();
    Share& rest = runs_.front().range;
    rest = {first.range.end(), rest.size - first.range.size};
    if (rest.size == Bytes{}) runs_.pop_front();
    return first;
  }

 private:
  Bytes slice_;
  std::deque<Slice> runs_;
};

class RingPassStage final : public Stage {
 public:
  RingPassStage(const RingPassRank& plan, const StageContext& context)
      : plan_(plan), context_(context), reduces_(reduces(plan.shape.operation)) {
    const std::int64_t count = std::ssize(context.connections) / 2;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [previous, next] = plan.channels[i];
      Channel& channel = channels_.emplace_back(
          Channel{i, context.connections[i], context.connections[count + i],
                  reduces_ ? previous : plan.rank, reduces_ ? plan.rank : next,
                  SliceQueue{plan.slice}, SliceQueue{plan.slice}, SliceQueue{plan.slice}});
      for (std::int64_t owner = 0; owner < plan.shape.ranks; ++owner) {
        if (static_cast<Rank>(owner) == channel.starts) continue;
        channel.missing += slices_in(part_of(static_cast<Rank>(owner), channel));
      }
      const Share first = part_of(channel.starts, channel);
      if (slices_in(first) > 0) channel.outgoing.push({channel.starts, first});
      context.verbs.expect_immediates(channel.from_previous.qpn);
    }
  }

  void supply(Time now, InputMark /*mark*/) override {
    started_ = true;
    if (!reduces_ || channels_.empty()) {
      const Share own = plan_.shape.given_by(plan_.rank);
      std::ranges::copy(context_.input.part(own).bytes(), context_.output.part(own).data);
      if (own.size > Bytes{}) context_.on_result(own);
    }
    handle_timer(now);
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    const std::size_t place = number(completion.qpn) - number(context_.connections.front().qpn);
    Channel& channel = channels_[place % channels_.size()];
    if (completion.direction == roce::Direction::kSend) {
      --channel.posted;
    } else if (place >= channels_.size()) {
      context_.verbs.post_receive(channel.from_previous.qpn, {});
      take(channel, completion.immediate);
    }
    if (started_) advance(now, channel);
  }

  void handle_timer(Time now) override {
    for (Channel& channel : channels_) advance(now, channel);
  }

  [[nodiscard]] Time deadline() const override {
    Time earliest = kNever;
    for (const Channel& channel : channels_) earliest = std::min(earliest, channel.reduced_at);
    return earliest;
  }

  [[nodiscard]] bool has_duties() const override {
    return std::ranges::any_of(channels_, [](const Channel& channel) {
      return channel.missing > 0 || !channel.arrived.empty() || !channel.outgoing.empty();
    });
  }

  [[nodiscard]] Complaint complaint() const override {
    const Channel& slowest = *std::ranges::max_element(channels_, {}, &Channel::missing);
    if (slowest.missing > 0) {
      return {slowest.from_previous.peer, fmt::format("{} more messages", slowest.missing)};
    }
    return {std::ranges::max_element(channels_, {}, &Channel::posted)->to_next.peer,
            "acknowledgements"};
  }

 private:
  struct Channel {
    std::int64_t index;
    const roce::ConnectionPlan& to_next;
    const roce::ConnectionPlan& from_previous;
    /// The owners of the blocks whose way starts and ends at this rank.
    Rank starts;
    Rank ends;
    /// The rest of the block that is arriving.
    SliceQueue arriving;
    SliceQueue arrived;
    SliceQueue outgoing;
    /// When the host is through with the first slice that has arrived.
    Time reduced_at = kNever;
    /// In slices: yet to arrive, and sent but not acknowledged.
    std::int64_t missing = 0;
    std::int64_t posted = 0;
  };

  [[nodiscard]] Share part_of(Rank owner, const Channel& channel) const {
    return RingPassRank::part_of(plan_.shape, owner, std::ssize(plan_.channels), channel.index);
  }
  [[nodiscard]] bool is_barrier() const { return plan_.shape.size == Bytes{}; }
  [[nodiscard]] std::int64_t slices_in(Share part) const {
    return is_barrier() ? 1 : divide_up(part.size.count(), plan_.slice.count());
  }

  void take(Channel& channel, std::optional<std::uint32_t> immediate) const {
    if (!immediate || *immediate >= plan_.shape.ranks || channel.missing == 0) return;
    if (channel.arriving.empty()) {
      const auto owner = static_cast<Rank>(*immediate);
      const Share part = part_of(owner, channel);
      if (slices_in(part) == 0) return;
      channel.arriving.push({owner, part});
    }
    --channel.missing;
    channel.arrived.push(channel.arriving.pop());
  }

  void advance(Time now, Channel& channel) const {
    while (!channel.arrived.empty()) {
      if (reduces_ && channel.reduced_at == kNever) {
        channel.reduced_at = context_.reducer.reserve(now, channel.arrived.front().range.size);
      }
      if (reduces_ && channel.reduced_at > now) break;
      channel.reduced_at = kNever;
      pass_on(channel, channel.arrived.pop());
    }
    // Twice what the NIC may have under way, so that it never runs dry.
    const std::int64_t most = 2 * divide_up(channel.to_next.window.count(), plan_.slice.count());
    while (!channel.outgoing.empty() && channel.posted < most) send(channel);
  }

  void pass_on(Channel& channel, SliceQueue::Slice slice) const {
    if (reduces_) context_.reduce_into_output(plan_.reduction, slice.range);
    if (slice.owner != channel.ends) channel.outgoing.push(slice);
    if (!is_barrier() && (!reduces_ || slice.owner == channel.ends)) {
      context_.on_result(slice.range);
    }
  }

  void send(Channel& channel) const {
    const auto [owner, range] = channel.outgoing.pop();
    roce::SendRequest request{.immediate = number(owner)};
    if (!is_barrier()) {
      const Memory& source = owner == channel.starts ? context_.input : context_.output;
      request.local = source.part(range).extent;
      request.remote = context_.output.part(range).extent;
    }
    context_.verbs.post_send(channel.to_next.qpn, request);
    ++channel.posted;
  }

  const RingPassRank& plan_;
  StageContext context_;
  bool reduces_;
  bool started_ = false;
  std::deque<Channel> channels_;
};

}  // namespace

Share RingPassRank::part_of(const sharp::Shape& shape, Rank owner, std::int64_t channels,
                            std::int64_t channel) {
  const Share block = reduces(shape.operation) ? shape.owed_to(owner) : shape.given_by(owner);
  const Share part = share_of(block.size, Bytes{8}, channels, channel);
  return {block.offset + part.offset, part.size};
}

std::unique_ptr<Task> RingPassRank::make(const TaskContext& context) const {
  return make_one_stage_task(context, shape, reduction, rank, [&](const StageContext& stage) {
    return std::make_unique<RingPassStage>(*this, stage);
  });
}

}  // namespace weft::hostagent
