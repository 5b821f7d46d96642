#include "switchd/shared_buffer.h"

#include "switchd/ecn_marker.h"
#include "tests/property.h"

namespace weft::switchd {
namespace {

using enum SharedBuffer::Verdict;

constexpr Priority kLossless{3};
constexpr Priority kLossy{0};
constexpr Bytes kFrame{1000};
const std::vector<LinkPlan> kLinks{{.rate = gbps(100), .delay = microseconds(1)},
                                   {.rate = gbps(400), .delay = microseconds(5)}};

/// 90 frames are shared, and each port has headroom for 5.
SwitchSettings small_switch() { return {.buffer = kFrame * 100, .pfc = {.headroom = kFrame * 5}}; }

/// Both steps, for a frame that is to leave by the first port.
SharedBuffer::Verdict admit(SharedBuffer& buffer, PortId ingress, Priority priority, Bytes size,
                            Bytes queued = {}) {
  if (buffer.admit_lossless(ingress, priority, size)) return kAdmit;
  return buffer.admit_otherwise(ingress, priority, size, {}, queued);
}

TEST(SharedBuffer, HeadroomFollowsEachLink) {
  const SharedBuffer buffer{{.pfc = {.priorities = {3, 4}}}, kLinks, kFrame};
  const Bytes frames{3 * 1024 + 2 * 84};
  EXPECT_EQ(buffer.headroom(PortId{0}), Bytes{25'000} + frames);
  EXPECT_EQ(buffer.headroom(PortId{1}), Bytes{500'000} + frames);
  EXPECT_EQ(buffer.shared_size(), mebibytes(32) - (Bytes{525'000} + frames * 2) * 2);
}

TEST(SharedBuffer, PausesAtTheDynamicThresholdAndDropsPastHeadroom) {
  SharedBuffer buffer{small_switch(), kLinks, kFrame};
  // Frame n fits while n <= (90 - (n - 1)) / 8.
  for (int n = 1; n <= 10; ++n) ASSERT_EQ(admit(buffer, {}, kLossless, kFrame), kAdmit);
  EXPECT_EQ(admit(buffer, {}, kLossless, kFrame), kAdmitAndPause);
  for (int n = 2; n <= 5; ++n) ASSERT_EQ(admit(buffer, {}, kLossless, kFrame), kAdmit);
  EXPECT_EQ(admit(buffer, {}, kLossless, kFrame), kDrop);

  // It resumes with n frames left when 1000 n + 8192 <= 1000 (90 - n) / 8.
  for (int left = 14; left >= 0; --left) {
    buffer.release({}, kLossless, kFrame);
    EXPECT_EQ(buffer.poll_resume({}, kLossless), left == 2) << left;
  }
}

TEST(SharedBuffer, ALossyQueueStopsAtItsShareOfWhatIsFree) {
  SharedBuffer buffer{small_switch(), kLinks, kFrame};
  Bytes queued;
  while (admit(buffer, {}, kLossy, kFrame, queued) == kAdmit) queued += kFrame;
  EXPECT_EQ(queued, kFrame * 45);
  EXPECT_EQ(admit(buffer, {}, kLossy, kFrame), kAdmit);
}

TEST(SharedBuffer, NeverHoldsMoreThanItsSizeAndAlwaysRecovers) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    SwitchSettings settings = small_switch();
    settings.pfc.alpha = 1 << random.below(4);
    SharedBuffer buffer{settings, kLinks, kFrame};
    std::vector<std::tuple<PortId, Priority, Bytes>> held;
    Bytes total;
    std::array<bool, 2> paused{};
    const auto release = [&] {
      std::swap(held[random.below(held.size())], held.back());
      const auto [port, priority, size] = held.back();
      held.pop_back();
      total -= size;
      buffer.release(port, priority, size);
      if (buffer.poll_resume(port, priority)) RC_ASSERT(std::exchange(paused[number(port)], false));
    };
    for (int step = 0; step < 1000; ++step) {
      if (!held.empty() && random.chance(0.3)) release();
      const auto port = static_cast<PortId>(random.below(2));
      const Priority priority = random.chance(0.7) ? kLossless : kLossy;
      const Bytes size{60 + static_cast<std::int64_t>(random.below(940))};
      const auto verdict = admit(buffer, port, priority, size);
      if (verdict == kAdmitAndPause) RC_ASSERT(!std::exchange(paused[number(port)], true));
      if (verdict == kDrop) continue;
      held.emplace_back(port, priority, size);
      total += size;
      RC_ASSERT(total <= settings.buffer);
    }
    while (!held.empty()) release();
    RC_ASSERT(!paused[0] && !paused[1]);
  });
}

TEST(EcnMarker, RisesLinearlyBetweenThresholdsThatScaleWithTheRate) {
  const EcnMarker marker{{}, gbps(400)};
  Random random{1};
  const auto share = [&](std::int64_t queued) {
    int marks = 0;
    for (int i = 0; i < 100'000; ++i) marks += marker.should_mark(Bytes{queued}, random) ? 1 : 0;
    return marks / 1e5;
  };
  EXPECT_EQ(share(1'600'000), 0);
  EXPECT_NEAR(share(4'000'000), 0.1, 0.005);
  EXPECT_NEAR(share(6'400'000), 0.2, 0.005);
  EXPECT_EQ(share(6'400'001), 1);
}

}  // namespace
}  // namespace weft::switchd
