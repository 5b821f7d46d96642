#include "runtime/simulation.h"

#include <bit>
#include <chrono>

#include "runtime/driver.h"

namespace weft::runtime {
namespace {

/// A tournament tree of each node's next event, so that idle nodes cost a window nothing.
class Agenda {
 public:
  explicit Agenda(std::size_t nodes) : leaves_(std::bit_ceil(nodes)), tree_(2 * leaves_, kNever) {}

  [[nodiscard]] Time earliest() const { return tree_[1]; }

  void bring_forward(NodeId node, Time at) {
    for (std::size_t i = leaves_ + number(node); i > 0 && at < tree_[i]; i /= 2) tree_[i] = at;
  }

  /// Calls `run` on each node with an event before `end`; it returns the node's next event.
  void run_due(Time end, auto&& run, std::size_t subtree = 1) {
    if (tree_[subtree] >= end) return;
    if (subtree >= leaves_) {
      tree_[subtree] = run(subtree - leaves_);
      return;
    }
    run_due(end, run, 2 * subtree);
    run_due(end, run, 2 * subtree + 1);
    tree_[subtree] = std::min(tree_[2 * subtree], tree_[2 * subtree + 1]);
  }

 private:
  std::size_t leaves_;
  std::vector<Time> tree_;
};

class LocalDriver;
using Drivers = std::vector<std::unique_ptr<LocalDriver>>;

class LocalDriver final : public NodeDriver {
 public:
  LocalDriver(const SimulatedNode& node, const CapturePlan* capture, const Drivers& all,
              Agenda& agenda)
      : NodeDriver(*node.plan, node.factory, capture),
        links_(node.plan->links),
        all_(all),
        agenda_(agenda) {}

 private:
  void carry(PortId port, FramePtr frame, Time arrival) override {
    const LinkPlan& link = links_[number(port)];
    all_[number(link.peer)]->inject(link.peer_port, std::move(frame), arrival);
    agenda_.bring_forward(link.peer, arrival);
  }

  std::span<const LinkPlan> links_;
  const Drivers& all_;
  Agenda& agenda_;
};

/// Calls the progress hook a few times a second, and reads the clock seldom.
class ProgressTicker {
 public:
  void tick(const RunOptions& options, Time now, const Drivers& drivers) {
    if (++windows_ % 64 != 0 || !options.on_progress || Clock::now() < due_) return;
    due_ = Clock::now() + kPeriod;
    Progress progress{.now = now};
    for (const auto& driver : drivers) progress.delivered += driver->delivered();
    options.on_progress(progress);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{200};

  std::uint64_t windows_ = 0;
  Clock::time_point due_ = Clock::now() + kPeriod;
};

}  // namespace

Outcome simulate(std::span<const SimulatedNode> nodes, const RunOptions& options) {
  Agenda agenda{nodes.size()};
  Drivers drivers;
  std::vector<const NodePlan*> plans;
  for (const SimulatedNode& node : nodes) {
    const auto capture = options.captures.find(node.plan->id);
    drivers.push_back(std::make_unique<LocalDriver>(
        node, capture == options.captures.end() ? nullptr : &capture->second, drivers, agenda));
    plans.push_back(node.plan);
  }

  Outlook fabric;
  for (const NodePlan* plan : plans) {
    LocalDriver& driver = *drivers[number(plan->id)];
    driver.start();
    agenda.bring_forward(plan->id, driver.next_event());
    fabric.merge(driver.outlook());
  }
  fabric.next = agenda.earliest();

  const WindowRule rule{plans};
  ProgressTicker ticker;
  while (const auto end = rule.window_end(fabric)) {
    agenda.run_due(*end, [&](std::size_t node) {
      drivers[node]->advance_until(*end);
      fabric.merge(drivers[node]->outlook());
      return drivers[node]->next_event();
    });
    fabric.next = agenda.earliest();
    ticker.tick(options, *end, drivers);
  }

  Outcome outcome{.end = fabric.last_arrival};
  for (const auto& driver : drivers) outcome.nodes.push_back(driver->finish(fabric));
  return outcome;
}

}  // namespace weft::runtime
