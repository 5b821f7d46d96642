#include "switchd/ip_services.h"

#include <vector>

#include "roce/ipv4.h"
#include "roce/packet.h"
#include "roce/wire.h"

namespace weft::switchd {
namespace {

using roce::Be16;
using roce::Be32;

constexpr std::uint8_t kProtocolIcmp = 1;
constexpr std::uint16_t kFragmentOffset = 0x1fff;

struct IcmpHeader {
  enum Type : std::uint8_t { kEchoReply = 0, kUnreachable = 3, kEcho = 8, kTimeExceeded = 11 };
  static constexpr std::uint8_t kPortUnreachable = 3;

  Type type;
  std::uint8_t code;
  Be16 checksum;
  Be32 rest;
};

/// RFC 1071.
std::uint16_t internet_checksum(std::span<const std::byte> bytes) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    sum += std::to_integer<std::uint32_t>(bytes[i]) << (i % 2 == 0 ? 8 : 0);
  }
  return static_cast<std::uint16_t>(~roce::fold_carries(sum));
}

/// From the IP header on. Empty if the frame does not hold the length that the header states.
std::vector<std::byte> packet_of(const Frame& frame, const roce::Ipv4Location& ip) {
  std::vector<std::byte> bytes(frame.size().count());
  roce::write_frame(frame, bytes);
  const std::size_t end = ip.offset + ip.header.total_length.value();
  if (end > bytes.size() || end < ip.end()) return {};
  return {&bytes[ip.offset], bytes.data() + end};
}

FramePtr icmp_frame(NodeId self, const roce::Ipv4Header& cause, IcmpHeader icmp,
                    std::span<const std::byte> data) {
  roce::Ipv4Header ip{.version_and_length = roce::kIpv4WithoutOptions,
                      .fragment = Be16{roce::kDontFragment},
                      .ttl = roce::kInitialTtl,
                      .protocol = kProtocolIcmp,
                      .source = Be32{number(roce::address_of(self))},
                      .destination = cause.source};
  ip.total_length = static_cast<std::uint16_t>(sizeof ip + sizeof icmp + data.size());
  roce::set_checksum(ip);

  std::vector<std::byte> bytes(sizeof(roce::EthernetHeader) + ip.total_length.value());
  std::size_t at = write_header(bytes, 0, roce::EthernetHeader{.type = Be16{roce::kEtherTypeIpv4}});
  at = write_header(bytes, at, ip);
  icmp.checksum = 0;
  std::ranges::copy(data, bytes.data() + roce::write_header(bytes, at, icmp));
  icmp.checksum = internet_checksum(std::span{bytes}.subspan(at));
  roce::write_header(bytes, at, icmp);
  return roce::read_frame(bytes);
}

/// False for network 0, loopback, multicast and all above it.
bool names_one_host(const Be32& address) {
  const std::uint32_t network = address.value() >> 24;
  return network != 0 && network != 127 && network < 224;
}

FramePtr icmp_error(const Frame& frame, NodeId self, IcmpHeader icmp) {
  // RFC 1812 asks for as much of the packet as fits into 576 bytes.
  constexpr std::size_t kMostQuoted = 576 - sizeof(roce::Ipv4Header) - sizeof icmp;
  const auto ip = roce::find_ipv4(frame.header_bytes());
  if (!ip || (ip->header.fragment.value() & kFragmentOffset) != 0 ||
      !names_one_host(ip->header.source))
    return nullptr;
  const auto packet = packet_of(frame, *ip);
  if (packet.empty()) return nullptr;
  if (ip->header.protocol == kProtocolIcmp) {
    const auto cause = roce::read_header<IcmpHeader>(packet, sizeof ip->header);
    if (!cause || (cause->type != IcmpHeader::kEcho && cause->type != IcmpHeader::kEchoReply))
      return nullptr;
  }
  return icmp_frame(self, ip->header, icmp,
                    std::span{packet}.first(std::min(packet.size(), kMostQuoted)));
}

}  // namespace

FramePtr answer_locally(const Frame& frame, NodeId self) {
  const auto ip = roce::find_ipv4(frame.header_bytes());
  if (!ip || (ip->header.fragment.value() & ~roce::kDontFragment) != 0) return nullptr;
  if (ip->is_udp()) {
    return icmp_error(frame, self, {IcmpHeader::kUnreachable, IcmpHeader::kPortUnreachable});
  }
  const auto packet = packet_of(frame, *ip);
  auto icmp = roce::read_header<IcmpHeader>(packet, sizeof ip->header);
  if (ip->header.protocol != kProtocolIcmp || !icmp || icmp->type != IcmpHeader::kEcho)
    return nullptr;
  const auto message = std::span{packet}.subspan(sizeof ip->header);
  if (internet_checksum(message) != 0) return nullptr;
  icmp->type = IcmpHeader::kEchoReply;
  return icmp_frame(self, ip->header, *icmp, message.subspan(sizeof(IcmpHeader)));
}

[[gnu::noinline]] FramePtr time_exceeded(const Frame& frame, NodeId self) {
  return icmp_error(frame, self, {IcmpHeader::kTimeExceeded});
}

}  // namespace weft::switchd
