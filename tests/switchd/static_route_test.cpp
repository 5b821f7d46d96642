/// Static entries in a route table.
#include "tests/property.h"
#include "tests/switchd/leaf.h"

namespace weft::switchd {
namespace {

TEST(StaticRoute, ChangesItsOwnDestinationAlone) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    topologies::RouteTable table = Leaf{}.plan().routes.front();
    std::vector<std::vector<PortId>> expected;
    for (std::uint32_t node = 0; node < 14; ++node) {
      const auto ports = table.next_hops(NodeId{node});
      expected.emplace_back(ports.begin(), ports.end());
    }
    for (int i = 0; i < 5; ++i) {
      const std::size_t to = random.below(12);
      expected[to] = {static_cast<PortId>(10 + i)};
      table.set_static(topologies::node_id(to), expected[to]);
    }
    for (std::uint32_t node = 0; node < 14; ++node) {
      RC_ASSERT(std::ranges::equal(table.next_hops(NodeId{node}), expected[node]));
      if (const topologies::Route route = table.find(NodeId{node}); !route.ports.empty()) {
        RC_ASSERT(route.is_static == (number(route.ports.front()) >= 10));
      }
    }
  });
}

}  // namespace
}  // namespace weft::switchd
