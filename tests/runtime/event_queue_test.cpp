#include "runtime/event_queue.h"

#include <numeric>
#include <set>

#include "runtime/key_sort.h"
#include "tests/property.h"

namespace weft::runtime {
namespace {

TEST(KeySort, AgreesWithTheLibrarysAtEveryLength) {
  Random random{1};
  for (std::size_t count = 0; count < 300; ++count) {
    std::vector<std::uint64_t> keys(count);
    std::ranges::generate(keys, [&] { return random.next(); });
    std::vector room = keys;
    room.resize(room_to_sort(count));
    std::ranges::sort(keys);
    EXPECT_TRUE(std::ranges::equal(std::span{sort_keys(room.data(), count), count}, keys)) << count;
  }
}

/// Gives a queue and an ordered set the same events, and checks each that comes out of the one
/// against the first of the other.
class QueueBesideSet {
 public:
  static constexpr std::uint64_t kTieSeed = 7;

  explicit QueueBesideSet(std::uint64_t seed) : random_(seed) {}

  void run_window(Time length, std::size_t arrivals) {
    for (; arrivals > 0; --arrivals) {
      const Time at = end_ + any_delay();
      const auto port = static_cast<PortId>(random_.below(4096));
      if (!expected_.emplace(at, 1, hash(kTieSeed, at.count(), port) >> 18, number(port)).second)
        continue;
      queue_.add_arrival(at, port, make_frame());
    }
    end_ += length;
    queue_.run_until(
        end_, [&](Time at, PortId port, FramePtr /*frame*/) { take(at, number(port)); },
        [&](Time at, Timer timer) { take(at, timer.index); });
    RC_ASSERT(queue_.next() == (expected_.empty() ? kNever : std::get<0>(*expected_.begin())));
    RC_ASSERT(queue_.next() >= end_);
  }

 private:
  /// Few enough values for many ties, and some far off.
  Time any_delay() {
    const auto steps = static_cast<std::int64_t>(random_.below(8));
    return random_.chance(0.1) ? microseconds(3) * steps : nanoseconds(200) * steps;
  }

  void take(Time now, std::uint32_t name) {
    RC_ASSERT(!expected_.empty());
    const auto [at, phase, rank, first] = expected_.extract(expected_.begin()).value();
    RC_ASSERT(at == now && first == name);
    if (!random_.chance(0.6)) return;
    const Time later = now + any_delay();
    expected_.emplace(later, later == now ? 2 : 0, timers_, timers_);
    queue_.add_timer(now, later, {timers_++});
  }

  Random random_;
  EventQueue queue_{kTieSeed};
  /// Time, phase, rank, and the port or the timer's index.
  std::set<std::tuple<Time, int, std::uint64_t, std::uint32_t>> expected_;
  std::uint32_t timers_ = 10'000;
  Time end_;
};

TEST(EventQueue, KeepsTheOrderOfTimePhaseAndRankInWindowsOfAnyLength) {
  check_property(
      [](std::uint64_t seed) {
        QueueBesideSet both{seed};
        for (int window = 0; window < 12; ++window) {
          both.run_window(nanoseconds(*rc::gen::element(1, 200, 1'000, 2'000, 500'000)),
                          *rc::gen::weightedElement<std::size_t>(
                              {{20, 0}, {20, 3}, {20, 40}, {10, 300}, {1, 6'000}}));
        }
      },
      30);
}

}  // namespace
}  // namespace weft::runtime
