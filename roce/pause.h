/// The pause frame of priority flow control (IEEE 802.1Qbb).
#pragma once

#include "core/frame.h"
#include "roce/headers.h"

namespace weft::roce {

inline constexpr std::uint16_t kLongestPause = 0xffff;

/// A quantum is 512 bit times.
constexpr Time pause_time(std::uint16_t quanta, Rate rate) {
  return time_to_send(Bytes{64} * quanta, rate);
}

struct Pause {
  PrioritySet priorities;
  /// Zero resumes.
  std::array<std::uint16_t, kPriorities> quanta{};
};

FramePtr build_pause_frame(const MacAddress& source, const Pause& pause);

inline bool is_mac_control(const Frame& frame) {
  const auto* const type = find_header<Be16>(frame.header_bytes(), offsetof(EthernetHeader, type));
  return type != nullptr && type->value() == kEtherTypeMacControl;
}

std::optional<Pause> parse_pause_frame(const Frame& frame);

}  // namespace weft::roce
