/// Expected rates are worked out from DCQCN's rules: on a cut Rt = Rc and Rc = Rc (1 - alpha / 2);
/// on an increase Rc = (Rc + Rt) / 2.
#include "roce/dcqcn.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/property.h"
#include "tests/roce/connected_pair.h"

namespace weft::roce {
namespace {

/// Holds alpha at 1, so that every cut halves the rate.
constexpr DcqcnSettings kHalving{.g = 0};

TEST(Dcqcn, RunsAtLineRateUntilTheFirstCnpHalvesIt) {
  const auto dcqcn = DcqcnSettings{}.make(gbps(100));
  EXPECT_EQ(dcqcn->rate(seconds(1)), gbps(100));
  dcqcn->on_cnp(seconds(1));
  EXPECT_EQ(dcqcn->rate(seconds(1)), gbps(50));
}

TEST(Dcqcn, AlphaDecaysInQuietPeriodsAndGainsFromACnp) {
  const auto dcqcn = DcqcnSettings{}.make(gbps(100));
  const double keep = 255.0 / 256;
  dcqcn->on_cnp(Time{});
  dcqcn->on_cnp(microseconds(100));
  const double alpha = std::pow(keep, 100);
  const double second = 50 * (1 - alpha / 2);
  EXPECT_NEAR(in_gbps(dcqcn->rate(microseconds(100))), second, 1e-8);
  dcqcn->on_cnp(microseconds(110));
  const double later_alpha = (keep * alpha + 1.0 / 256) * std::pow(keep, 9);
  EXPECT_NEAR(in_gbps(dcqcn->rate(microseconds(110))), second * (1 - later_alpha / 2), 1e-8);
}

TEST(Dcqcn, CnpsWithinADecreasePeriodMakeOneCutAtItsEnd) {
  const auto dcqcn = kHalving.make(gbps(100));
  for (const int at : {0, 1, 2, 3}) dcqcn->on_cnp(microseconds(at));
  EXPECT_EQ(dcqcn->rate(microseconds(4) - Time{1}), gbps(50));
  EXPECT_EQ(dcqcn->rate(microseconds(4)), gbps(25));
  EXPECT_EQ(dcqcn->rate(microseconds(303)), gbps(25));
}

TEST(Dcqcn, RecoversFastThenByRaiThenByRhai) {
  const auto dcqcn = kHalving.make(gbps(100));
  dcqcn->on_cnp(Time{});
  EXPECT_EQ(dcqcn->rate(microseconds(300)), gbps(75));
  dcqcn->on_cnp(microseconds(400));  // Rt = 75, Rc = 37.5.
  EXPECT_EQ(dcqcn->rate(microseconds(699)), mbps(37'500));
  EXPECT_EQ(dcqcn->rate(microseconds(700)), mbps(56'250));
  EXPECT_EQ(dcqcn->rate(microseconds(1000)), mbps(56'250 + 75'020) / 2);
  EXPECT_EQ(dcqcn->rate(microseconds(1300)), mbps(65'635 + 75'220) / 2);
  EXPECT_EQ(dcqcn->rate(seconds(1)), gbps(100));
}

TEST(Dcqcn, CutsInARowKeepTheTargetUnlessItIsClamped) {
  for (const bool clamp : {false, true}) {
    const auto dcqcn = DcqcnSettings{.g = 0, .clamp_target = clamp}.make(gbps(100));
    dcqcn->on_cnp(Time{});
    dcqcn->on_cnp(microseconds(10));
    EXPECT_EQ(dcqcn->rate(microseconds(310)), gbps(25 + (clamp ? 50 : 100)) / 2);
  }
}

TEST(Dcqcn, TakesTheAuthorsFiveFastStepsAndTheirRai) {
  const auto dcqcn = DcqcnSettings{.g = 0,
                                   .rate_timer = microseconds(55),
                                   .fast_recovery_steps = 5,
                                   .rai = mbps(40),
                                   .clamp_target = true}
                         .make(gbps(40));
  dcqcn->on_cnp(Time{});
  dcqcn->on_cnp(microseconds(50));  // Rt = 20, Rc = 10.
  const Rate fifth = gbps(20) - gbps(10) / 32;
  EXPECT_EQ(dcqcn->rate(microseconds(50 + 5 * 55)), fifth);
  EXPECT_EQ(dcqcn->rate(microseconds(50 + 6 * 55)), (fifth + mbps(20'040)) / 2);
}

TEST(Dcqcn, NeverCutsBelowTheMinimumNorLiftsASlowerLinkToIt) {
  for (const Rate line_rate : {gbps(100), mbps(10)}) {
    const auto dcqcn = kHalving.make(line_rate);
    for (std::int64_t cut = 0; cut < 20; ++cut) dcqcn->on_cnp(microseconds(4 * cut));
    EXPECT_EQ(dcqcn->rate(microseconds(80)), std::min(mbps(100), line_rate));
  }
}

TEST(Dcqcn, RecoversOnAnUnlimitedPort) {
  const auto dcqcn = DcqcnSettings{}.make(kUnlimited);
  dcqcn->on_cnp(Time{});
  EXPECT_NEAR(in_gbps(dcqcn->rate(microseconds(300))), 0.75 * in_gbps(kUnlimited), 1);
  EXPECT_EQ(dcqcn->rate(seconds(1)), kUnlimited);
}

TEST(Dcqcn, TheRateDoesNotDependOnHowOftenItIsAskedFor) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    const auto often = DcqcnSettings{}.make(gbps(100));
    const auto seldom = DcqcnSettings{}.make(gbps(100));
    Time now;
    for (int step = 0; step < 100; ++step) {
      now += nanoseconds(static_cast<std::int64_t>(random.below(1U << random.below(21))));
      if (random.chance(0.3)) {
        often->on_cnp(now);
        seldom->on_cnp(now);
      }
      RC_ASSERT(often->rate(now) >= mbps(100) && often->rate(now) <= gbps(100));
    }
    RC_ASSERT(often->rate(now).count() == seldom->rate(now).count());
  });
}

/// Hands `side` a packet that asks for no ACK, and returns its answer.
FramePtr answer_to(Side& side, std::int64_t index, Ecn ecn, Time now) {
  Packet packet = side.incoming(Opcode::kWriteOnly, index);
  packet.ecn = ecn;
  side.take(packet, now);
  return side.poll(now);
}

TEST(Cnp, AnswersAMarkedPacketAtMostOnceAnInterval) {
  Side side{NodeId{1}, NodeId{0}, {.nic = {.cc = DcqcnSettings{.cnp_interval = microseconds(50)}}}};
  EXPECT_FALSE(answer_to(side, 0, Ecn::kCapable0, Time{}));
  const FramePtr frame = answer_to(side, 1, Ecn::kCongested, microseconds(1));
  ASSERT_TRUE(frame);
  EXPECT_FALSE(answer_to(side, 2, Ecn::kCongested, microseconds(50)));
  EXPECT_TRUE(answer_to(side, 3, Ecn::kCongested, microseconds(51)));
  EXPECT_EQ(side.report().transport.cnps, 2);

  EXPECT_EQ(without_payload(*frame).dscp, 48);
  EXPECT_EQ(frame->priority, Priority{6});
  // The BTH and the 16 reserved bytes, as a ConnectX-4 sends them.
  std::vector<std::uint8_t> expected{0x81, 0, 0xff, 0xff, 0x40, 0, 0x01, 0};
  expected.resize(28);
  EXPECT_TRUE(
      std::ranges::equal(frame->header_bytes().subspan(42), std::as_bytes(std::span{expected})));
}

TEST(Cnp, IsNeverSentWithoutCongestionControl) {
  Side side{NodeId{1}, NodeId{0}, {.nic = {.cc = LineRateSettings{}}}};
  EXPECT_FALSE(answer_to(side, 0, Ecn::kCongested, Time{}));
}

TEST(Cnp, DoublesTheGapBetweenPacketsUnderDcqcnAlone) {
  for (const auto& [cc, picoseconds_a_byte] :
       {std::pair<CongestionSettings, int>{DcqcnSettings{}, 160}, {LineRateSettings{}, 80}}) {
    ConnectedPair pair{{.nic = {.cc = cc}}};
    pair.a.take(pair.a.incoming(Opcode::kCnp, 0));
    pair.a.endpoint.post_send(Time{}, kFirstQpn, {0, Side::kRegion, Side::kRegion});
    pair.run();
    ASSERT_EQ(pair.from_a.size(), 16U);
    EXPECT_EQ(pair.from_a[0].packet.ecn, Ecn::kCapable0);
    EXPECT_EQ(pair.from_a[15].at - pair.from_a[1].at, Time{picoseconds_a_byte} * 4178 * 14);
  }
}

}  // namespace
}  // namespace weft::roce
