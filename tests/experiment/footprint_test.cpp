#include "experiment/footprint.h"

#include <gmock/gmock.h>

#include "core/errors.h"
#include "topologies/fat_tree.h"

namespace weft::experiment {
namespace {

auto is_refused_with(const char* advice) {
  return testing::ThrowsMessage<EmulatorError>(testing::HasSubstr(advice));
}

TEST(Footprint, CountsBuffersOnlyWithRealPayloads) {
  const topologies::Graph graph = topologies::FatTree{}.build();
  for (const PayloadMode payload : {PayloadMode::kReal, PayloadMode::kNone}) {
    Footprint footprint{graph, payload, 1, gibibytes(4)};
    const Bytes before = footprint.total();
    footprint.add_buffers(gibibytes(3));
    EXPECT_EQ(footprint.total() - before, payload == PayloadMode::kReal ? gibibytes(3) : Bytes{});
  }
}

TEST(Footprint, AdvisesAgainstWhatDoesNotFit) {
  const topologies::Graph small = topologies::FatTree{}.build();
  const auto fresh = [&] { return Footprint{small, PayloadMode::kReal, 1, gibibytes(1)}; };
  EXPECT_THAT([&] { fresh().add_buffers(gibibytes(1)); }, is_refused_with("payload=none"));
  EXPECT_THAT([&] { fresh().check_room_for(10'000'000); }, is_refused_with("fewer flows"));
  const topologies::Graph large = topologies::FatTree{.k = 24}.build();
  EXPECT_THAT(
      [&] {
        (Footprint{large, PayloadMode::kNone, 1, mebibytes(32)});
      },
      is_refused_with("smaller fabric"));
}

TEST(Footprint, IsLessWhereOtherMachinesRunSomeOfTheNodes) {
  const topologies::Graph graph = topologies::FatTree{.k = 8}.build();
  EXPECT_LT(Footprint(graph, PayloadMode::kNone, 0.25).total(),
            Footprint(graph, PayloadMode::kNone, 1).total());
}

}  // namespace
}  // namespace weft::experiment
