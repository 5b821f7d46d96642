/// The settings that would relieve a congested port, given those that the run had.
#pragma once

#include "experiment/diagnosis/evidence.h"

namespace weft::experiment {

/// The queue at which marks begin, if `port`'s never grew far enough past it for many marks.
std::optional<Bytes> unreached_kmin(const Evidence& evidence, const PortResult& port);

/// These two follow "Try". The second is for a port that a NIC paused.
std::string congestion_remedy(const Evidence& evidence, const PortResult& port);
std::string nic_remedy(const PortResult& port);

}  // namespace weft::experiment
