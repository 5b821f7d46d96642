#include "hostagent/host.h"

#include "hostagent/buffered_port.h"
#include "hostagent/host_port.h"
#include "hostagent/nic.h"
#include "hostagent/routed_port.h"
#include "hostagent/tasks.h"

namespace weft::hostagent {
namespace {

template <class Port>
class Host final : public BuiltinHost {
 public:
  Host(const HostPlan& plan, NodeContext& context)
      : plan_(plan),
        context_(context),
        port_(plan, context),
        nic_(plan, context),
        tasks_(plan, nic_, context) {
    for (const LinkPlan& link : plan.node.links) {
      is_up_.push_back(link.changes.empty() || link.changes[0].at > Time{} || link.changes[0].up);
    }
  }

  void start() override {
    port_.start();
    tasks_.start();
  }

  void handle_frame(PortId port, FramePtr frame) override {
    port_.receive(port, std::move(frame), [this](const Frame& own) { deliver(own); });
    settle();
  }

  void handle_timer(Timer timer) override {
    if (timer.kind >= Tasks::kFirstTimerKind) {
      tasks_.handle_timer(timer);
    } else if (port_.handle_timer(timer, [this](const Frame& own) { deliver(own); })) {
      nic_.endpoint().handle_timer(context_.now());
    }
    settle();
  }

  void handle_stack_frame(FramePtr frame) override {
    port_.queue_stack_frame(std::move(frame));
    settle();
  }

  void handle_update(const HostUpdate& update) override {
    port_.handle_update(update);
    for (const LinkUpdate& link : update.links) {
      if (link.up) is_up_.at(number(link.port)) = *link.up;
    }
    settle();
  }

  [[nodiscard]] const HostPlan& plan() const override { return plan_; }
  [[nodiscard]] roce::Endpoint& endpoint() override { return nic_.endpoint(); }
  [[nodiscard]] bool has_link() const override { return std::ranges::count(is_up_, true) > 0; }

  void settle() override {
    while (const auto completion = nic_.endpoint().poll_completion()) {
      tasks_.handle_completion(*completion);
    }
    port_.transmit(nic_.endpoint());
  }

  [[nodiscard]] Bytes delivered() const override { return nic_.endpoint().delivered(); }
  [[nodiscard]] LiveCounters counters(Time now) const override {
    LiveCounters counters = port_.counters(now);
    nic_.endpoint().report(counters);
    return counters;
  }
  [[nodiscard]] bool has_work() const override { return tasks_.have_work(); }

  void prefetch_step(int step) override {
    port_.prefetch_step(step);
    tasks_.prefetch_step(step);
    nic_.endpoint().prefetch_step(step);
  }

  void read(Time at, Readings& readings) override {
    port_.read(at, readings);
    read_flows(plan_, readings, [&](roce::Qpn qpn) { return nic_.endpoint().delivered_on(qpn); });
  }

  NodeReport finish(Time end) override {
    NodeReport report{.jobs = report_connections(plan_, [&](roce::Qpn qpn, JobReport& job) {
                        nic_.endpoint().report(qpn, job);
                      })};
    port_.finish(end, nic_.endpoint().waiting(), report);
    nic_.endpoint().report(report);
    tasks_.finish(report.jobs);
    return report;
  }

 private:
  static_assert(ReceiveBuffer::kTimerKind < Tasks::kFirstTimerKind);

  void deliver(const Frame& frame) { nic_.endpoint().handle_frame(context_.now(), frame); }

  const HostPlan& plan_;
  NodeContext& context_;
  BufferedPort<Port> port_;
  Nic nic_;
  Tasks tasks_;
  /// By port.
  std::vector<bool> is_up_;
};

}  // namespace

std::unique_ptr<LiveNode<HostUpdate>> make_host(const HostPlan& plan, NodeContext& context) {
  if (plan.router) return std::make_unique<Host<RoutedPort>>(plan, context);
  return std::make_unique<Host<HostPort>>(plan, context);
}

}  // namespace weft::hostagent
