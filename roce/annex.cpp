#include "roce/annex.h"

#include "roce/ipv4.h"

namespace weft::roce {
namespace {

/// Beside `kHasTelemetry`.
constexpr std::uint8_t kHasTelemetryEcho = 2;
constexpr std::uint8_t kHasStamp = 4;
constexpr std::uint8_t kHasPlacement = 8;
constexpr std::uint8_t kHasSack = 16;

static_assert(sizeof(Telemetry) + sizeof(Stamp) + sizeof(Placement) <= sizeof(AnnexBlock::bytes) &&
              sizeof(Placement) == sizeof(SelectiveAck));

}  // namespace

std::optional<std::size_t> annex_size(std::uint8_t contents, std::span<const std::byte> bytes) {
  const auto has = [&](int bits) { return (contents & bits) == bits; };
  if (has(kHasTelemetry | kHasTelemetryEcho) || has(kHasPlacement | kHasSack)) return std::nullopt;
  std::size_t size = 0;
  if (has(kHasTelemetry) || has(kHasTelemetryEcho)) {
    const auto room = read_header<std::uint8_t>(bytes, offsetof(Telemetry, room)).value_or(0);
    if (room == 0 || room > Telemetry::kMostHops) return std::nullopt;
    size = Telemetry::size_for(room);
  }
  if (has(kHasStamp)) size += sizeof(Stamp);
  if (has(kHasPlacement) || has(kHasSack)) size += sizeof(Placement);
  return size <= bytes.size() ? std::optional{size} : std::nullopt;
}

void add_annex(Frame& frame, const Annex& annex) {
  constexpr std::size_t kUdpAt = sizeof(EthernetHeader) + sizeof(Ipv4Header);
  constexpr std::size_t kBthAt = kUdpAt + sizeof(UdpHeader);
  AnnexPtr block = make_annex();
  std::size_t size = 0;
  if (annex.telemetry) {
    const bool echo = frame.header[kBthAt] == static_cast<std::byte>(Opcode::kAcknowledge);
    block->contents = echo ? kHasTelemetryEcho : kHasTelemetry;
    write_header(block->bytes, 0, *annex.telemetry);
    size = Telemetry::size_for(annex.telemetry->room);
  }
  const auto put = [&](std::uint8_t bit, const auto& header) {
    block->contents |= bit;
    size = write_header(block->bytes, size, header);
  };
  if (annex.stamp) put(kHasStamp, Be32{number(*annex.stamp)});
  if (annex.placement) put(kHasPlacement, *annex.placement);
  if (annex.sack) put(kHasSack, *annex.sack);
  if (size == 0) return;

  const Ipv4Location ip = *find_ipv4(frame.header_bytes());
  const std::size_t length = ip.header.total_length.value() + size;
  rewrite(frame, ip,
          [&](Ipv4Header& header) { header.total_length = static_cast<std::uint16_t>(length); });
  write_header(frame.header, kUdpAt + offsetof(UdpHeader, length),
               Be16{static_cast<std::uint16_t>(length - sizeof(Ipv4Header))});
  frame.header[kBthAt + offsetof(Bth, ack)] |= std::byte{block->contents};
  frame.annex_size = static_cast<std::uint8_t>(size);
  frame.annex = std::move(block);
}

Annex read_annex(const Frame& frame) {
  Annex annex;
  if (frame.annex_size == 0) return annex;
  const auto has = [&](int bits) { return (frame.annex->contents & bits) != 0; };
  std::span bytes = frame.annex_bytes();
  const auto take = [&](void* header, std::size_t size) {
    std::memcpy(header, bytes.data(), size);
    bytes = bytes.subspan(size);
  };
  if (has(kHasTelemetry | kHasTelemetryEcho)) {
    Telemetry& telemetry = annex.telemetry.emplace();
    take(&telemetry, Telemetry::size_for(std::to_integer<std::size_t>(bytes.front())));
    telemetry.count = std::min(telemetry.count, telemetry.room);
  }
  if (has(kHasStamp)) {
    Be32 stamp{0};
    take(&stamp, sizeof stamp);
    annex.stamp = Stamp{stamp.value()};
  }
  if (has(kHasPlacement)) take(&annex.placement.emplace(), sizeof(Placement));
  if (has(kHasSack)) take(&annex.sack.emplace(), sizeof(SelectiveAck));
  return annex;
}

}  // namespace weft::roce
