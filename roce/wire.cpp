#include "roce/wire.h"

#include <isa-l/crc.h>

#include <boost/endian/conversion.hpp>

#include "roce/annex.h"
#include "roce/ipv4.h"
#include "roce/layouts.h"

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

/// GCC 12 makes a loop over single bytes of `std::ranges::copy`.
std::byte* copy_bytes(std::span<const std::byte> bytes, std::byte* to) {
  return std::copy_n(bytes.data(), bytes.size(), to);
}

struct RoceExtent {
  std::size_t header_end;
  std::size_t icrc_start;
  std::uint8_t annex_contents;
};

std::optional<RoceExtent> find_roce(std::span<const std::byte> bytes) {
  const auto ip = find_ipv4(bytes);
  if (!ip || !ip->is_udp()) return std::nullopt;
  const std::size_t bth = ip->end() + sizeof(UdpHeader);
  if (bth + sizeof(Bth) > bytes.size()) return std::nullopt;
  // Single fields, since a copy of a whole header stalls the loads that follow it.
  const auto udp_field = [&](std::size_t offset) {
    return boost::endian::load_big_u16(
        reinterpret_cast<const unsigned char*>(&bytes[ip->end() + offset]));
  };
  if (udp_field(offsetof(UdpHeader, destination_port)) != kRoceUdpPort) return std::nullopt;
  const Layout& layout = kLayouts[std::to_integer<std::size_t>(bytes[bth + offsetof(Bth, opcode)])];
  if (!layout.defined) return std::nullopt;
  const std::size_t header_end = bth + sizeof(Bth) + layout.size;
  const std::size_t end = ip->offset + ip->header.total_length.value();
  if (end > bytes.size() || end < header_end + kIcrcSize ||
      end != ip->end() + udp_field(offsetof(UdpHeader, length))) {
    return std::nullopt;
  }
  const auto ack = std::to_integer<std::uint8_t>(bytes[bth + offsetof(Bth, ack)]);
  return RoceExtent{header_end, end - kIcrcSize, static_cast<std::uint8_t>(ack & kAnnexBits)};
}

/// What is no annex stays in the payload, since a receiver is to ignore reserved bits.
void take_annex(std::uint8_t contents, std::span<const std::byte> rest, Frame& frame) {
  const auto size = annex_size(contents, rest);
  if (!size) return;
  frame.annex = make_annex();
  frame.annex->contents = contents;
  frame.annex_size = static_cast<std::uint8_t>(*size);
  copy_bytes(rest.first(*size), frame.annex->bytes.data());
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
  copy_bytes(headers, &masked[kIp]);
  const auto mask = [&](std::size_t offset, std::size_t size) {
    std::memset(&masked[offset], 0xff, size);
  };
  mask(0, kIp);
  mask(kIp + offsetof(Ipv4Header, tos), 1);
  mask(kIp + offsetof(Ipv4Header, ttl), 1);
  mask(kIp + offsetof(Ipv4Header, checksum), 2);
  mask(kUdp + offsetof(UdpHeader, checksum), 2);
  mask(kBth + offsetof(Bth, congestion), 1);
  std::uint32_t crc = crc32(0, {masked.data(), kIp + headers.size()});
  if (frame.annex_size != 0) crc = crc32(crc, frame.annex_bytes());
  return crc32(crc, payload_or_zeros(frame));
}

void write_frame(const Frame& frame, std::span<std::byte> out) {
  std::byte* at = copy_bytes(frame.header_bytes(), out.data());
  if (frame.annex_size != 0) at = copy_bytes(frame.annex_bytes(), at);
  at = copy_bytes(payload_or_zeros(frame), at);
  if (frame.icrc_state != IcrcState::kAbsent) {
    const bool carried = frame.icrc_state == IcrcState::kCarried;
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(at),
                                    carried ? frame.icrc : compute_icrc(frame));
    at += kIcrcSize;
  }
  std::fill(at, out.data() + out.size(), std::byte{});
}

FramePtr read_frame(std::span<const std::byte> bytes, Loan loan) {
  if (bytes.size() < sizeof(EthernetHeader) || bytes.size() > Payload::kMaxSize) {
    if (loan.owner != nullptr) loan.give_back(loan.owner);
    return nullptr;
  }
  FramePtr frame = make_frame();
  std::size_t header_size = std::min(bytes.size(), Frame::kMaxHeader);
  if (const auto roce = find_roce(bytes)) {
    header_size = roce->header_end;
    frame->icrc_state = IcrcState::kCarried;
    frame->icrc = boost::endian::load_little_u32(
        reinterpret_cast<const unsigned char*>(&bytes[roce->icrc_start]));
    bytes = bytes.first(roce->icrc_start);
    if (roce->annex_contents != 0)
      take_annex(roce->annex_contents, bytes.subspan(header_size), *frame);
  }
  copy_bytes(bytes.first(header_size), frame->header.data());
  frame->header_size = static_cast<std::uint8_t>(header_size);
  bytes = bytes.subspan(header_size + frame->annex_size);
  frame->payload_size = static_cast<std::uint16_t>(bytes.size());
  if (loan.owner != nullptr) {
    frame->payload = Payload{bytes.data(), loan};
  } else if (frame->payload_size > 0) {
    frame->payload = Payload{bytes};
  }
  return frame;
}

}  // namespace weft::roce
