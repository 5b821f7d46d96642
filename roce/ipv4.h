/// Finds, checks and rewrites the IPv4 header of a frame, as a forwarding hop does.
#pragma once

#include <bit>

#include "core/frame.h"
#include "roce/headers.h"

namespace weft::roce {

/// Makes a one's complement sum of 16 bits out of a plain one.
constexpr std::uint16_t fold_carries(std::uint64_t sum) {
  // A number plus its own rotation by half has the folded sum in its upper half.
  const auto folded = static_cast<std::uint32_t>((sum + std::rotl(sum, 32)) >> 32);
  return static_cast<std::uint16_t>((folded + std::rotl(folded, 16)) >> 16);
}

/// The one's complement sum of RFC 1071, in the header's own byte order.
inline std::uint16_t ones_complement_sum(const Ipv4Header& header) {
  const auto word = [&](std::size_t index) {
    std::uint32_t value = 0;
    std::memcpy(&value, reinterpret_cast<const std::byte*>(&header) + 4 * index, sizeof value);
    return std::uint64_t{value};
  };
  return fold_carries(word(0) + word(1) + word(2) + word(3) + word(4));
}

inline void set_checksum(Ipv4Header& header) {
  header.checksum = 0;
  const auto checksum = static_cast<std::uint16_t>(~ones_complement_sum(header));
  std::memcpy(header.checksum.data(), &checksum, sizeof checksum);
}

/// A view into a frame's bytes.
struct Ipv4Location {
  const Ipv4Header& header;
  std::size_t offset;

  [[nodiscard]] std::size_t end() const { return offset + sizeof header; }
  [[nodiscard]] Ecn ecn() const { return static_cast<Ecn>(header.tos & 3); }
  [[nodiscard]] std::uint8_t dscp() const { return header.tos >> 2; }
  [[nodiscard]] NodeId destination() const {
    return node_at(IpAddress{header.destination.value()});
  }
  /// Whether the ports of UDP or TCP follow the header in every packet of the flow.
  [[nodiscard]] bool has_ports() const {
    constexpr std::uint8_t kProtocolTcp = 6;
    return is_udp() || header.protocol == kProtocolTcp;
  }
  /// True for a whole UDP datagram, false for a fragment of one.
  [[nodiscard]] bool is_udp() const {
    return header.protocol == kProtocolUdp && (header.fragment.value() & ~kDontFragment) == 0;
  }
};

/// Looks behind at most one VLAN tag. Nothing for other protocols, IP options or a bad checksum.
inline std::optional<Ipv4Location> find_ipv4(std::span<const std::byte> frame) {
  std::size_t offset = sizeof(EthernetHeader);
  const Be16* type = find_header<Be16>(frame, offset - sizeof(Be16));
  if (type != nullptr && type->value() == kEtherTypeVlan) [[unlikely]] {
    offset += sizeof(VlanTag);
    type = find_header<Be16>(frame, offset - sizeof(Be16));
  }
  const auto* const header = find_header<Ipv4Header>(frame, offset);
  if (header == nullptr || type->value() != kEtherTypeIpv4 ||
      header->version_and_length != kIpv4WithoutOptions || ones_complement_sum(*header) != 0xffff) {
    return std::nullopt;
  }
  return Ipv4Location{*header, offset};
}

/// Lets `change` edit the header, and gives it a new checksum. The ICRC masks TOS and TTL, so it
/// stays right.
void rewrite(Frame& frame, const Ipv4Location& ip, auto&& change) {
  Ipv4Header header = ip.header;
  change(header);
  set_checksum(header);
  write_header(frame.header, ip.offset, header);
}

/// Takes one from a TTL above zero, and mends the checksum as RFC 1624 does.
inline void spend_hop(Frame& frame, const Ipv4Location& ip) {
  const std::uint32_t sum = ip.header.checksum.value() + 0x100U;
  const Be16 checksum{static_cast<std::uint16_t>(sum >= 0xffff ? sum - 0xffff : sum)};
  write_header(frame.header, ip.offset + offsetof(Ipv4Header, checksum), checksum);
  frame.header[ip.offset + offsetof(Ipv4Header, ttl)] = static_cast<std::byte>(ip.header.ttl - 1);
}

}  // namespace weft::roce
