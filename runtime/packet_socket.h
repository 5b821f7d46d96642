/// The socket options that lockstep needs and DPDK's af_packet driver does not offer.
#pragma once

#include <cstddef>
#include <string>

namespace weft::runtime {

/// Keeps this process's packet socket on `interface` for lockstep frames. The kernel then drops
/// frames without a `Trailer` before they take room in the ring, and accepts `ring_size` bytes at
/// once, where it would leave the rest of a burst in the ring until the next one.
void reserve_packet_socket(const std::string& interface, std::size_t ring_size);

}  // namespace weft::runtime
