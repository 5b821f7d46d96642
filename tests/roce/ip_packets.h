/// Ordinary IP packets, laid out byte by byte from RFC 791 and RFC 1071 without Weft's headers.
#pragma once

#include <vector>

#include "roce/wire.h"

namespace weft::roce {

using Octets = std::vector<std::uint8_t>;

inline constexpr std::size_t kIpStart = 14;
inline constexpr std::size_t kIpEnd = 34;

/// 0xffff over bytes that hold their own checksum.
inline unsigned internet_sum(std::span<const std::uint8_t> bytes) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    sum += bytes[i] * 256U + (i + 1 < bytes.size() ? bytes[i + 1] : 0U);
    if (sum > 0xffff) sum -= 0xffff;
  }
  return sum;
}

inline void fill_checksum(std::span<std::uint8_t> bytes, std::size_t at) {
  bytes[at] = bytes[at + 1] = 0;
  const unsigned checksum = 0xffff - internet_sum(bytes);
  bytes[at] = checksum / 256;
  bytes[at + 1] = checksum % 256;
}

inline Octets operator+(Octets first, const Octets& second) {
  for (const std::uint8_t byte : second) first.push_back(byte);
  return first;
}

inline Octets two_octets(std::size_t value) {
  return {static_cast<std::uint8_t>(value / 256), static_cast<std::uint8_t>(value % 256)};
}

struct IpPacket {
  Octets source{10, 0, 0, 1};
  Octets destination{10, 0, 0, 2};
  std::uint8_t protocol = 17;
  std::uint8_t tos = 0;
  std::uint8_t ttl = 64;
  std::uint16_t identification = 0;
  /// With the flags.
  std::uint16_t fragment = 0;
  Octets body = Octets(26);

  /// From the IP header on.
  [[nodiscard]] Octets packet() const {
    Octets header = Octets{0x45, tos} + two_octets(20 + body.size()) + two_octets(identification) +
                    two_octets(fragment) + Octets{ttl, protocol, 0, 0} + source + destination;
    fill_checksum(header, 10);
    return header + body;
  }
  [[nodiscard]] Octets octets() const { return Octets(12) + Octets{8, 0} + packet(); }
  [[nodiscard]] FramePtr frame() const {
    const Octets bytes = octets();
    return read_frame(std::as_bytes(std::span{bytes}));
  }
};

inline Octets octets_of(const Frame& frame) {
  Octets bytes(frame.size().count());
  write_frame(frame, std::as_writable_bytes(std::span{bytes}));
  return bytes;
}

}  // namespace weft::roce
