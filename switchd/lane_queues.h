/// The frames of one priority at one port, in a queue for each origin and virtual lane.
///
/// Queues take turns. But while credit is short, frames that are under way go before those that
/// would join them. With even turns there, joining frames take the buffers that the others need to
/// move on, and a saturated torus carries a third of what it could.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "core/frame.h"

namespace weft::switchd {

enum class Origin : std::uint8_t {
  kUnderWay,
  /// From another dimension or kind of link.
  kJoining,
  /// A host's own frames.
  kOwn
};

struct QueueChoice {
  VirtualLane lane{};
  Origin origin = Origin::kUnderWay;

  [[nodiscard]] bool is_own() const { return origin == Origin::kOwn; }
};

class LaneQueues {
 public:
  [[nodiscard]] bool empty() const { return frames_ == 0; }

  void push(QueueChoice choice, FramePtr frame) {
    auto& queues = origins_[number(choice.origin)].queues;
    if (number(choice.lane) >= queues.size()) queues.resize(number(choice.lane) + 1);
    queues[number(choice.lane)].push(std::move(frame));
    ++frames_;
  }

  /// The next queue in turn for whose lane and first frame `may_go` is true. Without one, it has
  /// been called for each.
  std::optional<QueueChoice> find(auto&& may_go) {
    const int patience = short_for_ > 0 ? kMostPassed : 1;
    std::optional<QueueChoice> best;
    for (std::size_t origin = 0; origin < origins_.size(); ++origin) {
      const Lanes& lanes = origins_[origin];
      if (best &&
          (lanes.passed < patience || lanes.passed <= origins_[number(best->origin)].passed))
        continue;
      if (const auto lane = lanes.find(may_go)) best = {*lane, static_cast<Origin>(origin)};
    }
    if (!best) short_for_ = kShortFor;
    return best;
  }

  FramePtr pop(QueueChoice choice) {
    for (Lanes& each : origins_) each.passed = std::min(each.passed + 1, 2 * kMostPassed);
    Lanes& lanes = origins_[number(choice.origin)];
    lanes.passed = 0;
    lanes.turn = number(choice.lane) + 1;
    short_for_ = std::max(short_for_ - 1, 0);
    --frames_;
    return lanes.queues[number(choice.lane)].pop();
  }

  void for_each(auto&& visit) const {
    for (const Lanes& lanes : origins_) {
      for (const FrameQueue& queue : lanes.queues) queue.for_each(visit);
    }
  }

 private:
  /// How many frames pass one that would join them, so that it never starves.
  static constexpr int kMostPassed = 16;
  /// Credit counts as short for this many frames after a wait for it.
  static constexpr int kShortFor = 256;

  struct Lanes {
    boost::container::small_vector<FrameQueue, 1> queues;
    std::uint32_t turn = 0;
    /// Frames of other origins since the last of this one.
    int passed = 0;

    [[nodiscard]] std::optional<VirtualLane> find(auto&& may_go) const {
      for (std::size_t step = 0, index = turn; step < queues.size(); ++step, ++index) {
        if (index >= queues.size()) index = 0;
        const auto lane = static_cast<VirtualLane>(index);
        if (!queues[index].empty() && may_go(lane, queues[index].front())) return lane;
      }
      return std::nullopt;
    }
  };

  std::array<Lanes, 3> origins_;
  int short_for_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace weft::switchd
