/// What goes into a run and what comes out of it, whichever runtime drives it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/node.h"

namespace weft::runtime {

/// Builds a node from its plan. The node keeps the context.
using NodeFactory = std::function<std::unique_ptr<Node>(NodeContext&)>;

struct CapturePlan {
  std::string path;
  /// By port.
  std::vector<std::string> port_names;

  WEFT_FIELDS(path, port_names)
};

struct Progress {
  Time now;
  Bytes delivered;
};

struct RunOptions {
  std::map<NodeId, CapturePlan> captures;
  /// Called a few times a second. It may throw to end the run.
  std::function<void(Progress)> on_progress;
};

struct Outcome {
  /// When the last frame arrived, flow control aside.
  Time end;
  /// By node.
  std::vector<NodeReport> nodes;
};

}  // namespace weft::runtime
