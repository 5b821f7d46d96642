/// The invariants, and what one experiment showed of them.
#pragma once

#include <fmt/core.h>

#include <array>
#include <bitset>
#include <string>
#include <string_view>

namespace weft::soak {

enum class Invariant {
  kLinksConserve,
  kLossHasCause,
  kNodesConserve,
  kBuffersBounded,
  kBuffersEmpty,
  kPfcLossless,
  kCreditsLossless,
  kPausesObeyed,
  kFramesKeepRate,
  kJobsKeepRate,
  kIdealIsLeast,
  kCountersAgree,
  kDataRight,
  kWorkFinishes,
  kWorkRecovers,
  kFailureExplained,
  kSameResolved,
  kSameWithoutPayload,
  kSameOnThreads,
};

/// In the order of `Invariant`.
inline constexpr auto kClaims = std::to_array<std::string_view>({
    "a link delivers what was sent, in order",
    "a link loses frames just when a fault says so",
    "a node sends, holds or counts as dropped all that it takes",
    "a buffer holds no more than its size",
    "buffers return to empty",
    "PFC with enough headroom never drops",
    "credits never drop",
    "a paused priority sends nothing",
    "frames take their time on the wire",
    "no job beats its links",
    "no flow beats its ideal time",
    "the counters agree with the frames",
    "data is right",
    "work finishes in a healthy fabric",
    "work finishes once faults have ended",
    "unfinished work has a finding",
    "the resolved file gives the same outcome",
    "`payload: none` gives the same times",
    "two threads give the same outcome",
});
inline constexpr std::size_t kInvariants = kClaims.size();
static_assert(static_cast<std::size_t>(Invariant::kSameOnThreads) + 1 == kInvariants);

class Verdict {
 public:
  /// The experiment came to a state in which the invariant could have been broken.
  void note_tested(Invariant invariant) { tested_.set(static_cast<std::size_t>(invariant)); }
  /// Keeps the first breach of each invariant.
  template <class... Values>
  void expect(Invariant invariant, bool holds, fmt::format_string<const Values&...> format,
              const Values&... values) {
    std::string& breach = breaches_[static_cast<std::size_t>(invariant)];
    if (!holds && breach.empty()) breach = fmt::format(format, values...);
  }

  [[nodiscard]] const std::bitset<kInvariants>& tested() const { return tested_; }
  [[nodiscard]] bool breaks(Invariant invariant) const {
    return !breaches_[static_cast<std::size_t>(invariant)].empty();
  }
  /// A line for each invariant that was broken.
  [[nodiscard]] std::string text() const {
    std::string lines;
    for (std::size_t index = 0; index < kInvariants; ++index) {
      if (breaches_[index].empty()) continue;
      lines += fmt::format("not true that {}: {}\n", kClaims[index], breaches_[index]);
    }
    return lines;
  }

 private:
  std::bitset<kInvariants> tested_;
  std::array<std::string, kInvariants> breaches_;
};

}  // namespace weft::soak
