/// Standing fabrics on namespaces, as the commands outside see them: a detached
/// `weft serve --spawn`, with which all the rest dies.
#pragma once

#include "containers/supervisor.h"

namespace weft::containers::netns {

/// Returns once the fabric is ready, and calls `on_wait` meanwhile. If anything throws, nothing is
/// left. It takes the place of a killed fabric's remains.
void up(const SupervisorOptions& fabric, const std::optional<std::string>& metrics,
        const std::function<void()>& on_wait);
/// Returns once every process has ended and the folder has gone.
void down(const std::string& name);
/// Passes on the standard streams and signals, and returns the command's status as a shell would.
int exec(const std::string& name, const std::string& node, std::span<const std::string> command);

/// In the fabric's folder: what the supervisor and the daemons print, and the nodes' /etc/hosts.
inline constexpr const char* kLogFile = "log";
inline constexpr const char* kHostsFile = "hosts";

}  // namespace weft::containers::netns
