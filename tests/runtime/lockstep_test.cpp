#include "runtime/lockstep.h"

#include <gmock/gmock.h>

#include <future>

#include "runtime/lockstep_link.h"
#include "runtime/simulation.h"
#include "runtime/trailer.h"
#include "tests/property.h"
#include "tests/runtime/memory_port.h"
#include "tests/runtime/toy_nodes.h"

namespace weft::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

NodeFactory gossip(const NodePlan& plan, int frames) {
  return
      [&plan, frames](NodeContext& node) { return std::make_unique<Gossip>(plan, frames, node); };
}

/// The end, then each node's count and digest.
std::vector<std::int64_t> summarise(const Outcome& outcome) {
  std::vector summary{outcome.end.count()};
  for (const NodeReport& node : outcome.nodes) {
    summary.insert(summary.end(), {node.frames_sent, node.discards});
  }
  return summary;
}

/// By default on one thread, with every node in every window.
Outcome simulate_gossip(const ToyFabric& fabric, int frames,
                        std::optional<Division> division = {}) {
  if (!division) {
    division = fabric.divided();
    division->rule.has_two_sides = false;
    std::ranges::fill(division->sides, Side::kFirst);
  }
  std::vector<SimulatedNode> nodes;
  for (const NodePlan& plan : fabric.plans) nodes.push_back({&plan, gossip(plan, frames)});
  return *simulate(*division, nodes);
}

/// A thread for each node, with a mapping of the board of its own.
class ThreadedFabric {
 public:
  explicit ThreadedFabric(const ToyFabric& fabric)
      : fabric_(fabric), board_(Board::create(fabric.nodes())), ports_(fabric.plans.size()) {
    for (const NodePlan& plan : fabric.plans) {
      ports_[number(plan.id)].resize(plan.links.size());
      std::ranges::generate(ports_[number(plan.id)], std::make_unique<MemoryPort>);
    }
    for (const NodePlan& plan : fabric.plans) {
      for (std::uint16_t id = 0; const LinkPlan& link : plan.links) {
        port(plan.id, PortId{id++}).peer = &port(link.peer, link.peer_port);
      }
    }
  }

  Outcome run_gossip(int frames) {
    board_.reset(fabric_.nodes());
    std::vector<std::future<NodeReport>> threads;
    for (const NodePlan& plan : fabric_.plans) {
      threads.push_back(std::async(std::launch::async, [&] {
        Board board{Descriptor{dup(board_.descriptor())}};
        return run_in_lockstep({&plan, gossip(plan, frames), nullptr, ports_[number(plan.id)]},
                               board);
      }));
    }
    Outcome outcome;
    for (auto& thread : threads) outcome.nodes.push_back(thread.get());
    outcome.end = board_.outlook().last_arrival;
    return outcome;
  }

  [[nodiscard]] Progress progress() const { return board_.progress(); }

 private:
  MemoryPort& port(NodeId node, PortId id) {
    return dynamic_cast<MemoryPort&>(*ports_[number(node)][number(id)]);
  }

  const ToyFabric& fabric_;
  Board board_;
  std::vector<std::vector<std::unique_ptr<Port>>> ports_;
};

