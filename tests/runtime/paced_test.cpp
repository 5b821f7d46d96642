#include "runtime/paced.h"

#include <gmock/gmock.h>
#include <sys/eventfd.h>

#include <future>

#include "runtime/live_counters.h"
#include "tests/runtime/memory_port.h"
#include "tests/runtime/toy_nodes.h"

namespace weft::runtime {
namespace {

using testing::ElementsAre;

/// Two nodes on one link, whose clock is a second ahead of them from the start.
class PacedPair {
 public:
  PacedPair() : board_(Board::create(fabric_.nodes())) {
    board_.reset(fabric_.nodes());
    auto near = std::make_unique<MemoryPort>();
    auto far = std::make_unique<MemoryPort>();
    near->peer = far.get();
    far->peer = near.get();
    sides_[0].port = std::move(near);
    sides_[1].port = std::move(far);
    for (std::size_t side = 0; side < 2; ++side) {
      sides_[side].bells[1] = Descriptor{eventfd(0, EFD_NONBLOCK)};
      sides_[1 - side].bells[0] = Descriptor{dup(sides_[side].bells[1].get())};
    }
  }

  /// Runs one node, on the caller's thread, until it is held.
  Lateness run(std::size_t index, const Script& script) {
    Side& side = sides_[index];
    PacedDriver driver{fabric_.plans[index],
                       ScriptedNode::following(script),
                       {{&side.port, 1}, &board_, side.bells, nullptr, &side.gate}};
    driver.run({PacedClock::wall_ns(), seconds(1)}, side.held);
    return driver.lateness();
  }

  void hold(std::size_t index) {
    sides_[index].held = true;
    ring(sides_[index].bells[1]);
  }

 private:
  struct Side {
    std::unique_ptr<Port> port;
    std::array<Descriptor, 2> bells;
    Gate gate;
    std::atomic<bool> held;
  };

  static ToyFabric pair() {
    ToyFabric fabric{2};
    fabric.connect(0, 1);
    return fabric;
  }

  ToyFabric fabric_ = pair();
  Board board_;
  std::array<Side, 2> sides_;
};

TEST(Paced, ABurstLargerThanTheRingArrivesAtItsOwnTimesHoweverLate) {
  constexpr int kFrames = 1000;
  PacedPair pair;
  const Script sender{.on_start = [](NodeContext& node) {
    for (int i = 1; i <= kFrames; ++i) node.send({}, toy_frame(), nanoseconds(i));
  }};
  int received = 0;
  const Script receiver{.on_frame = [&](NodeContext& node, PortId, const Frame&) {
    EXPECT_EQ(node.now(), nanoseconds(++received));
    if (received < kFrames) return;
    pair.hold(0);
    pair.hold(1);
  }};
  auto sending = std::async(std::launch::async, [&] { return pair.run(0, sender); });
  const Lateness lateness = pair.run(1, receiver);
  EXPECT_EQ(sending.get().lost_frames + lateness.lost_frames, 0);
  EXPECT_EQ(lateness.displaced_frames, 0);
  EXPECT_GE(lateness.most, seconds(1) - nanoseconds(1));
}

TEST(Paced, FramesThatComeAfterTheirTimeAreDisplacedInOrderAndCounted) {
  PacedPair pair;
  const Script sender{.on_start = [](NodeContext& node) {
    for (std::uint8_t tag = 1; tag <= 3; ++tag) node.send({}, toy_frame(tag), microseconds(tag));
  }};
  std::future<Lateness> sending;
  std::vector<int> tags;
  const Script receiver{.on_start = [](NodeContext& node) { node.set_timer(microseconds(10), {}); },
                        .on_frame =
                            [&](NodeContext&, PortId, const Frame& frame) {
                              tags.push_back(tag_of(frame));
                              if (tags.size() < 3) return;
                              pair.hold(0);
                              pair.hold(1);
                            },
                        .on_timer =
                            [&](NodeContext&, Timer) {
                              sending = std::async(std::launch::async,
                                                   [&] { return pair.run(0, sender); });
                            }};
  const Lateness lateness = pair.run(1, receiver);
  sending.wait();
  EXPECT_THAT(tags, ElementsAre(1, 2, 3));
  EXPECT_EQ(lateness.displaced_frames, 3);
  EXPECT_EQ(lateness.most_displacement, microseconds(9) + Time{1});
}

TEST(Board, AnAbortReleasesANodeThatWaitsForADeadPeer) {
  const ToyFabric fabric{2};
  Board board = Board::create(fabric.nodes());
  board.reset(fabric.nodes());
  auto waiting = std::async(std::launch::async, [&] { board.next_turn(NodeId{}, {}, {}); });
  board.abort();
  EXPECT_THROW(waiting.get(), EmulatorError);
}

TEST(LiveCounters, AddByLaneAndSubtractOnlyWhatIsASum) {
  const LiveCounters first{.lanes = {{.port = PortId{1}, .packets = 5, .queue_max = Bytes{9}}},
                           .trees = {{.reduced_chunks = 2}}};
  LiveCounters total = first;
  add(total,
      {.lanes = {{.port = PortId{1}, .packets = 7, .queue_max = Bytes{4}, .queued = Bytes{3}},
                 {.port = PortId{0}, .packets = 1}},
       .trees = {{.reduced_chunks = 4, .slots_in_use = 6}}});
  ASSERT_EQ(total.lanes.size(), 2);
  EXPECT_EQ(total.lanes[1].packets, 12);
  subtract(total, first);
  EXPECT_EQ(total.lanes[0].packets, 1);
  EXPECT_EQ(total.lanes[1].packets, 7);
  EXPECT_EQ(total.lanes[1].queue_max, Bytes{9});
  EXPECT_EQ(total.lanes[1].queued, Bytes{3});
  EXPECT_EQ(total.trees.at(0).reduced_chunks, 4);
  EXPECT_EQ(total.trees.at(0).slots_in_use, 6);
}

}  // namespace
}  // namespace weft::runtime
