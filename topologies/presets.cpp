#include "topologies/presets.h"

#include <array>

namespace weft::topologies {

std::span<const Preset> presets() {
  static constexpr auto kPresets = std::to_array<Preset>({
#include "presets.inc"
  });
  return kPresets;
}

}  // namespace weft::topologies
