#include "runtime/outbox.h"

#include "roce/wire.h"
#include "runtime/trailer.h"

namespace weft::runtime {

Time Outbox::transmit() {
  std::uint32_t sequence = counts_.sent;
  const Time first_arrival = backlog_.front().arrival;
  for (std::size_t left = std::min(room(), backlog_.size()); left > 0; --left) {
    const auto& [frame, arrival] = backlog_.front();
    const auto size = static_cast<std::size_t>(frame->size().count());
    const std::span bytes = port_.stage(size + Trailer::kSize);
    roce::write_frame(*frame, bytes.first(size));
    Trailer{arrival, sequence++}.write(bytes);
    backlog_.pop_front();
  }
  port_.send_burst();
  counts_.sent = sequence;
  return first_arrival;
}

}  // namespace weft::runtime
