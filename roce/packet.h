/// A RoCEv2 packet's fields in host order, and the way between them and a frame.
#pragma once

#include "core/frame.h"
#include "roce/headers.h"
#include "roce/opcode.h"

namespace weft::roce {

enum class Qpn : std::uint32_t {};
enum class MemoryKey : std::uint32_t {};
enum class QueueKey : std::uint32_t {};

/// Full membership of the default partition, the only one that a RoCE port has.
inline constexpr std::uint16_t kDefaultPartition = 0xffff;
inline constexpr std::uint8_t kInitialTtl = 64;

/// A packet sequence number: 24 bits that wrap.
enum class Psn : std::uint32_t {};
inline constexpr std::uint32_t kPsnMask = 0xffffff;
constexpr Psn operator+(Psn psn, std::int64_t steps) {
  return Psn{(number(psn) + static_cast<std::uint32_t>(steps)) & kPsnMask};
}
/// The signed distance, taking the shorter way round.
constexpr std::int32_t operator-(Psn a, Psn b) {
  return static_cast<std::int32_t>((number(a) - number(b)) << 8) >> 8;
}

/// The AETH's syndrome. The low five bits of an ACK (credits) and of an RNR NAK (its timer) vary.
enum class Syndrome : std::uint8_t {
  /// With "no credit count", as rdma_rxe sends it.
  kAck = 0x1f,
  kRnrNak = 0x20,
  kSequenceNak = 0x60,
  kInvalidRequestNak = 0x61,
  kAccessNak = 0x62,
  kOperationNak = 0x63,
};

/// The top three bits: an ACK, an RNR NAK or another NAK.
constexpr int kind_of(Syndrome syndrome) { return number(syndrome) >> 5; }

struct Packet {
  IpAddress source{};
  IpAddress destination{};
  std::uint8_t dscp = 0;
  Ecn ecn = Ecn::kNotCapable;
  std::uint16_t source_port = 0;
  /// The ICRC covers it, and rdma_rxe counts it up.
  std::uint16_t identification = 0;
  std::uint8_t ttl = kInitialTtl;

  Opcode opcode{};
  Qpn destination_qp{};
  Psn psn{};
  bool ack_request = false;
  bool solicited = false;
  /// MigReq, which adapters set and rdma_rxe does not. A CNP goes without it whatever this says.
  bool migrated = true;
  std::uint16_t partition_key = kDefaultPartition;

  /// From the extension headers, where the opcode has them.
  std::uint64_t remote_address = 0;
  MemoryKey remote_key{};
  /// Of a write or a read.
  std::uint32_t write_length = 0;
  Syndrome syndrome{};
  std::uint32_t msn = 0;
  std::uint32_t immediate = 0;
  QueueKey queue_key{};
  Qpn source_qp{};
  std::uint64_t swap_add = 0;
  std::uint64_t compare = 0;
  /// What an atomic found.
  std::uint64_t original = 0;

  /// Without the pad. `payload` is null under `payload: none`, and otherwise borrowed.
  std::uint32_t payload_size = 0;
  const std::byte* payload = nullptr;

  bool operator==(const Packet&) const = default;
};

/// The largest frame that a connection with this MTU sends: a write with a RETH and an immediate.
constexpr Bytes largest_frame(Bytes mtu) {
  return mtu + Bytes{sizeof(EthernetHeader) + sizeof(Ipv4Header) + sizeof(UdpHeader) + sizeof(Bth) +
                     sizeof(Reth) + sizeof(Be32) + kIcrcSize};
}

/// Copies the payload. The MAC addresses are left to the port that sends the frame.
FramePtr build_frame(const Packet& packet);

/// Nothing unless the frame is a well-formed RoCEv2 packet. Does not check the ICRC.
std::optional<Packet> parse_packet(const Frame& frame);

}  // namespace weft::roce
