/// Decides which packets get a congestion mark.
#pragma once

#include "core/random.h"
#include "switchd/settings.h"

namespace weft::switchd {

class EcnMarker {
 public:
  EcnMarker(const EcnSettings& settings, Rate rate)
      : kmin_(settings.kmin.value_or(scale_from_100g(Bytes{400'000}, rate))),
        kmax_(settings.kmax.value_or(scale_from_100g(Bytes{1'600'000}, rate))),
        pmax_(settings.pmax),
        enabled_(settings.enabled) {}

  [[nodiscard]] Bytes kmin() const { return kmin_; }
  [[nodiscard]] Bytes kmax() const { return kmax_; }

  /// The probability rises linearly from 0 at `kmin` to `pmax` at `kmax`, and is 1 above it.
  bool should_mark(Bytes queued, Random& random) const {
    if (queued <= kmin_ || !enabled_) return false;
    return queued > kmax_ || random.chance(pmax_ * static_cast<double>((queued - kmin_).count()) /
                                           static_cast<double>((kmax_ - kmin_).count()));
  }

 private:
  Bytes kmin_;
  Bytes kmax_;
  double pmax_;
  bool enabled_;
};

}  // namespace weft::switchd
