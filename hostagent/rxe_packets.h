/// The kinds of packet that the agent of an rxe host must tell apart as they pass it.
#pragma once

#include "roce/packet.h"

namespace weft::hostagent {

constexpr bool is_reliable(roce::Opcode opcode) { return service_of(opcode) == roce::Service::kRc; }
constexpr bool is_datagram(roce::Opcode opcode) { return service_of(opcode) == roce::Service::kUd; }

constexpr bool is_nak(const roce::Packet& packet) {
  return packet.opcode == roce::Opcode::kAcknowledge && packet.syndrome >= roce::Syndrome::kRnrNak;
}
constexpr bool is_rnr_nak(const roce::Packet& packet) {
  return is_nak(packet) && kind_of(packet.syndrome) == kind_of(roce::Syndrome::kRnrNak);
}

}  // namespace weft::hostagent
