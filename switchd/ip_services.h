/// The answers that a router owes to ordinary IP traffic: ARP, echo and time exceeded.
#pragma once

#include "core/frame.h"
#include "roce/headers.h"

namespace weft::switchd {

/// The node that an ARP request asks for. Nothing for other frames, and for a sender that asks for
/// itself.
std::optional<NodeId> arp_target(const Frame& frame);
/// Needs `arp_target`. Names `mac` as the way to the target (proxy ARP, RFC 1027).
FramePtr answer_arp(const Frame& request, const roce::MacAddress& mac);

/// For a packet to `self`: an echo reply, or "port unreachable" for UDP. Null for anything else.
FramePtr answer_locally(const Frame& frame, NodeId self);
/// Null where RFC 1812 forbids an ICMP error: for another one, and for a later fragment.
FramePtr time_exceeded(const Frame& frame, NodeId self);

}  // namespace weft::switchd
