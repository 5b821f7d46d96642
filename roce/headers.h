/// The byte layout of Ethernet, IPv4, UDP and the InfiniBand transport headers of RoCEv2.
#pragma once

#include <array>
#include <boost/endian/buffers.hpp>
#include <cstring>
#include <optional>
#include <span>

#include "core/ids.h"

namespace weft::roce {

using Be16 = boost::endian::big_uint16_buf_t;
using Be24 = boost::endian::big_uint24_buf_t;
using Be32 = boost::endian::big_uint32_buf_t;
using Be64 = boost::endian::big_uint64_buf_t;

using MacAddress = std::array<std::uint8_t, 6>;
enum class IpAddress : std::uint32_t {};

/// Node 0 is 10.0.0.1.
inline constexpr std::uint32_t kFirstAddress = 0x0a000001;
constexpr IpAddress address_of(NodeId node) { return IpAddress{kFirstAddress + number(node)}; }
/// Beyond every real node for an address outside the fabric.
constexpr NodeId node_at(IpAddress address) { return NodeId{number(address) - kFirstAddress}; }

/// Locally administered: 02, three bytes of node, two of port.
constexpr MacAddress mac_of(NodeId node, PortId port) {
  const auto byte = [](std::uint32_t value) { return static_cast<std::uint8_t>(value); };
  const std::uint32_t n = number(node);
  return {0x02, byte(n >> 16), byte(n >> 8), byte(n), byte(number(port) >> 8), byte(number(port))};
}

inline constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr std::uint16_t kEtherTypeVlan = 0x8100;
inline constexpr std::uint16_t kEtherTypeMacControl = 0x8808;
inline constexpr std::uint8_t kIpv4WithoutOptions = 0x45;
inline constexpr std::uint16_t kDontFragment = 0x4000;
inline constexpr std::uint8_t kProtocolUdp = 17;
inline constexpr std::uint16_t kRoceUdpPort = 4791;

enum class Ecn : std::uint8_t { kNotCapable = 0, kCapable1 = 1, kCapable0 = 2, kCongested = 3 };

/// IPv4's TOS byte, which the verbs call the traffic class.
constexpr std::uint8_t tos_of(std::uint8_t dscp, Ecn ecn) {
  return static_cast<std::uint8_t>(dscp << 2 | number(ecn));
}

inline constexpr Priority kDataPriority{3};
/// CNPs, and acknowledgements too, so that neither waits behind paused data.
inline constexpr Priority kControlPriority{6};

constexpr Priority priority_of(std::uint8_t dscp) { return static_cast<Priority>(dscp >> 3); }
/// The customary code points: 26 for priority 3, and the class selectors otherwise.
constexpr std::uint8_t dscp_of(Priority priority) {
  return priority == kDataPriority ? 26 : static_cast<std::uint8_t>(number(priority) << 3);
}

struct EthernetHeader {
  MacAddress destination;
  MacAddress source;
  Be16 type;
};

/// What follows an EtherType of `kEtherTypeVlan`.
struct VlanTag {
  Be16 control;
  Be16 type;
};

struct Ipv4Header {
  std::uint8_t version_and_length;
  std::uint8_t tos;
  Be16 total_length;
  Be16 identification;
  Be16 fragment;
  std::uint8_t ttl;
  std::uint8_t protocol;
  Be16 checksum;
  Be32 source;
  Be32 destination;
};

struct UdpHeader {
  Be16 source_port;
  Be16 destination_port;
  Be16 length;
  Be16 checksum;
};

/// The base transport header.
struct Bth {
  static constexpr std::uint8_t kSolicited = 0x80;
  static constexpr std::uint8_t kMigReq = 0x40;
  static constexpr int kPadShift = 4;
  static constexpr std::uint8_t kVersionMask = 0x0f;
  static constexpr std::uint8_t kBecn = 0x40;
  static constexpr std::uint8_t kAckRequest = 0x80;

  std::uint8_t opcode;
  std::uint8_t flags;
  Be16 partition_key;
  std::uint8_t congestion;
  Be24 destination_qp;
  std::uint8_t ack;
  Be24 psn;
};

/// The RDMA extended transport header.
struct Reth {
  Be64 address;
  Be32 key;
  Be32 length;
};

/// The datagram extended transport header.
struct Deth {
  Be32 queue_key;
  std::uint8_t reserved;
  Be24 source_qp;
};

/// The atomic extended transport header.
struct AtomicEth {
  Be64 address;
  Be32 key;
  Be64 swap_add;
  Be64 compare;
};

/// The ACK extended transport header.
struct Aeth {
  std::uint8_t syndrome;
  Be24 msn;
};

static_assert(sizeof(EthernetHeader) == 14 && sizeof(Ipv4Header) == 20 && sizeof(UdpHeader) == 8 &&
              sizeof(Bth) == 12 && sizeof(Reth) == 16 && sizeof(Aeth) == 4 && sizeof(Deth) == 8 &&
              sizeof(AtomicEth) == 28);

/// The header where it lies, or null if that is not wholly inside `bytes`.
template <class Header>
const Header* find_header(std::span<const std::byte> bytes, std::size_t offset) {
  static_assert(alignof(Header) == 1, "a header is made of bytes");
  return offset + sizeof(Header) <= bytes.size() ? reinterpret_cast<const Header*>(&bytes[offset])
                                                 : nullptr;
}

/// A copy of the same.
template <class Header>
std::optional<Header> read_header(std::span<const std::byte> bytes, std::size_t offset) {
  if (offset + sizeof(Header) > bytes.size()) return std::nullopt;
  Header header;
  std::memcpy(&header, bytes.data() + offset, sizeof header);
  return header;
}

/// Returns the offset behind the header. The caller knows that it fits.
template <class Header>
std::size_t write_header(std::span<std::byte> bytes, std::size_t offset, const Header& header) {
  std::memcpy(bytes.data() + offset, &header, sizeof header);
  return offset + sizeof header;
}

}  // namespace weft::roce
