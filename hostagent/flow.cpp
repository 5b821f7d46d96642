#include "hostagent/flow.h"

#include <fmt/core.h>

namespace weft::hostagent {
namespace {

/// Long enough for the RETH to cost under 0.01%.
constexpr Bytes kLongestMessage = kibibytes(256);

/// A flow with a duration finishes the messages that it has begun, so they are shorter.
constexpr Bytes kTimedMessage = kibibytes(64);
constexpr Bytes kEndless{std::numeric_limits<std::int64_t>::max()};

roce::Extent block_of(const TaskContext& context) {
  return roce::region_of(context.assignment.job, 0,
                         flow_block_size(context.assignment, context.mtu));
}

class Sender final : public Task {
 public:
  Sender(const TaskContext& context, bool announces_end)
      : flow_(context.assignment),
        announces_end_(announces_end),
        verbs_(context.verbs),
        block_(block_of(context)),
        memory_(buffer_for(context.payload, block_.size)) {
    fill_flow_block(context.data_seed, flow_.job, memory_.bytes());
    verbs_.register_region({block_, memory_.data()});
    const std::int64_t stripes = std::ssize(flow_.connections);
    for (std::int64_t i = 0; i < stripes; ++i) {
      stripes_.push_back(
          {.unposted = flow_.stop ? kEndless : share_of(flow_.size, context.mtu, stripes, i).size});
    }
  }

  void start(Time /*now*/) override {
    stop_ = flow_.stop.value_or(kNever);
    for (std::size_t i = 0; i < stripes_.size(); ++i) post(i);
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    const std::size_t index = flow_.place_of(completion.qpn);
    stripes_[index].outstanding -= completion.size;
    completed_ += completion.size;
    post(index);
    check_finished(now);
  }

  void handle_timer(Time now) override {
    if (now < stop_) return;
    stop_ = kNever;
    for (std::size_t i = 0; i < stripes_.size(); ++i) {
      stripes_[i].unposted = Bytes{};
      stripes_[i].outstanding -= verbs_.retract_sends(flow_.connections[i].qpn);
    }
    check_finished(now);
  }

  [[nodiscard]] Time deadline() const override { return stop_; }
  [[nodiscard]] bool is_done() const override { return finished_.has_value(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    report.completed = completed_;
    if (finished_ || (flow_.is_held && !report.started)) return;
    report.waits.push_back({flow_.connections.front().peer,
                            fmt::format("an acknowledgement, after {} bytes", completed_.count())});
  }

 private:
  struct Stripe {
    Bytes unposted;
    Bytes outstanding;
  };

  void check_finished(Time now) {
    const auto is_idle = [](const Stripe& stripe) { return stripe.outstanding == Bytes{}; };
    if (std::ranges::all_of(stripes_, is_idle)) finished_ = now;
  }

  /// Keeps more posted than the window lets out, so that the NIC never waits for the host.
  void post(std::size_t index) {
    Stripe& stripe = stripes_[index];
    const roce::ConnectionPlan& connection = flow_.connections[index];
    while (stripe.unposted > Bytes{} && stripe.outstanding < connection.window + block_.size) {
      const roce::Extent message = block_.slice(Bytes{}, std::min(stripe.unposted, block_.size));
      stripe.unposted -= message.size;
      stripe.outstanding += message.size;
      roce::SendRequest request{.local = message, .remote = message};
      if (announces_end_ && stripe.unposted == Bytes{}) request.immediate = 0;
      verbs_.post_send(connection.qpn, request);
    }
  }

  const Assignment& flow_;
  bool announces_end_;
  Verbs& verbs_;
  roce::Extent block_;
  Buffer memory_;
  std::vector<Stripe> stripes_;
  Bytes completed_;
  Time stop_ = kNever;
  std::optional<Time> finished_;
};

/// Writes complete at the sender alone, so the receiver only lends its memory, unless it is to
/// learn of the end.
class Receiver final : public Task {
 public:
  Receiver(const TaskContext& context, bool awaits_end)
      : memory_(buffer_for(context.payload, block_of(context).size)) {
    context.verbs.register_region({block_of(context), memory_.data(), roce::Access::kRemoteWrite});
    const auto& connections = context.assignment.connections;
    const std::int64_t stripes = std::ssize(connections);
    for (std::int64_t i = 0; awaits_end && i < stripes; ++i) {
      if (share_of(context.assignment.size, context.mtu, stripes, i).size == Bytes{}) continue;
      context.verbs.post_receive(connections[i].qpn, {});
      ++open_stripes_;
    }
  }

  void start(Time /*now*/) override {}
  void handle_completion(Time /*now*/, const roce::Completion& /*completion*/) override {
    --open_stripes_;
  }
  [[nodiscard]] bool is_done() const override { return open_stripes_ <= 0; }
  void finish(JobReport& report) override { report.received = std::move(memory_); }

 private:
  Buffer memory_;
  int open_stripes_ = 0;
};

}  // namespace

Bytes flow_block_size(const Assignment& flow, Bytes mtu) {
  if (flow.stop) return kTimedMessage;
  return std::min(kLongestMessage, share_of(flow.size, mtu, std::ssize(flow.connections), 0).size);
}

void fill_flow_block(std::uint64_t data_seed, JobId job, std::span<std::byte> block) {
  fill_input(sharp::DataType::kInt64, data_seed, Rank{number(job)}, Bytes{}, block);
}

std::unique_ptr<Task> FlowEnd::make(const TaskContext& context) const {
  if (sends) return std::make_unique<Sender>(context, announces_end);
  return std::make_unique<Receiver>(context, announces_end);
}

}  // namespace weft::hostagent
