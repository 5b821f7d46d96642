#include "roce/packet.h"

#include "roce/ipv4.h"

namespace weft::roce {
namespace {

constexpr std::uint8_t kInitialTtl = 64;
constexpr std::uint16_t kDefaultPartition = 0xffff;

Ipv4Header ip_header(const Packet& packet, std::size_t udp_length) {
  Ipv4Header ip{};
  ip.version_and_length = kIpv4WithoutOptions;
  ip.tos = static_cast<std::uint8_t>(packet.dscp << 2 | number(packet.ecn));
  ip.total_length = static_cast<std::uint16_t>(sizeof ip + udp_length);
  ip.fragment = kDontFragment;
  ip.ttl = kInitialTtl;
  ip.protocol = kProtocolUdp;
  ip.source = number(packet.source);
  ip.destination = number(packet.destination);
  set_checksum(ip);
  return ip;
}

Bth transport_header(const Packet& packet, std::size_t pad) {
  const bool cnp = packet.opcode == Opcode::kCnp;
  Bth bth{};
  bth.opcode = number(packet.opcode);
  bth.flags = static_cast<std::uint8_t>((cnp ? 0 : Bth::kMigReq) | pad << Bth::kPadShift);
  bth.partition_key = kDefaultPartition;
  bth.congestion = cnp ? Bth::kBecn : 0;
  bth.destination_qp = number(packet.destination_qp);
  bth.ack = packet.ack_request ? Bth::kAckRequest : 0;
  bth.psn = number(packet.psn);
  return bth;
}

/// The caller has checked that all of the extensions lie inside `bytes`.
void read_extensions(std::span<const std::byte> bytes, const Extensions& extensions,
                     Packet& packet) {
  std::size_t offset = extensions.leading;
  const auto next = [&]<class Header>(Header header) {
    std::memcpy(&header, bytes.data() + offset, sizeof header);
    offset += sizeof header;
    return header;
  };
  if (extensions.reth) {
    const Reth reth = next(Reth{});
    packet.remote_address = reth.address.value();
    packet.remote_key = MemoryKey{reth.key.value()};
    packet.write_length = reth.length.value();
  }
  if (extensions.aeth) {
    const Aeth aeth = next(Aeth{});
    packet.syndrome = Syndrome{aeth.syndrome};
    packet.msn = aeth.msn.value();
  }
  if (extensions.immediate) packet.immediate = next(Be32{}).value();
}

}  // namespace

FramePtr build_frame(const Packet& packet) {
  const Extensions extensions = extensions_of(packet.opcode).value_or(Extensions{});
  const std::size_t pad = -packet.payload_size & 3;
  const std::size_t udp_length =
      sizeof(UdpHeader) + sizeof(Bth) + extensions.size() + packet.payload_size + pad + kIcrcSize;

  FramePtr frame = make_frame();
  const std::span header{frame->header};
  std::size_t at = write_header(header, 0, EthernetHeader{{}, {}, Be16{kEtherTypeIpv4}});
  at = write_header(header, at, ip_header(packet, udp_length));
  at = write_header(header, at,
                    UdpHeader{Be16{packet.source_port}, Be16{kRoceUdpPort},
                              Be16{static_cast<std::uint16_t>(udp_length)}, Be16{0}});
  at = write_header(header, at, transport_header(packet, pad)) + extensions.leading;
  if (extensions.reth) {
    at = write_header(header, at,
                      Reth{Be64{packet.remote_address}, Be32{number(packet.remote_key)},
                           Be32{packet.write_length}});
  }
  if (extensions.aeth)
    at = write_header(header, at, Aeth{number(packet.syndrome), Be24{packet.msn}});
  if (extensions.immediate) at = write_header(header, at, Be32{packet.immediate});

  frame->header_size = static_cast<std::uint8_t>(at + extensions.trailing);
  frame->payload_size = static_cast<std::uint16_t>(packet.payload_size + pad);
  frame->icrc_state = IcrcState::kNotComputed;
  frame->priority = priority_of(packet.dscp);
  if (packet.payload != nullptr)
    frame->payload = Payload{{packet.payload, packet.payload_size}, pad};
  return frame;
}

std::optional<Packet> parse_packet(const Frame& frame) {
  const auto bytes = frame.header_bytes();
  const auto ip = find_ipv4(bytes);
  if (!ip || frame.icrc_state == IcrcState::kAbsent) return std::nullopt;
  const auto udp = read_header<UdpHeader>(bytes, ip->end());
  const auto bth = read_header<Bth>(bytes, ip->end() + sizeof(UdpHeader));
  if (!udp || !bth || (bth->flags & Bth::kVersionMask) != 0) return std::nullopt;

  const auto rest = bytes.subspan(ip->end() + sizeof(UdpHeader) + sizeof(Bth));
  const auto extensions = extensions_of(Opcode{bth->opcode});
  const std::uint32_t pad = bth->flags >> Bth::kPadShift & 3U;
  if (!extensions || rest.size() != extensions->size() || pad > frame.payload_size ||
      frame.payload_size % 4 != 0) {
    return std::nullopt;
  }

  Packet packet{.source = IpAddress{ip->header.source.value()},
                .destination = IpAddress{ip->header.destination.value()},
                .dscp = ip->dscp(),
                .ecn = ip->ecn(),
                .source_port = udp->source_port.value(),
                .opcode = Opcode{bth->opcode},
                .destination_qp = Qpn{bth->destination_qp.value()},
                .psn = Psn{bth->psn.value()},
                .ack_request = (bth->ack & Bth::kAckRequest) != 0,
                .payload_size = frame.payload_size - pad,
                .payload = frame.payload.data()};
  read_extensions(rest, *extensions, packet);
  return packet;
}

}  // namespace weft::roce
