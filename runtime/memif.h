/// Ports on rings in shared memory, by DPDK's memif driver. They need no capability.
#pragma once

#include <memory>

#include "runtime/dpdk_port.h"

namespace weft::runtime {

/// Waits until every peer has connected, and leaves no socket in `setup.folder`. Connecting empties
/// the rings, so nobody may send until this has returned at both ends. From then on a link whose
/// peer dies merely falls silent. Call it at most once in a process's life.
std::vector<std::unique_ptr<Port>> open_memif_ports(const DaemonSetup& setup, rte_mempool& pool);

}  // namespace weft::runtime