/// About half of them have two sides.
ToyFabric any_toy_fabric() {
  const auto nodes = *rc::gen::element<std::size_t>(2, 3, 6, 8);
  const bool joins_even_to_odd = nodes % 2 == 0 && *rc::gen::arbitrary<bool>();
  ToyFabric fabric{nodes, *rc::gen::arbitrary<std::uint64_t>()};
  for (std::size_t link = 0; link < 2 * nodes; ++link) {
    const std::size_t step = *rc::gen::inRange<std::size_t>(1, nodes) | (joins_even_to_odd ? 1 : 0);
    fabric.connect(link % nodes, (link + step) % nodes, gbps(*rc::gen::element(25, 100, 400)),
                   nanoseconds(*rc::gen::element(0, 1'000, 1'000, 250'000)));
  }
  return fabric;
}

TEST(Simulation, GivesOneResultOnAnyNumberOfThreads) {
  check_property([] {
    const ToyFabric fabric = any_toy_fabric();
    const int frames = *rc::gen::element(0, 1, 20);
    const auto threads = *rc::gen::element<std::uint32_t>(1, 2, 3, 9);
    RC_ASSERT(summarise(simulate_gossip(fabric, frames, fabric.divided(threads))) ==
              summarise(simulate_gossip(fabric, frames)));
  });
}

TEST(Lockstep, GivesTheSimulationsResultOnAnyFabric) {
  check_property(
      [] {
        const ToyFabric fabric = any_toy_fabric();
        const int frames = *rc::gen::element(0, 1, 20);
        RC_ASSERT(summarise(ThreadedFabric{fabric}.run_gossip(frames)) ==
                  summarise(simulate_gossip(fabric, frames)));
      },
      30);
}

TEST(Lockstep, CarriesWindowsThatHoldFarMoreThanARing) {
  ToyFabric fabric{3};
  fabric.connect(0, 1, gbps(400), microseconds(80));
  fabric.connect(1, 2, gbps(400), microseconds(900));
  const Outcome outcome = ThreadedFabric{fabric}.run_gossip(2'000);
  EXPECT_EQ(summarise(outcome), summarise(simulate_gossip(fabric, 2'000)));
  std::int64_t crossings = 0;
  for (const NodeReport& node : outcome.nodes) crossings += node.frames_sent;
  EXPECT_EQ(crossings, 3 * 2'000 * Gossip::kHops);
}

TEST(Lockstep, StartsEachRunAfresh) {
  ToyFabric fabric{2};
  fabric.connect(0, 1, gbps(100), microseconds(300));
  ThreadedFabric threads{fabric};
  for (const int frames : {100, 1, 30}) {
    const Outcome outcome = threads.run_gossip(frames);
    EXPECT_EQ(summarise(outcome), summarise(simulate_gossip(fabric, frames)));
    EXPECT_GT(threads.progress().now, outcome.end);
    EXPECT_GE(threads.progress().delivered, kMinFrame * (std::int64_t{2} * frames * Gossip::kHops));
  }
}

TEST(Lockstep, PassesOnTheRefusalOfAnEndlessRun) {
  const ToyFabric fabric{1};
  const Script script{.on_start = [](NodeContext& node) {
    node.set_timer(seconds(std::int64_t{51} * 24 * 3600), {});
  }};
  Board board = Board::create(fabric.nodes());
  board.reset(fabric.nodes());
  EXPECT_THROW(run_in_lockstep({fabric.nodes()[0], ScriptedNode::following(script)}, board),
               InputError);
}

/// Frames 1, 2 and 3 have been sent, and lie in the receiver's ring.
class LockstepLinkTest : public testing::Test {
 protected:
  LockstepLinkTest() {
    fabric_.connect(0, 1);
    board_.emplace(Board::create(fabric_.nodes())).reset(fabric_.nodes());
    MemoryPort out;
    out.peer = &in_;
    LockstepLink sender{fabric_.plans[0], PortId{0}, out, *board_};
    for (std::uint8_t tag = 1; tag <= 3; ++tag) sender.queue(toy_frame(tag), microseconds(tag));
    sender.transmit();
  }

  std::vector<int> receive() {
    std::vector<int> tags;
    const Script script{.on_frame = [&](NodeContext&, PortId, const Frame& frame) {
      tags.push_back(tag_of(frame));
    }};
    LoneDriver driver{script};
    LockstepLink{fabric_.plans[1], PortId{0}, in_, *board_}.receive(driver,
                                                                    std::chrono::milliseconds{1});
    driver.advance_until(kNever);
    return tags;
  }

  void put_first(std::size_t size, const Trailer& trailer) {
    trailer.write(*in_.ring.emplace(in_.ring.begin(), size, std::byte{9}));
  }

  MemoryPort in_;

 private:
  ToyFabric fabric_{2};
  std::optional<Board> board_;
};

TEST_F(LockstepLinkTest, EndsEachFrameWithItsArrivalSequenceAndMagic) {
  ASSERT_EQ(in_.ring[1].size(), 60 + 16);
  // 2 us are 0x1e8480 ps.
  const std::array<std::uint8_t, 16> expected{0, 0, 0, 0, 0,   0x1e, 0x84, 0x80,
                                              0, 0, 0, 1, 'W', 'E',  'F',  'T'};
  EXPECT_EQ(std::memcmp(&in_.ring[1][60], expected.data(), expected.size()), 0);
}

TEST_F(LockstepLinkTest, ALostFrameIsAnEmulatorError) {
  in_.ring.erase(in_.ring.begin() + 1);
  EXPECT_THAT([&] { receive(); },
              ThrowsMessage<EmulatorError>(HasSubstr("lost frame 1 on a port in memory")));
}

TEST_F(LockstepLinkTest, ReorderingAndDuplicatesChangeNothing) {
  in_.ring = {in_.ring[2], in_.ring[2], in_.ring[0], in_.ring[0], in_.ring[1]};
  EXPECT_THAT(receive(), ElementsAre(1, 2, 3));
}

TEST_F(LockstepLinkTest, IgnoresFramesWithoutATrailer) {
  for (std::size_t size = 0; size < 100; ++size) {
    in_.ring.emplace(in_.ring.begin(), size, std::byte{0x57});
  }
  EXPECT_THAT(receive(), ElementsAre(1, 2, 3));
}

TEST_F(LockstepLinkTest, IgnoresTrailersThatCannotBeThePeers) {
  put_first(Trailer::kSize, {microseconds(1), 0});
  put_first(9'000, {microseconds(1), 0});
  put_first(76, {Time{-1}, 0});
  put_first(76, {microseconds(1), 1'000});
  EXPECT_THAT(receive(), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace weft::runtime
