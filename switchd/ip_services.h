/// The answers that a router owes to ordinary IP traffic: echo, port unreachable and time exceeded.
#pragma once

#include "core/frame.h"

namespace weft::switchd {

/// For a packet to `self`: an echo reply, or "port unreachable" for UDP. Null for anything else.
FramePtr answer_locally(const Frame& frame, NodeId self);
/// Null where RFC 1812 forbids an ICMP error: for another one, and for a later fragment.
FramePtr time_exceeded(const Frame& frame, NodeId self);

}  // namespace weft::switchd
