/// The bytes that follow every frame on a lockstep link. Other parsers take them for padding.
#pragma once

#include <boost/endian/buffers.hpp>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "core/units.h"

namespace weft::runtime {

struct Trailer {
  static constexpr std::size_t kSize = 16;
  /// "WEFT", in the last four bytes.
  static constexpr std::uint32_t kMagic = 0x57454654;

  Time arrival;
  /// Counts the frames of one direction of one link, and wraps.
  std::uint32_t sequence = 0;

  /// Into the last `kSize` bytes.
  void write(std::span<std::byte> bytes) const {
    Layout layout{};
    layout.arrival_ps = arrival.count();
    layout.sequence = sequence;
    layout.magic = kMagic;
    std::memcpy(bytes.last<kSize>().data(), &layout, kSize);
  }

  /// Takes any bytes.
  static std::optional<Trailer> read(std::span<const std::byte> bytes) {
    if (bytes.size() < kSize) return std::nullopt;
    Layout layout{};
    std::memcpy(&layout, bytes.last<kSize>().data(), kSize);
    if (layout.magic.value() != kMagic) return std::nullopt;
    return Trailer{Time{layout.arrival_ps.value()}, layout.sequence.value()};
  }

 private:
  struct Layout {
    boost::endian::big_int64_buf_t arrival_ps;
    boost::endian::big_uint32_buf_t sequence;
    boost::endian::big_uint32_buf_t magic;
  };
  static_assert(sizeof(Layout) == kSize);
};

}  // namespace weft::runtime
