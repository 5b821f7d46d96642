#include "runtime/outbox.h"

#include "runtime/trailer.h"

namespace weft::runtime {

Time Outbox::transmit() {
  std::uint32_t sequence = counts_.sent;
  const Time first_arrival = backlog_.front().arrival;
  for (std::size_t left = std::min(room(), backlog_.size()); left > 0; --left) {
    const auto& [frame, arrival] = backlog_.front();
    Trailer{arrival, sequence++}.write(port_.stage_frame(*frame, Trailer::kSize));
    backlog_.pop_front();
  }
  port_.send_burst();
  counts_.sent = sequence;
  return first_arrival;
}

}  // namespace weft::runtime
