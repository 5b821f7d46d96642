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

/// Pauses `held` for as long as a frame can, and resumes the rest of `changed`.
constexpr Pause pause_for(PrioritySet held, PrioritySet changed) {
  Pause pause{.priorities = held | changed};
  for (const Priority priority : held) pause.quanta[number(priority)] = kLongestPause;
  return pause;
}

/// How often such a pause is sent again, so that it never runs out.
constexpr Time pause_refresh_period(Rate rate) { return pause_time(kLongestPause, rate) / 2; }

FramePtr build_pause_frame(const MacAddress& source, const Pause& pause);

inline bool is_mac_control(const Frame& frame) {
  const auto* const type = find_header<Be16>(frame.header_bytes(), offsetof(EthernetHeader, type));
  return type != nullptr && type->value() == kEtherTypeMacControl;
}

std::optional<Pause> parse_pause_frame(const Frame& frame);

}  // namespace weft::roce
