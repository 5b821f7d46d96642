/// Ports on a node's veths, by DPDK's af_packet driver.
#pragma once

#include <memory>

#include "runtime/dpdk_port.h"

namespace weft::runtime {

/// Unless its peer is foreign, a port takes in only frames with a `Trailer`.
std::vector<std::unique_ptr<Port>> open_af_packet_ports(const DaemonSetup& setup,
                                                        rte_mempool& pool);

}  // namespace weft::runtime
