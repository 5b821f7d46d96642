/// Nodes small enough to reason about, for testing the runtimes.
#pragma once

#include <functional>
#include <string>

#include "core/link.h"
#include "runtime/division.h"
#include "runtime/driver.h"

namespace weft::runtime {

/// `size` bytes that are no protocol's, of which the first is `tag`.
inline FramePtr toy_frame(std::uint8_t tag = 0, std::size_t size = 60) {
  FramePtr frame = make_frame();
  frame->header[0] = std::byte{tag};
  frame->header_size = static_cast<std::uint8_t>(std::min(size, Frame::kMaxHeader));
  frame->payload_size = static_cast<std::uint16_t>(size - frame->header_size);
  return frame;
}

inline std::uint8_t tag_of(const Frame& frame) {
  return std::to_integer<std::uint8_t>(frame.header[0]);
}

class ToyFabric {
 public:
  explicit ToyFabric(std::size_t nodes, std::uint64_t seed = 1) {
    for (std::size_t id = 0; id < nodes; ++id) plans.push_back({static_cast<NodeId>(id), seed});
  }

  void connect(std::size_t a, std::size_t b, Rate rate = gbps(100), Time delay = microseconds(1)) {
    const auto port_a = static_cast<PortId>(plans[a].links.size());
    const auto port_b = static_cast<PortId>(plans[b].links.size());
    plans[a].links.push_back({plans[b].id, port_b, rate, delay});
    plans[b].links.push_back({plans[a].id, port_a, rate, delay});
  }

  [[nodiscard]] std::vector<const NodePlan*> nodes() const {
    std::vector<const NodePlan*> all;
    for (const NodePlan& plan : plans) all.push_back(&plan);
    return all;
  }

  /// As if every node had work.
  [[nodiscard]] Division divided(std::uint32_t threads = 1) const {
    std::vector<NodeId> all;
    for (const NodePlan& plan : plans) all.push_back(plan.id);
    return divide(nodes(), all, 1, threads);
  }

  std::vector<NodePlan> plans;
};

/// What a `ScriptedNode` does.
struct Script {
  std::function<void(NodeContext&)> on_start = [](NodeContext&) {};
  std::function<void(NodeContext&, PortId, const Frame&)> on_frame = [](auto&&...) {};
  std::function<void(NodeContext&, Timer)> on_timer = [](auto&&...) {};
  std::function<void(NodeContext&, Time)> on_finish = [](auto&&...) {};
};

class ScriptedNode final : public Node {
 public:
  ScriptedNode(const Script& script, NodeContext& context) : script_(script), context_(context) {}

  /// The script outlives the node.
  static NodeFactory following(const Script& script) {
    return
        [&script](NodeContext& context) { return std::make_unique<ScriptedNode>(script, context); };
  }

  void start() override { script_.on_start(context_); }
  void handle_frame(PortId port, FramePtr frame) override {
    script_.on_frame(context_, port, *frame);
  }
  void handle_timer(Timer timer) override { script_.on_timer(context_, timer); }
  [[nodiscard]] Bytes delivered() const override { return {}; }
  NodeReport finish(Time end) override {
    script_.on_finish(context_, end);
    return {};
  }

 private:
  const Script& script_;
  NodeContext& context_;
};

/// A driver whose frames go nowhere.
class LoneDriver final : public NodeDriver {
 public:
  explicit LoneDriver(const Script& script, const NodePlan& plan = {})
      : NodeDriver(plan, ScriptedNode::following(script), nullptr) {}

  void send(PortId port, FramePtr frame, Time arrival) override {
    note_departure(port, *frame, arrival);
  }
};

/// Sends frames on random walks of `kHops` links. Its report is a digest of all that it saw, in
/// order, and its choices follow from that digest, so that any difference spreads.
class Gossip final : public Node {
 public:
  static constexpr std::uint8_t kHops = 5;

  Gossip(const NodePlan& plan, int frames, NodeContext& context)
      : plan_(plan), frames_(frames), context_(context), idle_from_(plan.links.size()) {
    note(plan.seed, plan.id);
  }

  void start() override {
    for (int frame = 0; frame < frames_; ++frame) pass_on(kHops);
    context_.set_timer({}, {.housekeeping = true});
  }

  void handle_frame(PortId port, FramePtr frame) override {
    note(port, tag_of(*frame), frame->size().count());
    delivered_ += frame->size();
    if (tag_of(*frame) == 1) return;
    const Time delay = digest_ % 3 == 0 ? nanoseconds(500) : Time{};
    context_.set_timer(context_.now() + delay, {.index = tag_of(*frame) - 1U});
  }

  void handle_timer(Timer timer) override {
    note(timer.index);
    if (!timer.housekeeping) return pass_on(static_cast<std::uint8_t>(timer.index));
    context_.set_timer(context_.now() + microseconds(70), timer);
    FramePtr refresh = toy_frame(1);
    refresh->housekeeping = true;
    send(std::move(refresh));
  }

  [[nodiscard]] Bytes delivered() const override { return delivered_; }

  NodeReport finish(Time end) override {
    note(end.count());
    return {.frames_sent = work_sent_, .discards = static_cast<std::int64_t>(digest_)};
  }

 private:
  void note(auto... values) { digest_ = hash(digest_, context_.now().count(), values...); }

  void pass_on(std::uint8_t hops) {
    note(++work_sent_);
    send(toy_frame(hops, (digest_ & 8) == 0 ? 60 : 1000));
  }

  void send(FramePtr frame) {
    const std::size_t port = scale_hash(digest_, plan_.links.size());
    const LinkPlan& link = plan_.links[port];
    Time& idle_from = idle_from_[port];
    idle_from = std::max(idle_from, context_.now()) + time_to_send(frame->wire_size(), link.rate);
    context_.send(static_cast<PortId>(port), std::move(frame), idle_from + link.delay);
  }

  const NodePlan& plan_;
  int frames_;
  NodeContext& context_;
  std::vector<Time> idle_from_;
  std::uint64_t digest_ = 0;
  std::int64_t work_sent_ = 0;
  Bytes delivered_;
};

}  // namespace weft::runtime
