#include "switchd/switch.h"

#include <gmock/gmock.h>

#include "roce/wire.h"
#include "tests/property.h"
#include "tests/switchd/leaf.h"

namespace weft::switchd {
namespace {

using testing::ElementsAre;

TEST(Switch, ForwardsAfterItsLatencyWithOneHopLess) {
  Leaf leaf{{.latency = nanoseconds(300)}};
  leaf.receive(0, data(2));
  leaf.run_until(microseconds(1));
  ASSERT_EQ(leaf.sent.size(), 1);
  EXPECT_EQ(leaf.sent[0].at, nanoseconds(300));
  EXPECT_EQ(leaf.sent[0].port, 2);
  EXPECT_EQ(ip_of(leaf.sent[0].frame).header.ttl, 63);
}

TEST(Switch, DiscardsWhatHasNoHopLeftOrNoRoute) {
  Leaf leaf;
  FramePtr spent = data(2);
  roce::rewrite(*spent, ip_of(spent), [](roce::Ipv4Header& header) { header.ttl = 1; });
  leaf.receive(0, std::move(spent));
  leaf.receive(0, data(8));
  leaf.receive(0, data(5000));
  EXPECT_TRUE(leaf.sent.empty());
  EXPECT_EQ(leaf.node->finish({}).discards, 3);
}

TEST(Switch, KeepsAFlowOnOnePathAndSpreadsFlowsEvenly) {
  Leaf leaf;
  for (std::uint16_t i = 0; i < 4000; ++i) {
    leaf.receive(0, data(5, 3, i / 2));
    leaf.run_until(leaf.now() + kFrameTime);
    if (i % 2 == 1) {
      ASSERT_EQ(leaf.sent[i].port, leaf.sent[i - 1].port);
    }
  }
  // Four standard deviations of 2000 fair coins, counted twice.
  EXPECT_NEAR(std::ranges::count(leaf.sent, 4, &Leaf::Sent::port), 2000, 180);
}

TEST(Switch, ServesTheHighestPriorityFirstAndBackToBack) {
  Leaf leaf;
  for (const int priority : {1, 0, 3, 7, 5, 2, 6, 4}) leaf.receive(0, data(1, priority));
  leaf.run_until(microseconds(10));
  std::vector<int> order;
  for (const auto& sent : leaf.sent) {
    EXPECT_EQ(sent.at, kFrameTime * std::ssize(order));
    order.push_back(ip_of(sent.frame).dscp() >> 3);
  }
  EXPECT_THAT(order, ElementsAre(1, 7, 6, 5, 4, 3, 2, 0));
}

TEST(Switch, HoldsAPausedPriorityAloneUntilThePauseExpires) {
  Leaf leaf;
  leaf.receive(1, pause(1000));
  leaf.receive(0, data(1));
  leaf.receive(0, data(1, 0));
  leaf.run_until(microseconds(10));
  ASSERT_EQ(leaf.sent.size(), 2);
  EXPECT_EQ(leaf.sent[0].at, Time{});
  EXPECT_EQ(leaf.sent[1].at, Time{5'120'000});
  const NodeReport report = leaf.node->finish(microseconds(10));
  EXPECT_EQ(report.lanes.at(1).paused, Time{5'120'000});
  EXPECT_EQ(report.lanes.at(1).queue_p50, Bytes{4154});
  EXPECT_EQ(report.lanes.at(1).busy, kFrameTime);
}

TEST(Switch, PausesASenderRefreshesThePauseAndResumes) {
  Leaf leaf{{.pfc = {.xoff = Bytes{10'000}}}};
  leaf.receive(1, pause(roce::kLongestPause));
  for (int i = 0; i < 3; ++i) leaf.receive(0, data(1));
  leaf.run_until(kPauseLifetime * 3 / 4);
  leaf.receive(1, pause(0));
  leaf.run_until(milliseconds(1));

  std::vector<std::pair<Time, int>> pauses;
  for (const auto& sent : leaf.sent) {
    if (sent.port == 0)
      pauses.emplace_back(sent.at, roce::parse_pause_frame(*sent.frame).value().quanta[3]);
  }
  EXPECT_THAT(pauses, ElementsAre(std::pair{Time{}, 65535}, std::pair{kPauseLifetime / 2, 65535},
                                  std::pair{kPauseLifetime * 3 / 4 + kFrameTime * 2, 0}));
  const NodeReport report = leaf.node->finish(milliseconds(1));
  EXPECT_EQ(report.pause_frames, 2);
  EXPECT_EQ(report.resume_frames, 1);
}

TEST(Switch, MarksWhatLeavesALongQueueAndKeepsItsIcrc) {
  Leaf leaf{{.ecn = {.kmin = Bytes{5000}, .kmax = Bytes{5000}}}};
  for (int i = 0; i < 5; ++i) leaf.receive(0, data(1));
  leaf.run_until(microseconds(10));
  std::vector<bool> marked;
  for (const auto& sent : leaf.sent) {
    marked.push_back(ip_of(sent.frame).ecn() == roce::Ecn::kCongested);
    EXPECT_EQ(roce::compute_icrc(*sent.frame), roce::compute_icrc(*data(1)));
  }
  // The frames leave 0, 3, 2, 1 and 0 behind them.
  EXPECT_THAT(marked, ElementsAre(false, true, true, false, false));
}

/// Each frame that a switch sends under a load that makes it queue, mark, pause and drop.
auto sent_under_load(std::uint64_t seed, std::vector<DscpRule> dscp_map) {
  Leaf leaf{{.buffer = kibibytes(400),
             .pfc = {.xoff = Bytes{10'000}},
             .ecn = {.kmin = Bytes{5000}, .kmax = Bytes{40'000}},
             .lossy_alpha = 1.0 / 16,
             .dscp_map = std::move(dscp_map)}};
  Random random{seed};
  for (int i = 0; i < 200; ++i) {
    const auto port = static_cast<int>(random.below(6));
    const auto draw = static_cast<std::uint16_t>(random.below(1000));
    leaf.receive(port,
                 random.chance(0.05) ? pause(draw) : data(draw % 6, draw < 700 ? 3 : 0, draw));
    if (random.chance(0.1)) leaf.run_for(kFrameTime * (draw % 8));
  }
  leaf.run_for(milliseconds(1));
  std::vector<std::tuple<Time, int, std::vector<std::byte>>> frames;
  for (const auto& [at, port, frame] : leaf.sent) {
    const auto header = frame->header_bytes();
    frames.emplace_back(at, port, std::vector<std::byte>{header.begin(), header.end()});
  }
  return frames;
}

TEST(Switch, ForwardsPlainlyJustAsItWouldTheLongWay) {
  check_property([](std::uint64_t seed) {
    // Any DSCP map rules the short way out, even one that changes nothing.
    const bool are_same = sent_under_load(seed, {}) == sent_under_load(seed, {{{26}, 3}});
    RC_ASSERT(are_same);
  });
}

TEST(Switch, AccountsForEveryDamagedFrame) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    Leaf leaf;
    std::int64_t frames = 0;
    for (int i = 0; i < 50; ++i) {
      const FramePtr whole = random.chance(0.8) ? data(random.below(10)) : pause(10);
      std::vector<std::byte> bytes(whole->size().count());
      roce::write_frame(*whole, bytes);
      bytes[random.below(60)] = static_cast<std::byte>(random.next());
      if (random.chance(0.3)) bytes.resize(14 + random.below(60));
      FramePtr frame = roce::read_frame(bytes);
      frames += roce::is_mac_control(*frame) ? 0 : 1;
      leaf.receive(static_cast<int>(random.below(6)), std::move(frame));
    }
    leaf.run_until(milliseconds(1));
    RC_ASSERT(std::ssize(leaf.sent) + leaf.node->finish(leaf.now()).discards == frames);
  });
}

}  // namespace
}  // namespace weft::switchd
