/// A daemon's life in a standing fabric: it joins the supervisor, and then does as it is told.
#pragma once

#include <filesystem>

#include "runtime/daemon.h"

namespace weft::runtime {

/// Waits for the supervisor in `folder`. When that goes, the process restarts and waits again.
[[noreturn]] void serve_standing(const std::filesystem::path& folder, const std::string& name,
                                 const DaemonKind& kind);

}  // namespace weft::runtime
