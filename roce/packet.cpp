#include "roce/packet.h"

#include "roce/ipv4.h"
#include "roce/layouts.h"

namespace weft::roce {
namespace {

/// Headers are filled in where they lie, in a frame that is all zeros. A copy, or a sum over the
/// bytes, would have to wait until each small store before it had reached the cache.
struct BaseHeaders {
  EthernetHeader ethernet;
  Ipv4Header ip;
  UdpHeader udp;
  Bth bth;
};

void fill_in(Ipv4Header& ip, const Packet& packet, std::size_t udp_length) {
  const std::uint8_t tos = tos_of(packet.dscp, packet.ecn);
  const auto length = static_cast<std::uint16_t>(sizeof ip + udp_length);
  const std::uint64_t sum = std::uint64_t{number(packet.source)} + number(packet.destination) +
                            (kIpv4WithoutOptions << 8 | tos) + length + packet.identification +
                            kDontFragment + (packet.ttl << 8 | kProtocolUdp);
  ip.version_and_length = kIpv4WithoutOptions;
  ip.tos = tos;
  ip.total_length = length;
  ip.identification = packet.identification;
  ip.fragment = kDontFragment;
  ip.ttl = packet.ttl;
  ip.protocol = kProtocolUdp;
  ip.checksum = static_cast<std::uint16_t>(~fold_carries(sum));
  ip.source = number(packet.source);
  ip.destination = number(packet.destination);
}

void fill_in(Bth& bth, const Packet& packet, std::size_t pad) {
  const bool cnp = packet.opcode == Opcode::kCnp;
  bth.opcode = number(packet.opcode);
  bth.flags = static_cast<std::uint8_t>((packet.solicited ? Bth::kSolicited : 0) |
                                        (packet.migrated && !cnp ? Bth::kMigReq : 0) |
                                        pad << Bth::kPadShift);
  bth.partition_key = packet.partition_key;
  bth.congestion = cnp ? Bth::kBecn : 0;
  bth.destination_qp = number(packet.destination_qp);
  bth.ack = packet.ack_request ? Bth::kAckRequest : 0;
  bth.psn = number(packet.psn);
}

/// The caller has checked that all of the extensions lie inside `bytes`.
void read_extensions(std::span<const std::byte> bytes, const Extensions& extensions,
                     Packet& packet) {
  std::size_t offset = 0;
  const auto next = [&]<class Header>(Header header) {
    std::memcpy(&header, bytes.data() + offset, sizeof header);
    offset += sizeof header;
    return header;
  };
  if (extensions.deth) {
    const Deth deth = next(Deth{});
    packet.queue_key = QueueKey{deth.queue_key.value()};
    packet.source_qp = Qpn{deth.source_qp.value()};
  }
  if (extensions.atomic) {
    const AtomicEth atomic = next(AtomicEth{});
    packet.remote_address = atomic.address.value();
    packet.remote_key = MemoryKey{atomic.key.value()};
    packet.swap_add = atomic.swap_add.value();
    packet.compare = atomic.compare.value();
  }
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
  if (extensions.atomic_ack) packet.original = next(Be64{}).value();
  if (extensions.immediate) packet.immediate = next(Be32{}).value();
}

void write_extensions(std::span<std::byte> bytes, const Extensions& extensions,
                      const Packet& packet) {
  std::size_t offset = 0;
  const auto put = [&](const auto& header) { offset = write_header(bytes, offset, header); };
  const Be64 address{packet.remote_address};
  const Be32 key{number(packet.remote_key)};
  if (extensions.deth) put(Deth{Be32{number(packet.queue_key)}, 0, Be24{number(packet.source_qp)}});
  if (extensions.atomic) put(AtomicEth{address, key, Be64{packet.swap_add}, Be64{packet.compare}});
  if (extensions.reth) put(Reth{address, key, Be32{packet.write_length}});
  if (extensions.aeth) put(Aeth{number(packet.syndrome), Be24{packet.msn}});
  if (extensions.atomic_ack) put(Be64{packet.original});
  if (extensions.immediate) put(Be32{packet.immediate});
}

}  // namespace

FramePtr build_frame(const Packet& packet) {
  const Layout& layout = kLayouts[number(packet.opcode)];
  const std::size_t pad = -packet.payload_size & 3;
  const std::size_t udp_length =
      sizeof(UdpHeader) + sizeof(Bth) + layout.size + packet.payload_size + pad + kIcrcSize;

  FramePtr frame = make_frame();
  const std::span header{frame->header};
  auto& base = *reinterpret_cast<BaseHeaders*>(header.data());
  base.ethernet.type = kEtherTypeIpv4;
  fill_in(base.ip, packet, udp_length);
  base.udp.source_port = packet.source_port;
  base.udp.destination_port = kRoceUdpPort;
  base.udp.length = static_cast<std::uint16_t>(udp_length);
  fill_in(base.bth, packet, pad);
  const std::size_t at = sizeof base;
  if (layout.size > 0) write_extensions(header.subspan(at), layout.extensions, packet);

  frame->header_size = static_cast<std::uint8_t>(at + layout.size);
  frame->payload_size = static_cast<std::uint16_t>(packet.payload_size + pad);
  frame->icrc_state = IcrcState::kNotComputed;
  frame->priority = priority_of(packet.dscp);
  if (packet.payload != nullptr)
    frame->payload = Payload{{packet.payload, packet.payload_size}, pad};
  return frame;
}

std::optional<Packet> parse_packet(const Frame& frame) {
  // Every path returns this one object, so that it is filled in place.
  std::optional<Packet> parsed;
  const auto bytes = frame.header_bytes();
  const auto ip = find_ipv4(bytes);
  if (!ip || frame.icrc_state == IcrcState::kAbsent) return parsed;
  const auto* const udp = find_header<UdpHeader>(bytes, ip->end());
  const auto* const bth = find_header<Bth>(bytes, ip->end() + sizeof(UdpHeader));
  if (udp == nullptr || bth == nullptr || (bth->flags & Bth::kVersionMask) != 0) return parsed;

  const auto rest = bytes.subspan(ip->end() + sizeof(UdpHeader) + sizeof(Bth));
  const Layout& layout = kLayouts[bth->opcode];
  const std::uint32_t pad = bth->flags >> Bth::kPadShift & 3U;
  if (!layout.defined || rest.size() != layout.size || pad > frame.payload_size ||
      frame.payload_size % 4 != 0) {
    return parsed;
  }

  Packet& packet = parsed.emplace();
  packet.source = IpAddress{ip->header.source.value()};
  packet.destination = IpAddress{ip->header.destination.value()};
  packet.dscp = ip->dscp();
  packet.ecn = ip->ecn();
  packet.source_port = udp->source_port.value();
  packet.identification = ip->header.identification.value();
  packet.ttl = ip->header.ttl;
  packet.opcode = Opcode{bth->opcode};
  packet.destination_qp = Qpn{bth->destination_qp.value()};
  packet.psn = Psn{bth->psn.value()};
  packet.ack_request = (bth->ack & Bth::kAckRequest) != 0;
  packet.solicited = (bth->flags & Bth::kSolicited) != 0;
  packet.migrated = (bth->flags & Bth::kMigReq) != 0 || packet.opcode == Opcode::kCnp;
  packet.partition_key = bth->partition_key.value();
  packet.payload_size = frame.payload_size - pad;
  packet.payload = frame.payload.data();
  if (layout.size > 0) read_extensions(rest, layout.extensions, packet);
  return parsed;
}

}  // namespace weft::roce
