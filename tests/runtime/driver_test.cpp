#include <gmock/gmock.h>

#include <set>

#include "tests/runtime/toy_nodes.h"

namespace weft::runtime {
namespace {

using testing::ElementsAre;

constexpr Time kNoon = microseconds(5);

/// Timers and frames both leave their number in `seen`.
struct Driver : testing::Test {
  std::vector<int> seen;
  Script script{
      .on_frame = [&](NodeContext&, PortId, const Frame& frame) { seen.push_back(tag_of(frame)); },
      .on_timer = [&](NodeContext&,
                      Timer timer) { seen.push_back(static_cast<int>(timer.index)); }};
};

TEST_F(Driver, RunsEventsInOrderOfTimeAndStopsShortOfTheWindowsEnd) {
  LoneDriver driver{script};
  driver.set_timer(Time{30}, {3});
  driver.inject(PortId{0}, toy_frame(2), Time{20});
  driver.set_timer(Time{10}, {1});
  driver.advance_until(Time{30});
  EXPECT_THAT(seen, ElementsAre(1, 2));
  EXPECT_EQ(driver.next_event(), Time{30});
}

TEST_F(Driver, AtOneInstantRunsOldTimersThenArrivalsThenNewTimers) {
  script.on_timer = [&](NodeContext& context, Timer timer) {
    seen.push_back(static_cast<int>(timer.index));
    if (timer.index < 3) context.set_timer(context.now(), {timer.index + 3});
  };
  LoneDriver driver{script};
  driver.inject(PortId{0}, toy_frame(3), kNoon);
  driver.set_timer(kNoon, {1});
  driver.set_timer(kNoon, {2});
  driver.advance_until(kNever);
  EXPECT_THAT(seen, ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(Driver, OrderOfTiedArrivalsIgnoresTheOrderOfInjection) {
  std::array<std::uint8_t, 4> ports{0, 1, 2, 3};
  std::set<std::vector<int>> orders;
  do {
    LoneDriver driver{script};
    for (const std::uint8_t port : ports) driver.inject(PortId{port}, toy_frame(port), kNoon);
    driver.advance_until(kNever);
    orders.insert(std::exchange(seen, {}));
  } while (std::ranges::next_permutation(ports).found);
  EXPECT_EQ(orders.size(), 1);
}

TEST_F(Driver, NoPortIsFavouredInTies) {
  LoneDriver driver{script};
  std::array<int, 4> firsts{};
  for (int tie = 1; tie <= 4000; ++tie) {
    for (std::uint8_t port = 0; port < 4; ++port) {
      driver.inject(PortId{port}, toy_frame(port), nanoseconds(334) * tie);
    }
    driver.advance_until(kNever);
    ++firsts.at(static_cast<std::size_t>(std::exchange(seen, {}).front()));
  }
  // Binomial: a mean of 1,000 and a standard deviation of 27.
  for (const int count : firsts) EXPECT_NEAR(count, 1000, 4 * 27);
}

TEST_F(Driver, HousekeepingLeavesTheHorizonAlone) {
  LoneDriver driver{script};
  driver.send(PortId{0}, toy_frame(), Time{10});
  driver.set_timer(Time{20}, {});
  driver.set_timer(Time{30}, {.housekeeping = true});
  FramePtr pause = toy_frame();
  pause->housekeeping = true;
  driver.send(PortId{0}, std::move(pause), Time{40});
  EXPECT_EQ(driver.outlook().next, Time{20});
  EXPECT_EQ(driver.outlook().horizon, Time{20});
  EXPECT_EQ(driver.outlook().last_arrival, Time{10});
}

}  // namespace
}  // namespace weft::runtime
