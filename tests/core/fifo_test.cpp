#include "core/fifo.h"

#include <deque>

#include "tests/property.h"

namespace weft {
namespace {

TEST(Fifo, BehavesAsADequeDoesAndDestroysWhatItHolds) {
  check_property([](const std::vector<std::uint8_t>& steps) {
    const auto alive = std::make_shared<int>();
    using Item = std::pair<int, std::shared_ptr<int>>;
    {
      Fifo<Item> fifo;
      std::deque<Item> deque;
      for (int next = 0; const std::uint8_t step : steps) {
        if (step % 5 < 3 || deque.empty()) {
          fifo.push_back(deque.emplace_back(next++, alive));
        } else if (step % 5 == 3) {
          fifo.pop_front();
          deque.pop_front();
        } else {
          fifo.pop_back();
          deque.pop_back();
        }
        RC_ASSERT(std::ranges::equal(fifo, deque));
        RC_ASSERT(alive.use_count() == 1 + 2 * std::ssize(deque));
      }
    }
    RC_ASSERT(alive.use_count() == 1);
  });
}

}  // namespace
}  // namespace weft
