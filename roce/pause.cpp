#include "roce/pause.h"

namespace weft::roce {
namespace {

constexpr MacAddress kMacControlAddress{0x01, 0x80, 0xc2, 0x00, 0x00, 0x01};
constexpr std::uint16_t kPfcOpcode = 0x0101;

struct PauseHeader {
  EthernetHeader ethernet;
  Be16 opcode;
  Be16 classes;
  std::array<Be16, kPriorities> quanta;
};

}  // namespace

FramePtr build_pause_frame(const MacAddress& source, const Pause& pause) {
  PauseHeader header{.ethernet = {kMacControlAddress, source, Be16{kEtherTypeMacControl}},
                     .opcode = Be16{kPfcOpcode}};
  unsigned classes = 0;
  for (const Priority priority : pause.priorities) {
    classes |= 1U << number(priority);
    header.quanta[number(priority)] = pause.quanta[number(priority)];
  }
  header.classes = static_cast<std::uint16_t>(classes);
  FramePtr frame = make_frame();
  frame->header_size = static_cast<std::uint8_t>(write_header(frame->header, 0, header));
  frame->housekeeping = true;
  return frame;
}

std::optional<Pause> parse_pause_frame(const Frame& frame) {
  const auto header = read_header<PauseHeader>(frame.header_bytes(), 0);
  if (!header || !is_mac_control(frame) || header->ethernet.destination != kMacControlAddress ||
      header->opcode.value() != kPfcOpcode) {
    return std::nullopt;
  }
  Pause pause;
  for (std::size_t priority = 0; priority < kPriorities; ++priority) {
    if ((header->classes.value() >> priority & 1) == 0) continue;
    pause.priorities.insert(static_cast<Priority>(priority));
    pause.quanta[priority] = header->quanta[priority].value();
  }
  return pause;
}

}  // namespace weft::roce
