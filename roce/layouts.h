/// `extensions_of` as a table, for the code that builds and parses every packet.
#pragma once

#include <array>

#include "roce/opcode.h"

namespace weft::roce {

struct Layout {
  Extensions extensions;
  /// Of the headers behind the BTH.
  std::uint8_t size = 0;
  bool defined = false;
};

/// By opcode.
inline constexpr auto kLayouts = [] {
  std::array<Layout, 256> layouts{};
  for (std::size_t opcode = 0; opcode < layouts.size(); ++opcode) {
    if (const auto extensions = extensions_of(static_cast<Opcode>(opcode))) {
      layouts[opcode] = {*extensions, static_cast<std::uint8_t>(extensions->size()), true};
    }
  }
  return layouts;
}();

}  // namespace weft::roce
