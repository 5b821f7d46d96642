/// The receive side of a NIC with faults: it drains slowly, or pauses its switch for ever.
#pragma once

#include <map>

#include "core/node.h"
#include "roce/nic_settings.h"

namespace weft::hostagent {

/// A NIC's condition from `at` on.
struct NicChange {
  Time at;
  /// Of frames at their size on Ethernet.
  Rate drain = kUnlimited;
  /// For each priority.
  Bytes buffer;
  /// It pauses every lossless priority, whatever it holds.
  bool stuck = false;

  WEFT_FIELDS(at, drain, buffer, stuck)
};

struct NicFaults {
  /// In order of time. Empty for a healthy NIC.
  std::vector<NicChange> changes;
  std::vector<Priority> lossless;
  /// Beyond the buffer, for what arrives after a pause.
  Bytes headroom;

  WEFT_FIELDS(changes, lossless, headroom)
};

/// Frames leave in the order in which they came. A lossless priority is paused above its buffer and
/// resumed at half of it; a lossy one drops. After `admit` and `handle_timer`, poll both outputs.
class ReceiveBuffer {
 public:
  static constexpr std::uint8_t kTimerKind = 15;

  /// Keeps all of its arguments by reference.
  ReceiveBuffer(const NicFaults& faults, const roce::NicSettings& nic, const NodePlan& node,
                NodeContext& context);

  void start();
  /// ACKs and CNPs, and what came by a link with credits, pass at once.
  void admit(FramePtr frame);
  void handle_timer(Timer timer);

  /// The next frame that has been drained, or null.
  FramePtr poll_frame();
  /// The priorities to keep paused, if they have changed.
  std::optional<PrioritySet> poll_pauses();

  /// Counts them at the port by which they came.
  void add_drops(std::vector<LaneReport>& lanes) const;
  void add_drops(std::vector<Readings::Lane>& lanes) const;

 private:
  enum TimerIndex : std::uint32_t { kDrained, kChange };

  [[nodiscard]] Time head_done_if_begun_now() const;

  const NicFaults& faults_;
  const roce::NicSettings& nic_;
  const NodePlan& node_;
  NodeContext& context_;
  PrioritySet lossless_;
  NicChange state_;
  std::size_t applied_ = 0;
  FramePtr passing_;
  FrameQueue queue_;
  Time head_done_ = kNever;
  Alarm alarm_{{kDrained, kTimerKind}};
  std::array<Bytes, kPriorities> held_{};
  PrioritySet full_;
  PrioritySet paused_;
  std::map<std::pair<PortId, Priority>, std::int64_t> drops_;
};

}  // namespace weft::hostagent
