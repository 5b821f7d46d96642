/// The names that a compose file gives, by which the other commands find what it made.
#pragma once

#include <string>

namespace weft::containers {

/// On every container, volume and network: the fabric's name.
inline constexpr const char* kFabricLabel = "weft.fabric";
/// On every container: "control", "host" or "switch".
inline constexpr const char* kRoleLabel = "weft.role";
/// On a node's container: its name.
inline constexpr const char* kNodeLabel = "weft.node";

/// The supervisor's service, and its role.
inline constexpr const char* kControl = "control";
/// Inside the supervisor's container.
inline constexpr int kContainerMetricsPort = 9477;

/// Unless WEFT_IMAGE names another.
std::string default_image();

}  // namespace weft::containers
