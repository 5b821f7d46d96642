/// Plays the supervisor for one `weft-switchd`, which stands between two foreign peers.
#pragma once

#include <filesystem>

#include "runtime/channels.h"
#include "runtime/protocol.h"

namespace weft::bench {

/// The hosts that the switch believes to be on its ports 0 and 1.
inline constexpr NodeId kSource{0};
inline constexpr NodeId kSink{1};

class LoneSwitch {
 public:
  /// Waits for `weft-switchd --join FOLDER`.
  explicit LoneSwitch(const std::filesystem::path& folder);

  /// Has it open the other ends of these ports, with the default buffer, PFC and ECN, and links
  /// without a rate limit.
  void set_up(runtime::DaemonSetup near_ends);
  /// Waits for its ports, and starts the paced clock at the speed of the wall clock.
  void start();

 private:
  runtime::Channels orders_;
  int socket_ = -1;
  /// Its namespace, and the channel for queries, whose closing would restart it.
  std::vector<runtime::Descriptor> given_;
};

}  // namespace weft::bench
