/// Frames as the bytes on a real port or in a capture, and their ICRC.
#pragma once

#include <span>

#include "core/frame.h"

namespace weft::roce {

/// The invariant CRC of a RoCEv2 frame. Under `payload: none` the payload counts as zeros.
std::uint32_t compute_icrc(const Frame& frame);

/// True unless the frame came with an ICRC that is wrong.
inline bool icrc_holds(const Frame& frame) {
  return frame.icrc_state != IcrcState::kCarried || frame.icrc == compute_icrc(frame);
}

/// Fills `out`, which is `frame.size()` long. Computes the ICRC only for a frame that has none yet.
void write_frame(const Frame& frame, std::span<std::byte> out);

/// Takes any bytes. What is not RoCEv2 becomes a frame without an ICRC, which no endpoint accepts.
/// Null if the bytes are too few or too many for a frame.
/// With a loan the payload stays where it is. The loan is ended in any case.
FramePtr read_frame(std::span<const std::byte> bytes, Loan loan = {});

}  // namespace weft::roce
