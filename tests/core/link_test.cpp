/// Links, and the random streams and alarms of the nodes at their ends.
#include "core/link.h"

#include <gmock/gmock.h>

#include <set>

#include "tests/core/recording_context.h"

namespace weft {
namespace {

using testing::ElementsAre;

/// 1,250 bytes on the wire: 100 ns at 100 Gb/s, so with the delay a flight takes 1,100 ns.
FramePtr frame_of_100ns() {
  FramePtr frame = make_frame();
  frame->payload_size = 1226;
  return frame;
}

LinkEnd link_with(std::vector<LinkChange> changes) {
  return {PortId{2}, {.rate = gbps(100), .delay = microseconds(1), .changes = std::move(changes)}};
}

bool arrives(const LinkEnd& link, Time at) {
  Random random{1};
  return link.survives(at, *frame_of_100ns(), random);
}

TEST(LinkEnd, AFrameArrivesAfterItsSerialisationAndTheDelay) {
  RecordingContext context;
  context.set_now(nanoseconds(50));
  LinkEnd link = link_with({});
  EXPECT_EQ(link.transmit(context, frame_of_100ns()), nanoseconds(100));
  EXPECT_EQ(link.idle_from(), nanoseconds(150));
  ASSERT_EQ(context.sent.size(), 1U);
  EXPECT_EQ(context.sent[0].port, PortId{2});
  EXPECT_EQ(context.sent[0].arrival, nanoseconds(1150));
}

TEST(LinkEnd, DropsExactlyTheFramesWhoseFlightOverlappedAnOutage) {
  LinkEnd link = link_with({{microseconds(5), false}, {nanoseconds(5010), true}});
  RecordingContext context;
  link.schedule_changes(context, Timer{});
  EXPECT_THAT(context.timers, ElementsAre(microseconds(5), nanoseconds(5010)));

  EXPECT_TRUE(arrives(link, nanoseconds(4999)));
  EXPECT_FALSE(link.apply_next_change());
  EXPECT_FALSE(arrives(link, nanoseconds(5001)));
  EXPECT_TRUE(link.apply_next_change());
  EXPECT_FALSE(arrives(link, nanoseconds(5500))) << "left before the outage, arrived after it";
  EXPECT_FALSE(arrives(link, nanoseconds(6110) - Time{1}));
  EXPECT_TRUE(arrives(link, nanoseconds(6110)));
}

TEST(LinkEnd, JudgesAFlightByTheRateAtWhichItBegan) {
  LinkEnd slowed = link_with(
      {{microseconds(4), false}, {microseconds(5)}, {nanoseconds(5900), true, 0, gbps(10)}});
  for (int change = 0; change < 3; ++change) slowed.apply_next_change();
  EXPECT_FALSE(arrives(slowed, nanoseconds(6100) - Time{1}));
  EXPECT_TRUE(arrives(slowed, nanoseconds(6110))) << "began at 5,010 ns, at 100G";

  // At 10G the frame takes 1,000 ns.
  LinkEnd restored = link_with({{microseconds(4), false, 0, gbps(10)}, {microseconds(5)}});
  for (int change = 0; change < 2; ++change) restored.apply_next_change();
  EXPECT_FALSE(arrives(restored, nanoseconds(6050))) << "began at 4,050 ns, at 10G";
  for (int start = 5000; start < 6500; start += 100) {
    EXPECT_TRUE(arrives(restored, nanoseconds(start + 1100))) << "began at " << start << " ns";
  }
}

TEST(LinkEnd, LosesItsShareAndAChangeOfLossIsNoOutage) {
  LinkEnd link = link_with({{Time{}, true, 0.01}, {microseconds(9), true, 0}});
  EXPECT_FALSE(link.apply_next_change());
  Random random{1};
  const FramePtr frame = frame_of_100ns();
  int lost = 0;
  for (int i = 0; i < 100'000; ++i) lost += link.survives(microseconds(2), *frame, random) ? 0 : 1;
  EXPECT_NEAR(lost, 1000, 126);  // Four standard deviations.
  EXPECT_FALSE(link.apply_next_change());
  EXPECT_TRUE(arrives(link, nanoseconds(9001)));
}

TEST(Random, GivesTheSplitMix64Sequence) {
  Random random{1234567};
  for (const std::uint64_t expected :
       {6457827717110365317U, 3203168211198807973U, 9817491932198370423U}) {
    EXPECT_EQ(random.next(), expected);
  }
}

TEST(Random, EachSeedAndNodeHasAStreamOfItsOwn) {
  std::set<std::uint64_t> values;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (std::uint32_t node = 0; node < 20; ++node) {
      Random stream = NodePlan{NodeId{node}, seed}.random_stream();
      for (int draw = 0; draw < 20; ++draw) values.insert(stream.next());
    }
  }
  EXPECT_EQ(values.size(), 8000U);
}

TEST(Random, DrawsEvenlyBelowABound) {
  Random random{1};
  std::array<int, 6> counts{};
  for (int i = 0; i < 60'000; ++i) ++counts.at(random.below(counts.size()));
  for (const int count : counts) EXPECT_NEAR(count, 10'000, 365);  // Four standard deviations.
  EXPECT_EQ(scale_hash(0, 6), 0U);
  EXPECT_EQ(scale_hash(~std::uint64_t{}, 6), 5U);
  EXPECT_FALSE(random.chance(0));
  EXPECT_TRUE(random.chance(1));
}

TEST(Alarm, SetsOneTimerForADistantDeadlineHoweverOftenItRingsBefore) {
  RecordingContext context;
  Alarm alarm{Timer{}};
  for (const Time near : {Time{1}, Time{2}}) {
    alarm.ring_by(context, Time{100});
    alarm.ring_by(context, near);
    context.set_now(near);
    alarm.on_ring(near);
  }
  alarm.ring_by(context, Time{100});
  EXPECT_EQ(context.timers, (std::vector{Time{100}, Time{1}, Time{2}}));
}

TEST(Alarm, SetsATimerOnlyForAnEarlierRequestAndNeverInThePast) {
  RecordingContext context;
  Alarm alarm{Timer{}};
  for (const Time at : {kNever, Time{20}, Time{30}, Time{20}, Time{10}}) alarm.ring_by(context, at);
  context.set_now(Time{10});
  alarm.on_ring(Time{10});
  alarm.ring_by(context, Time{5});
  EXPECT_THAT(context.timers, ElementsAre(Time{20}, Time{10}, Time{10}));
}

TEST(PrioritySet, WalksFromTheHighestDown) {
  PrioritySet set;
  for (const int priority : {3, 0, 7, 6, 3}) set.insert(static_cast<Priority>(priority));
  set.erase(Priority{6});
  std::vector<int> walked;
  for (const Priority priority : set) walked.push_back(number(priority));
  EXPECT_THAT(walked, ElementsAre(7, 3, 0));
  EXPECT_EQ(set.size(), 3);
}

}  // namespace
}  // namespace weft
