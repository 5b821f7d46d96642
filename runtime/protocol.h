/// What `weft` and a daemon say to each other.
///
///     weft                                 daemon
///     DaemonSetup                      ->
///                                      <-  Reply: Ready
///     plan, optional CapturePlan       ->                      (any number of times)
///                                      <-  Reply: NodeReport
///
/// A `Failure` may take the place of any reply, and is the last.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/report.h"

namespace weft::runtime {

/// As many as Debian's DPDK is built for.
inline constexpr std::size_t kMostPorts = 32;

struct PortSetup {
  /// In the daemon's network namespace.
  std::string interface;
  /// The name of the node at the other end.
  std::string peer;

  WEFT_FIELDS(interface, peer)
};

struct DaemonSetup {
  /// The daemon has inherited this descriptor.
  int board_descriptor = -1;
  std::vector<PortSetup> ports;

  WEFT_FIELDS(board_descriptor, ports)
};

struct Ready {};

struct Failure {
  /// The experiment is at fault, not the machine.
  bool bad_input = false;
  std::string message;

  WEFT_FIELDS(bad_input, message)
};

using Reply = std::variant<Ready, NodeReport, Failure>;

}  // namespace weft::runtime
