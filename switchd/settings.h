/// A switch's settings.
#pragma once

#include "core/setting.h"
#include "core/units.h"

namespace weft::switchd {

inline constexpr Limits kBufferSizes{Bytes{}, gibibytes(64)};
inline constexpr Limits kAlphas{1.0 / 4096, 4096.0};

struct PfcSettings {
  static constexpr std::string_view kShorthand = "enabled";

  bool enabled = true;
  std::vector<std::int64_t> priorities{3};
  double alpha = 1.0 / 8;
  std::optional<Bytes> xoff;
  Bytes resume_offset = kibibytes(8);
  std::optional<Bytes> headroom;

  static void declare(auto& self, auto& visit) {
    visit("enabled", self.enabled, "Pause senders rather than drop.");
    visit("priorities", self.priorities, "The lossless priorities.", Limits{0, 7});
    visit("alpha", self.alpha,
          "A port's priority is paused once it holds this share of the free shared buffer.",
          kAlphas);
    visit("xoff", self.xoff, "It is also paused at this many bytes. Auto: alpha alone decides.",
          kBufferSizes);
    visit("resume_offset", self.resume_offset,
          "It resumes this far below the threshold, or when it is empty.", kBufferSizes);
    visit("headroom", self.headroom,
          "Kept for each port and lossless priority, for what arrives after a pause. Auto: the "
          "link's round trip, three of the largest frames and two pause frames.",
          kBufferSizes);
  }
};

struct EcnSettings {
  static constexpr std::string_view kShorthand = "enabled";

  bool enabled = true;
  std::optional<Bytes> kmin;
  std::optional<Bytes> kmax;
  double pmax = 0.2;

  static void declare(auto& self, auto& visit) {
    visit("enabled", self.enabled, "Mark packets as they leave a long queue.");
    visit("kmin", self.kmin, "No marks up to this queue. Auto: 400KB for each 100Gbps of the port.",
          kBufferSizes);
    visit("kmax", self.kmax, "Every packet is marked above it. Auto: 1600KB for each 100Gbps.",
          kBufferSizes);
    visit("pmax", self.pmax, "The probability of a mark at kmax.", Limits{0.0, 1.0});
  }
};

enum class Routing { kEcmp };
constexpr auto names_of(Routing /*tag*/) {
  return std::array{Named<Routing>{"ecmp", Routing::kEcmp}};
}

struct SwitchSettings {
  Bytes buffer = mebibytes(32);
  Time latency;
  PfcSettings pfc;
  EcnSettings ecn;
  double lossy_alpha = 1;
  Routing routing = Routing::kEcmp;
  Time reconvergence = microseconds(100);

  static void declare(auto& self, auto& visit) {
    visit("buffer", self.buffer, "Packet memory, headroom included.", kBufferSizes);
    visit("latency", self.latency,
          "The pipeline's delay, on top of store and forward. Frames to and from the aggregation "
          "engine each pay it.",
          Limits{Time{}, milliseconds(100)});
    visit("pfc", self.pfc, "Priority flow control; `true` and `false` stand for `enabled`.");
    visit("ecn", self.ecn, "Congestion marks; `true` and `false` stand for `enabled`.");
    visit("lossy_alpha", self.lossy_alpha,
          "A lossy queue drops once it holds this share of the free shared buffer.", kAlphas);
    visit("routing", self.routing, "How a packet picks among the shortest paths.");
    visit("reconvergence", self.reconvergence,
          "From a link going down or up until this switch's routes follow.",
          Limits{Time{}, seconds(3600)});
  }
};

}  // namespace weft::switchd
