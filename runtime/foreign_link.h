/// One end of a link whose peer is no Weft daemon. Frames cross it bare, and nothing holds them
/// back: as on a cable, what the peer has no room for is lost.
#pragma once

#include "core/errors.h"
#include "runtime/port.h"

namespace weft::runtime {

class ForeignLink {
 public:
  /// Adds to `lost` the frames of each burst that the port could not send whole.
  ForeignLink(Port& port, std::int64_t& lost) : port_(port), lost_(lost) {}

  void queue(const Frame& frame) {
    port_.stage_frame(frame, 0);
    if (++staged_ == Port::kMostInFlight) transmit();
  }

  void transmit() {
    if (staged_ == 0) return;
    try {
      port_.send_burst();
    } catch (const EmulatorError&) {
      lost_ += static_cast<std::int64_t>(staged_);
    }
    staged_ = 0;
  }

 private:
  Port& port_;
  std::int64_t& lost_;
  std::size_t staged_ = 0;
};

}  // namespace weft::runtime
