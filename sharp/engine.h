/// A switch's aggregation engine: a RoCE endpoint whose trees share one ALU.
#pragma once

#include "sharp/tree_node.h"

namespace weft::sharp {

struct EnginePlan {
  SharpSettings settings;
  roce::NicSettings nic;
  PayloadMode payload = PayloadMode::kReal;
  /// In the order of their queue pair numbers.
  std::vector<TreeNodePlan> trees;

  WEFT_FIELDS(settings, nic, payload, trees)
};

class Engine {
 public:
  /// Keeps `plan` by reference.
  Engine(NodeId node, const EnginePlan& plan);

  /// Consumes every frame at once, so that no pause ever waits on the engine.
  void handle_frame(Time now, const Frame& frame);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const;

  /// Where the switch takes the engine's frames from, when it has room.
  [[nodiscard]] roce::Endpoint& endpoint() { return endpoint_; }

  void report(NodeReport& report) const;
  void report(LiveCounters& counters) const;

 private:
  struct Operation {
    Time done;
    TreeNode* tree;
  };
  void make_progress(Time now);

  Rate alu_rate_;
  roce::Endpoint endpoint_;
  std::deque<TreeNode> trees_;
  /// By queue pair.
  std::vector<TreeNode*> owners_;
  /// First come, first served.
  std::deque<Operation> alu_;
};

}  // namespace weft::sharp
