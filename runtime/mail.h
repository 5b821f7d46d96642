/// Frames on their way from one part of a simulation to another. They go as copies, so that parts
/// share no memory, whether they are threads or ranks.
#pragma once

#include <cstring>
#include <string>

#include "core/frame.h"
#include "runtime/windows.h"

namespace weft::runtime {

/// Only Weft's own parts write it, all from one build, so it is read unchecked.
using Mail = std::string;

/// A port, as the part that holds its node knows it.
struct PortAddress {
  /// Among the part's nodes of its side.
  std::uint32_t place = 0;
  PortId port{};
  Side side = Side::kFirst;
};

struct Envelope {
  Time arrival;
  PortAddress to;
  std::uint32_t icrc;
  std::uint16_t payload_size;
  std::uint8_t header_size;
  std::uint8_t annex_size;
  IcrcState icrc_state;
  Priority priority;
  bool housekeeping;
  bool has_payload;
  std::array<std::byte, Frame::kMaxHeader> header;
};

inline void post_frame(Mail& mail, Time arrival, PortAddress to, const Frame& frame) {
  const auto append = [&](const void* bytes, std::size_t size) {
    mail.append(static_cast<const char*>(bytes), size);
  };
  const Envelope envelope{arrival,
                          to,
                          frame.icrc,
                          frame.payload_size,
                          frame.header_size,
                          frame.annex_size,
                          frame.icrc_state,
                          frame.priority,
                          frame.housekeeping,
                          frame.payload.data() != nullptr,
                          frame.header};
  append(&envelope, sizeof envelope);
  if (frame.annex_size != 0) append(frame.annex.get(), sizeof(AnnexBlock));
  if (envelope.has_payload) append(frame.payload.data(), frame.payload_size);
}

/// Calls `deliver(arrival, address, frame)` for each frame, and empties the mail.
void open_mail(Mail& mail, auto&& deliver) {
  for (std::size_t at = 0; at < mail.size();) {
    const auto take = [&](std::size_t size) { return &mail[std::exchange(at, at + size)]; };
    Envelope envelope;
    std::memcpy(&envelope, take(sizeof envelope), sizeof envelope);
    FramePtr frame = make_frame();
    frame->icrc = envelope.icrc;
    frame->payload_size = envelope.payload_size;
    frame->header_size = envelope.header_size;
    frame->annex_size = envelope.annex_size;
    frame->icrc_state = envelope.icrc_state;
    frame->priority = envelope.priority;
    frame->housekeeping = envelope.housekeeping;
    frame->header = envelope.header;
    if (envelope.annex_size != 0) {
      frame->annex = make_annex();
      std::memcpy(frame->annex.get(), take(sizeof(AnnexBlock)), sizeof(AnnexBlock));
    }
    if (envelope.has_payload) {
      const std::size_t size = envelope.payload_size;
      frame->payload = Payload{std::as_bytes(std::span{take(size), size})};
    }
    deliver(envelope.arrival, envelope.to, std::move(frame));
  }
  mail.clear();
}

}  // namespace weft::runtime
