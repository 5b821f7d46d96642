/// Polls a queue of completions, events or datagrams.
#pragma once

#include <optional>

namespace weft::roce {

template <class Queue>
std::optional<typename Queue::value_type> take_oldest(Queue& queue) {
  if (queue.empty()) return std::nullopt;
  const auto item = queue.front();
  queue.pop_front();
  return item;
}

}  // namespace weft::roce
