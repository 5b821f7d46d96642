/// Ports on rings in shared memory, by DPDK's memif driver. They need no capability.
#pragma once

#include <future>
#include <memory>

#include "runtime/dpdk_port.h"

namespace weft::runtime {

/// Waits until every peer has connected, and leaves no socket in `setup.folder`. Connecting empties
/// the rings, so nobody may send until this has returned at both ends.
std::vector<std::unique_ptr<Port>> open_memif_ports(const DaemonSetup& setup, rte_mempool& pool);

/// While this lives, the driver does not learn of a peer's death, and the link merely falls silent.
/// It would unmap the rings from DPDK's interrupt thread, under a burst that is using them; so that
/// thread, which has nothing else to do here, is kept waiting.
class ConnectionHold {
 public:
  ConnectionHold();

 private:
  /// The thread waits for its destruction.
  std::promise<void> release_;
};

}  // namespace weft::runtime
