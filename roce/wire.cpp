#include "roce/wire.h"

#include <isa-l/crc.h>

#include <boost/endian/conversion.hpp>

#include "roce/ipv4.h"
#include "roce/opcode.h"

namespace weft::roce {
namespace {

std::uint32_t crc32(std::uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::span<const std::byte> payload_or_zeros(const Frame& frame) {
  static constexpr std::array<std::byte, Payload::kMaxSize> kZeros{};
  const std::byte* data = frame.payload.data();
  return {data != nullptr ? data : kZeros.data(), frame.payload_size};
}

struct RoceExtent {
  std::size_t header_end;
  std::size_t icrc_start;
};

std::optional<RoceExtent> find_roce(std::span<const std::byte> bytes) {
  const auto ip = find_ipv4(bytes);
  if (!ip || !ip->is_udp()) return std::nullopt;
  const auto udp = read_header<UdpHeader>(bytes, ip->end());
  const auto bth = read_header<Bth>(bytes, ip->end() + sizeof(UdpHeader));
  if (!udp || !bth || udp->destination_port.value() != kRoceUdpPort) return std::nullopt;
  const auto extensions = extensions_of(Opcode{bth->opcode});
  if (!extensions) return std::nullopt;
  const std::size_t header_end = ip->end() + sizeof(UdpHeader) + sizeof(Bth) + extensions->size();
  const std::size_t end = ip->offset + ip->header.total_length.value();
  if (end > bytes.size() || end < header_end + kIcrcSize ||
      end != ip->end() + udp->length.value()) {
    return std::nullopt;
  }
  return RoceExtent{header_end, end - kIcrcSize};
}

}  // namespace

std::uint32_t compute_icrc(const Frame& frame) {
  const auto ip = find_ipv4(frame.header_bytes());
  if (!ip) return 0;
  // Eight ones stand for InfiniBand's local route header; fields that hops change count as ones.
  constexpr std::size_t kIp = 8;
  constexpr std::size_t kUdp = kIp + sizeof(Ipv4Header);
  constexpr std::size_t kBth = kUdp + sizeof(UdpHeader);
  const auto headers = frame.header_bytes().subspan(ip->offset);
  std::array<std::byte, kIp + Frame::kMaxHeader> masked{};
  std::ranges::copy(headers, masked.begin() + kIp);
  const auto mask = [&](std::size_t offset, std::size_t size) {
    std::memset(&masked[offset], 0xff, size);
  };
  mask(0, kIp);
  mask(kIp + offsetof(Ipv4Header, tos), 1);
  mask(kIp + offsetof(Ipv4Header, ttl), 1);
  mask(kIp + offsetof(Ipv4Header, checksum), 2);
  mask(kUdp + offsetof(UdpHeader, checksum), 2);
  mask(kBth + offsetof(Bth, congestion), 1);
  return crc32(crc32(0, {masked.data(), kIp + headers.size()}), payload_or_zeros(frame));
}

void write_frame(const Frame& frame, std::span<std::byte> out) {
  std::byte* at = std::ranges::copy(frame.header_bytes(), out.data()).out;
  at = std::copy_n(payload_or_zeros(frame).data(), frame.payload_size, at);
  if (frame.icrc_state != IcrcState::kAbsent) {
    const bool carried = frame.icrc_state == IcrcState::kCarried;
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(at),
                                    carried ? frame.icrc : compute_icrc(frame));
    at += kIcrcSize;
  }
  std::fill(at, out.data() + out.size(), std::byte{});
}

FramePtr read_frame(std::span<const std::byte> bytes) {
  if (bytes.size() < sizeof(EthernetHeader) || bytes.size() > Payload::kMaxSize) return nullptr;
  FramePtr frame = make_frame();
  std::size_t header_size = std::min(bytes.size(), Frame::kMaxHeader);
  if (const auto roce = find_roce(bytes)) {
    header_size = roce->header_end;
    frame->icrc_state = IcrcState::kCarried;
    frame->icrc = boost::endian::load_little_u32(
        reinterpret_cast<const unsigned char*>(&bytes[roce->icrc_start]));
    bytes = bytes.first(roce->icrc_start);
  }
  std::ranges::copy(bytes.first(header_size), frame->header.begin());
  frame->header_size = static_cast<std::uint8_t>(header_size);
  frame->payload_size = static_cast<std::uint16_t>(bytes.size() - header_size);
  frame->payload = Payload{bytes.subspan(header_size)};
  return frame;
}

}  // namespace weft::roce
