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

/// A change to a switch that is running. Its `latency` must stay as it is.
struct SwitchUpdate {
  std::vector<LinkUpdate> links;
  SwitchSettings settings;
  std::optional<topologies::RouteTable> routes;

  WEFT_FIELDS(links, settings, routes)
};

}  // namespace weft::switchd
