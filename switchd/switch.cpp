#include "switchd/switch.h"

#include "switchd/forwarder.h"
#include "switchd/ip_services.h"

namespace weft::switchd {
namespace {

enum EngineTimer : std::uint8_t { kEnginePipeline = Forwarder::kFirstFreeTimerKind, kEngineWake };

class Switch final : public LiveNode<SwitchUpdate> {
 public:
  Switch(const SwitchPlan& plan, NodeContext& context)
      : plan_(plan), context_(context), forwarder_(plan, context) {
    if (!plan.engine.trees.empty()) {
      engine_ = std::make_unique<sharp::Engine>(plan.node.id, plan.engine);
    }
  }

  void start() override { forwarder_.start(); }

  void handle_frame(PortId port, FramePtr frame) override {
    if (!forwarder_.forward_plainly(port, frame)) handle_any_frame(port, std::move(frame));
    serve_engine();
  }

  void handle_timer(Timer timer) override {
    if (timer.kind < Forwarder::kFirstFreeTimerKind) {
      forwarder_.handle_timer(timer);
    } else if (timer.kind == kEnginePipeline) {
      feed_engine(*engine_pipeline_.pop());
    } else {
      engine_alarm_.on_ring(context_.now());
      engine_->handle_timer(context_.now());
      engine_may_send_ = true;
    }
    serve_engine();
  }

  void handle_update(const SwitchUpdate& update) override {
    if (update.routes) forwarder_.handle_routes(*update.routes);
    forwarder_.handle_links(update.links);
    forwarder_.configure(update.settings, update.ports);
    serve_engine();
  }

  [[nodiscard]] Bytes delivered() const override { return Bytes{}; }

  [[nodiscard]] LiveCounters counters(Time now) const override {
    LiveCounters counters = forwarder_.counters(now);
    if (engine_) engine_->report(counters);
    return counters;
  }

  void prefetch_step(int step) override {
    forwarder_.prefetch_step(step);
    if (!engine_) return;
    if (step == 0) {
      prefetch(engine_.get(), sizeof *engine_);
    } else {
      engine_->endpoint().prefetch_step(step - 1);
    }
  }

  void read(Time at, Readings& readings) override { forwarder_.read(at, readings); }

  NodeReport finish(Time end) override {
    NodeReport report;
    forwarder_.finish(end, report);
    if (engine_) engine_->report(report);
    return report;
  }

 private:
  [[gnu::noinline]] void handle_any_frame(PortId port, FramePtr&& frame) {
    if (FramePtr own = forwarder_.handle_frame(port, std::move(frame))) {
      handle_local(std::move(own));
    }
  }

  /// A frame for the engine takes the pipeline's delay for its answer too, so that the engine's own
  /// frames hold no buffer while they are in the pipeline.
  void handle_local(FramePtr frame) {
    if (frame->icrc_state == IcrcState::kAbsent) {
      FramePtr answer = answer_locally(*frame, plan_.node.id);
      if (!answer) forwarder_.count_discard();
      forwarder_.originate(std::move(answer));
    } else if (!engine_) {
      forwarder_.count_discard();
    } else if (plan_.settings.latency == Time{}) {
      feed_engine(*frame);
    } else {
      engine_pipeline_.push(std::move(frame));
      context_.set_timer(context_.now() + plan_.settings.latency * 2, {.kind = kEnginePipeline});
    }
  }

  void feed_engine(const Frame& frame) {
    engine_->handle_frame(context_.now(), frame);
    engine_may_send_ = true;
  }

  /// Takes frames from the engine for as long as the buffer has room for them.
  void serve_engine() {
    if (engine_may_send_) send_from_engine();
  }

  [[gnu::noinline]] void send_from_engine() {
    engine_may_send_ = false;
    const Time now = context_.now();
    roce::Endpoint& endpoint = engine_->endpoint();
    Time next = kNever;
    for (const Priority priority : endpoint.waiting()) {
      while (endpoint.waiting().contains(priority)) {
        if (!forwarder_.has_room_for_engine(priority)) {
          engine_may_send_ = true;  // Look again after each event, since any may free room.
          break;
        }
        if (const Time ready = endpoint.ready_at(priority); ready > now) {
          next = std::min(next, ready);
          break;
        }
        forwarder_.originate(endpoint.poll_frame(now, priority));
      }
    }
    engine_alarm_.ring_by(context_, std::min(next, engine_->deadline()));
  }

  const SwitchPlan& plan_;
  NodeContext& context_;
  bool engine_may_send_ = false;
  Forwarder forwarder_;
  FrameQueue engine_pipeline_;
  std::unique_ptr<sharp::Engine> engine_;
  Alarm engine_alarm_{{.kind = kEngineWake}};
};

}  // namespace

std::unique_ptr<LiveNode<SwitchUpdate>> make_switch(const SwitchPlan& plan, NodeContext& context) {
  return std::make_unique<Switch>(plan, context);
}

}  // namespace weft::switchd
