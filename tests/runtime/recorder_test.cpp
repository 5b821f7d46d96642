#include "runtime/recorder.h"

#include <gtest/gtest.h>

#include "core/occupancy.h"
#include "tests/property.h"

namespace weft::runtime {
namespace {

/// One lane, whose counters the test moves.
class CountingNode final : public Node {
 public:
  void start() override {}
  void handle_frame(PortId /*port*/, FramePtr /*frame*/) override {}
  void handle_timer(Timer /*timer*/) override {}
  [[nodiscard]] Bytes delivered() const override { return {}; }
  NodeReport finish(Time /*end*/) override { return {}; }

  void read(Time at, Readings& readings) override {
    readings.lanes.push_back(
        {.total = {sent, at - std::min(at, paused_since), queue.poll_peak(at)}});
    ++readings_taken;
  }

  Bytes sent;
  Time paused_since = kNever;
  Occupancy queue;
  int readings_taken = 0;
};

/// Sends `size`, which waits in the queue for a nanosecond.
void send_burst(Recorder& recorder, CountingNode& node, Time at, Bytes size) {
  recorder.catch_up(node, at);
  node.sent += size;
  node.queue.change(at, size);
  recorder.catch_up(node, at + nanoseconds(1));
  node.queue.change(at + nanoseconds(1), Bytes{} - size);
}

TEST(Recorder, KeepsEachStepsSumAndPeakHoweverOftenTheStepDoubles) {
  check_property([] {
    const std::uint32_t points = 2 * *rc::gen::inRange(1U, 20U);
    Recorder recorder{{.points = points}};
    CountingNode node;
    std::vector<std::pair<Time, Bytes>> bursts;
    Time now;
    for (int left = *rc::gen::inRange(1, 60); left > 0; --left) {
      now += nanoseconds(std::int64_t{*rc::gen::inRange(1, 1000)} << *rc::gen::inRange(1, 16));
      bursts.emplace_back(now, Bytes{*rc::gen::inRange(1, 1'000'000)});
      send_burst(recorder, node, now, bursts.back().second);
    }
    const Time end = now + nanoseconds(1);
    const History history = recorder.finish(node, end, end);

    std::vector<Sample> expected(static_cast<std::size_t>(now / history.step) + 1);
    for (const auto& [at, size] : bursts) {
      Sample& sample = expected[static_cast<std::size_t>(at / history.step)];
      sample.sent += size;
      sample.queue_peak = std::max(sample.queue_peak, size);
    }
    RC_ASSERT(history.lanes.at(0).series == expected);
    RC_ASSERT(expected.size() <= points);
    RC_ASSERT(history.step == microseconds(1) || expected.size() > points / 2);
  });
}

TEST(Recorder, DoesNotReadAnIdleNodeAtEveryStep) {
  Recorder recorder{{.points = 256}};
  CountingNode node;
  send_burst(recorder, node, Time{}, Bytes{100});
  send_burst(recorder, node, milliseconds(10'000), Bytes{100});
  EXPECT_LE(node.readings_taken, 3);
}

TEST(Recorder, TheWaitAfterTheLastFrameDoesNotCoarsenWhatCameBefore) {
  // This node stands still from 5 us, and the rest of the fabric from 50 us.
  Recorder recorder{{.points = 16}};
  CountingNode node;
  send_burst(recorder, node, microseconds(2), Bytes{100});
  recorder.catch_up(node, microseconds(5));
  node.paused_since = microseconds(5);
  const History history = recorder.finish(node, milliseconds(8), microseconds(50));

  EXPECT_EQ(history.step, microseconds(4));
  std::vector expected(16, Sample{.paused = microseconds(4)});
  expected[0] = {.sent = Bytes{100}, .queue_peak = Bytes{100}};
  expected[1].paused = microseconds(3);
  EXPECT_EQ(history.lanes.at(0).series, expected);
}

TEST(Recorder, NotesTheCountsAtTheEndOfAWarmUpThatFallsInAnIdleStretch) {
  Recorder recorder{{.warm_up = nanoseconds(20'500), .points = 8}};
  CountingNode node;
  send_burst(recorder, node, microseconds(1), Bytes{900});
  send_burst(recorder, node, microseconds(100), Bytes{40});
  const History history = recorder.finish(node, microseconds(101), microseconds(101));

  EXPECT_EQ(history.lanes.at(0).warm_up.wire_bytes, Bytes{900});
  EXPECT_EQ(history.lanes.at(0).warm_up.queue_max, Bytes{40});
}

}  // namespace
}  // namespace weft::runtime
