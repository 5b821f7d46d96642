/// The supervisor as a process: its lock, its metrics, its signals, and perhaps its daemons.
#pragma once

#include "containers/supervisor.h"
#include "runtime/descriptor.h"

namespace weft::containers {

/// Serves until SIGINT, SIGTERM or SIGHUP, and then ends the process with status 0. With `spawn` it
/// starts each daemon in network and PID namespaces of its own. `metrics` is as `--metrics`.
[[noreturn]] void run_service(const SupervisorOptions& fabric,
                              const std::optional<std::string>& metrics, bool spawn);

/// Copies bytes both ways between the standard streams and `socket`, until either side closes.
void bridge_standard_streams(const runtime::Descriptor& socket);

}  // namespace weft::containers
