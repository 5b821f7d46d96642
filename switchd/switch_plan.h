/// All that a switch is built from.
#pragma once

#include "sharp/engine.h"
#include "switchd/settings.h"
#include "topologies/routes.h"

namespace weft::switchd {

struct SwitchPlan {
  NodePlan node;
  SwitchSettings settings;
  /// Of all that the fabric's endpoints send.
  Bytes largest_frame;
  /// In order of time, the first from zero.
  std::vector<topologies::RouteTable> routes;
  /// A switch without trees has no engine.
  sharp::EnginePlan engine;

  WEFT_FIELDS(node, settings, largest_frame, routes, engine)
};

}  // namespace weft::switchd
