/// A node's address on the fabric, as people write it.
#pragma once

#include <fmt/core.h>

#include "roce/headers.h"

namespace weft::containers {

inline std::string address_text(NodeId node) {
  const std::uint32_t bits = number(roce::address_of(node));
  return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xff, bits >> 8 & 0xff, bits & 0xff);
}

}  // namespace weft::containers
