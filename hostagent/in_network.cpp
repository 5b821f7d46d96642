#include "hostagent/in_network.h"

#include <fmt/core.h>

#include "hostagent/tensor.h"

namespace weft::hostagent {
namespace {

class InNetworkTask final : public Task {
 public:
  InNetworkTask(const InNetworkRank& plan, const TaskContext& context)
      : verbs_(context.verbs),
        engine_(context.assignment.connections.front()),
        chunks_{context.assignment.size, plan.settings.chunk},
        credits_(plan.settings.slots),
        tensors_(context, plan.type, plan.rank) {}

  void start(Time /*now*/) override { send_on_credit(); }

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction != roce::Direction::kReceive) return;
    if (++results_ == chunks_.count()) finished_ = now;
    send_on_credit();
  }

  [[nodiscard]] bool is_done() const override { return finished_.has_value(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    report.received = std::move(tensors_.output);
    if (finished_) return;
    report.waits.push_back(
        {engine_.peer, fmt::format("result {} of {}", results_ + 1, chunks_.count())});
  }

 private:
  void send_on_credit() {
    for (; sent_ < std::min(results_ + credits_, chunks_.count()); ++sent_) {
      const Bytes offset = chunks_.offset(sent_);
      const Bytes size = chunks_.size(sent_);
      verbs_.post_receive(engine_.qpn, {.local = tensors_.output_extent.slice(offset, size)});
      verbs_.post_send(engine_.qpn, {.local = tensors_.input_extent.slice(offset, size),
                                     .immediate = static_cast<std::uint32_t>(sent_)});
    }
  }

  Verbs& verbs_;
  const roce::ConnectionPlan& engine_;
  sharp::Chunks chunks_;
  std::int64_t credits_;
  Tensors tensors_;
  std::int64_t sent_ = 0;
  std::int64_t results_ = 0;
  std::optional<Time> finished_;
};

}  // namespace

std::unique_ptr<Task> InNetworkRank::make(const TaskContext& context) const {
  return std::make_unique<InNetworkTask>(*this, context);
}

}  // namespace weft::hostagent
