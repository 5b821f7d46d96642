/// A switch's aggregation engine: a RoCE endpoint whose trees share one ALU and one policy.
#pragma once

#include "sharp/settings.h"
#include "sharp/tree_node.h"

namespace weft::sharp {

struct EnginePlan {
  EngineSettings settings;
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
  struct Sum {
    Time done;
    Time busy;
    TreeNode* tree;
    std::int64_t chunk;
  };
  void make_progress(Time now);

  Rate alu_rate_;
  roce::Endpoint endpoint_;
  std::unique_ptr<SlotPolicy> policy_;
  std::deque<TreeNode> trees_;
  /// Those that will be given up, the first to go last.
  std::vector<TreeNode*> doomed_;
  /// By queue pair.
  std::vector<TreeNode*> owners_;
  /// First come, first served.
  Fifo<Sum> alu_;
  /// For all sums that it has been given.
  Time busy_;
};

}  // namespace weft::sharp
