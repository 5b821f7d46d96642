/// Transport opcodes, and the extension headers that each one carries.
#pragma once

#include <cstdint>
#include <optional>

namespace weft::roce {

/// The reliable-connection opcodes, and the CNP. UC and UD add 0x20 and 0x60 to them.
enum class Opcode : std::uint8_t {
  kSendFirst = 0x00,
  kSendMiddle,
  kSendLast,
  kSendLastImmediate,
  kSendOnly,
  kSendOnlyImmediate,
  kWriteFirst,
  kWriteMiddle,
  kWriteLast,
  kWriteLastImmediate,
  kWriteOnly,
  kWriteOnlyImmediate,
  kReadRequest,
  kReadResponseFirst,
  kReadResponseMiddle,
  kReadResponseLast,
  kReadResponseOnly,
  kAcknowledge,
  kAtomicAcknowledge,
  kCompareSwap,
  kFetchAdd,
  kCnp = 0x81,
};

/// The top three bits of an opcode.
enum class Service : std::uint8_t { kRc = 0, kUc = 1, kUd = 3 };

constexpr Service service_of(Opcode opcode) {
  return static_cast<Service>(static_cast<int>(opcode) >> 5);
}
/// The opcode that does the same on `service`.
constexpr Opcode on_service(Service service, Opcode opcode) {
  return static_cast<Opcode>(static_cast<int>(service) << 5 | (static_cast<int>(opcode) & 0x1f));
}

/// A read's data, an atomic's original value, an ACK or a NAK.
constexpr bool is_response(Opcode opcode) {
  return opcode >= Opcode::kReadResponseFirst && opcode <= Opcode::kAtomicAcknowledge;
}

/// One packet's place in a send or a write.
struct Segment {
  bool write = false;
  bool first = false;
  bool last = false;
  bool immediate = false;
};

constexpr Opcode opcode_of(Segment segment) {
  const int ending = (segment.first ? 4 : 2) + (segment.immediate ? 1 : 0);
  const int inside = segment.first ? 0 : 1;
  return static_cast<Opcode>((segment.write ? 6 : 0) + (segment.last ? ending : inside));
}

/// Nothing unless `opcode` is a send or a write on a reliable connection.
constexpr std::optional<Segment> segment_of(Opcode opcode) {
  if (opcode > Opcode::kWriteOnlyImmediate) return std::nullopt;
  const int place = static_cast<int>(opcode) % 6;
  return Segment{.write = opcode >= Opcode::kWriteFirst,
                 .first = place == 0 || place >= 4,
                 .last = place >= 2,
                 .immediate = place == 3 || place == 5};
}

/// The headers behind the BTH, in their order on the wire.
struct Extensions {
  /// The CNP's sixteen bytes of zeros.
  bool reserved = false;
  bool deth = false;
  bool reth = false;
  bool atomic = false;
  bool aeth = false;
  bool atomic_ack = false;
  bool immediate = false;

  [[nodiscard]] constexpr std::size_t size() const {
    return (reserved ? 16U : 0U) + (deth ? 8U : 0U) + (reth ? 16U : 0U) + (atomic ? 28U : 0U) +
           (aeth ? 4U : 0U) + (atomic_ack ? 8U : 0U) + (immediate ? 4U : 0U);
  }
};

/// Nothing for an opcode that RC, UC and UD do not define.
constexpr std::optional<Extensions> extensions_of(Opcode opcode) {
  const Service service = service_of(opcode);
  const auto segment = segment_of(on_service(Service::kRc, opcode));
  if (segment && service <= Service::kUc) {
    return Extensions{.reth = segment->write && segment->first, .immediate = segment->immediate};
  }
  if (segment && service == Service::kUd && !segment->write && segment->first && segment->last) {
    return Extensions{.deth = true, .immediate = segment->immediate};
  }
  switch (opcode) {
    case Opcode::kReadRequest: return Extensions{.reth = true};
    case Opcode::kReadResponseMiddle: return Extensions{};
    case Opcode::kReadResponseFirst:
    case Opcode::kReadResponseLast:
    case Opcode::kReadResponseOnly:
    case Opcode::kAcknowledge: return Extensions{.aeth = true};
    case Opcode::kAtomicAcknowledge: return Extensions{.aeth = true, .atomic_ack = true};
    case Opcode::kCompareSwap:
    case Opcode::kFetchAdd: return Extensions{.atomic = true};
    case Opcode::kCnp: return Extensions{.reserved = true};
    default: return std::nullopt;
  }
}

}  // namespace weft::roce
