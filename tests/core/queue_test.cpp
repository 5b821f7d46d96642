/// Frames, the queues that hold them, and the record of a queue's length.
#include <gmock/gmock.h>

#include "core/buffer.h"
#include "core/frame.h"
#include "core/occupancy.h"
#include "core/random.h"
#include "tests/property.h"

namespace weft {
namespace {

std::vector<std::byte> content(const Payload& payload, std::size_t size) {
  return {payload.data(), payload.data() + size};
}

TEST(Payload, NeighboursKeepTheirBytesAtTheEdgeOfEverySizeClass) {
  for (const std::size_t size : {1, 255, 256, 257, 512, 513, 1025, 2049, 4096, 4097, 8192}) {
    const std::vector ones(size, std::byte{1});
    const std::vector twos(size, std::byte{2});
    const Payload first{ones};
    const Payload second{twos};
    const Payload third{ones};
    EXPECT_EQ(content(first, size), ones);
    EXPECT_EQ(content(second, size), twos);
    EXPECT_EQ(content(third, size), ones);
  }
}

TEST(Payload, PadsWithZerosInARecycledBlock) {
  const std::vector bytes(4, std::byte{0xff});
  const std::byte* block = Payload{bytes}.data();
  const Payload padded{std::span{bytes}.first(1), 3};
  ASSERT_EQ(padded.data(), block);
  EXPECT_EQ(content(padded, 4), (std::vector<std::byte>{std::byte{0xff}, {}, {}, {}}));
}

TEST(Payload, ACopySharesTheBlockAndKeepsItAlive) {
  const std::vector sevens(100, std::byte{7});
  Payload copy;
  EXPECT_EQ(copy.data(), nullptr);
  {
    const Payload original{sevens};
    copy = original;
    EXPECT_EQ(copy.data(), original.data());
  }
  const Payload other{std::vector(100, std::byte{9})};
  EXPECT_EQ(content(copy, 100), sevens);
}

TEST(Frame, ALinkChargesPaddingPreambleFcsAndGap) {
  EXPECT_EQ((Frame{.header_size = 34}.wire_size()), Bytes{84});
  const Frame full{.payload_size = 4096, .header_size = 54, .icrc_state = IcrcState::kNotComputed};
  EXPECT_EQ(full.size(), Bytes{4154});
  EXPECT_EQ(full.wire_size(), Bytes{4096 + 82});
}

TEST(FrameQueue, IsFirstInFirstOutAcrossEmptyingAndMoving) {
  FrameQueue queue;
  for (const std::uint16_t count : {1, 300, 2}) {
    for (std::uint16_t i = 0; i < count; ++i) {
      FramePtr frame = make_frame();
      frame->payload_size = i;
      queue.push(std::move(frame));
    }
    for (std::uint16_t i = 0; i < count; ++i) EXPECT_EQ(queue.pop()->payload_size, i);
    EXPECT_TRUE(queue.empty());
  }
  queue.push(make_frame());
  FrameQueue moved{std::move(queue)};
  moved.push(make_frame());
  moved.pop();
  EXPECT_FALSE(moved.empty());
}

TEST(FrameQueue, ReturnsItsFramesToThePoolWhichHandsThemOutClean) {
  const Frame* address = nullptr;
  {
    FrameQueue queue;
    FramePtr frame = make_frame();
    frame->header.fill(std::byte{1});
    address = frame.get();
    queue.push(std::move(frame));
  }
  const FramePtr again = make_frame();
  EXPECT_EQ(again.get(), address);
  EXPECT_EQ(again->header, Frame{}.header);
}

TEST(Buffer, IsZeroedWhetherSmallOrMapped) {
  for (const Bytes size : {Bytes{}, Bytes{1}, mebibytes(2) - Bytes{1}, mebibytes(2)}) {
    const Buffer buffer{size};
    EXPECT_EQ(std::ranges::count(buffer.bytes(), std::byte{}), size.count());
  }
  EXPECT_EQ(buffer_for(PayloadMode::kNone, mebibytes(1)).data(), nullptr);
}

TEST(Occupancy, WeighsByTimeAndIgnoresALengthThatLastedNoTime) {
  Occupancy queue;
  EXPECT_EQ(queue.percentile(99), Bytes{});
  queue.change(Time{60}, Bytes{9000});
  queue.change(Time{60}, Bytes{-8000});
  queue.change(Time{99}, Bytes{3000});
  queue.settle(Time{100});
  EXPECT_EQ(queue.percentile(60), Bytes{});
  EXPECT_EQ(queue.percentile(61), Bytes{1000});
  EXPECT_EQ(queue.percentile(99), Bytes{1000});
  EXPECT_EQ(queue.percentile(100), Bytes{4000});
  EXPECT_EQ(queue.peak(), Bytes{4000});
}

TEST(Occupancy, PercentilesAreWithinAThirtySecondOfSortingEveryInstant) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    const std::uint64_t longest = std::uint64_t{2} << random.below(32);
    Occupancy queue;
    std::vector<std::int64_t> instants;
    for (int step = 0; step < 200; ++step) {
      const auto length = static_cast<std::int64_t>(random.below(longest));
      queue.change(Time{std::ssize(instants)}, Bytes{length} - queue.length());
      instants.insert(instants.end(), random.below(8), length);
    }
    queue.settle(Time{std::ssize(instants)});
    std::ranges::sort(instants);
    RC_ASSERT(queue.peak().count() == instants.back());
    for (std::size_t percent = 1; percent <= 100; ++percent) {
      const std::int64_t exact = instants[(instants.size() * percent + 99) / 100 - 1];
      const std::int64_t found = queue.percentile(static_cast<int>(percent)).count();
      RC_ASSERT(found >= exact);
      RC_ASSERT(found <= exact + exact / 32);
      RC_ASSERT(std::ranges::binary_search(instants, found));
    }
  });
}

}  // namespace
}  // namespace weft
