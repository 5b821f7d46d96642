#include "hostagent/collectives/all_to_all.h"

#include "hostagent/tensor.h"

namespace weft::hostagent {
namespace {

class AllToAllTask final : public Task {
 public:
  AllToAllTask(const AllToAllRank& plan, const TaskContext& context)
      : plan_(plan),
        context_(context),
        own_(AllToAllRank::block_in(plan.ends, number(plan.rank))),
        tensors_(context,
                 {sharp::Operation::kAllToAll, context.assignment.size, std::ssize(plan.ends)},
                 {plan.type}, plan.rank, own_.size * std::ssize(plan.ends)),
        peers_(std::ssize(plan.ends) - 1) {
    for (const roce::ConnectionPlan& connection : context.assignment.connections) {
      context.verbs.post_receive(connection.qpn, {});
      arrived_.push_back(stripe_of(own_, std::ssize(arrived_)).size == Bytes{});
      missing_ += arrived_.back() ? 0 : 1;
    }
  }

  void start(Time now) override {
    started_ = true;
    const Memory kept = tensors_.output.memory.part({own_.size * number(plan_.rank), own_.size});
    std::ranges::copy(tensors_.input.memory.part(own_).bytes(), kept.data);
    for (std::int64_t i = 0; i < std::ssize(arrived_); ++i) {
      const std::size_t to = (number(plan_.rank) + 1 + i % peers_) % plan_.ends.size();
      send(i, AllToAllRank::block_in(plan_.ends, to));
    }
    if (missing_ == 0) finished_ = now;
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction != roce::Direction::kReceive) return;
    arrived_[context_.assignment.place_of(completion.qpn)] = true;
    if (--missing_ == 0 && started_) finished_ = now;
  }

  [[nodiscard]] bool is_done() const override { return finished_.has_value(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    report.received = tensors_.take_result();
    const auto late = std::find(arrived_.begin(), arrived_.end(), false);
    if (late == arrived_.end()) return;
    report.waits.push_back(
        {context_.assignment.connections[late - arrived_.begin()].peer, "its block"});
  }

 private:
  /// The part of a block that goes by a connection.
  [[nodiscard]] Share stripe_of(Share block, std::int64_t connection) const {
    const std::int64_t stripes = std::ssize(context_.assignment.connections) / peers_;
    return share_of(block.size, context_.mtu, stripes, connection / peers_);
  }

  /// The last message of a stripe has an immediate, which tells the receiver that all has come.
  void send(std::int64_t connection, Share block) const {
    const Share stripe = stripe_of(block, connection);
    const Bytes end = stripe.end();
    for (Bytes at = stripe.offset; at < end; at += roce::kLargestMessage) {
      const Bytes size = std::min(roce::kLargestMessage, end - at);
      roce::SendRequest request{
          .local = tensors_.input.memory.extent.slice(block.offset + at, size),
          .remote =
              tensors_.output.memory.extent.slice(block.size * number(plan_.rank) + at, size)};
      if (at + size == end) request.immediate = number(plan_.rank);
      context_.verbs.post_send(context_.assignment.connections[connection].qpn, request);
    }
  }

  const AllToAllRank& plan_;
  TaskContext context_;
  Share own_;
  Tensors tensors_;
  std::int64_t peers_;
  /// By connection.
  std::vector<bool> arrived_;
  std::int64_t missing_ = 0;
  bool started_ = false;
  std::optional<Time> finished_;
};

}  // namespace

std::unique_ptr<Task> AllToAllRank::make(const TaskContext& context) const {
  return std::make_unique<AllToAllTask>(*this, context);
}

}  // namespace weft::hostagent
