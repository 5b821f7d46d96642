#include "runtime/event_queue.h"

#include <functional>

#include "runtime/key_sort.h"

namespace weft::runtime {
namespace {

/// A key of the sort holds an arrival's time in the window, the start of its rank, and its index.
constexpr int kTimeBits = 27;
constexpr int kIndexBits = 12;

/// Room for so many items, which stays this thread's. Each `Use` has its own.
template <class Item, int Use>
Item* scratch(std::size_t count) {
  thread_local std::vector<Item> items;
  if (items.size() < count) items.resize(count * 2);
  return items.data();
}

}  // namespace

EventQueue::~EventQueue() {
  for (const auto arrivals : {listed(), std::span<const Arrival>{distant_}}) {
    for (const Arrival& arrival : arrivals) FramePtr{arrival.frame}.reset();
  }
}

void EventQueue::widen_inbox() {
  room_ = std::max(8U, room_ * 2);
  inbox_.resize(room_);
}

void EventQueue::insert(const Expiry& expiry, Time now) {
  constexpr std::size_t kMostPassed = 32;
  std::size_t place = soon_.size();
  if (expiry.at - now > kSoon || (place > kMostPassed && soon_[place - kMostPassed] > expiry)) {
    timers_.push_back(expiry);
    std::ranges::push_heap(timers_, std::greater{});
    next_in_heap_ = timers_.front().at;
    return;
  }
  soon_.push_back(expiry);
  for (; place > 0 && soon_[place - 1] > expiry; --place) soon_[place] = soon_[place - 1];
  soon_[place] = expiry;
}

EventQueue::Expiry EventQueue::pop_heap() {
  std::ranges::pop_heap(timers_, std::greater{});
  const Expiry expiry = timers_.back();
  timers_.pop_back();
  next_in_heap_ = timers_.empty() ? kNever : timers_.front().at;
  note_next_timer();
  return expiry;
}

std::span<const EventQueue::Arrival> EventQueue::take_arrivals(Time end) {
  while (!distant_.empty() && distant_.front().at < end) {
    std::ranges::pop_heap(distant_, std::greater{}, &Arrival::at);
    add_arrival(distant_.back().at, distant_.back().port, FramePtr{distant_.back().frame});
    distant_.pop_back();
  }
  auto* const first_due = scratch<Arrival, 0>(listed_);
  Arrival* due = first_due;
  Arrival* kept = inbox_.data();
  std::int64_t next = kNever.count();
  std::int64_t last = 0;
  for (const Arrival& arrival : listed()) {
    prefetch(arrival.frame);
    // No branch could predict which it is.
    const std::int64_t at = arrival.at.count();
    const std::int64_t is_due = at < end.count() ? 1 : 0;
    next = std::min(next, at | (kNever.count() & -is_due));
    last = std::max(last, at);
    *due = arrival;
    *kept = arrival;
    due += is_due;
    kept += 1 - is_due;
  }
  const std::span<const Arrival> arrivals = sorted({first_due, due}, end);

  if (Time{last} - end > kSoon) {
    kept = std::remove_if(inbox_.data(), kept, [&](const Arrival& arrival) {
      if (arrival.at - end <= kSoon) return false;
      distant_.push_back(arrival);
      std::ranges::push_heap(distant_, std::greater{}, &Arrival::at);
      return true;
    });
  }
  listed_ = static_cast<std::uint32_t>(kept - inbox_.data());
  next_arrival_ = std::min(Time{next}, distant_.empty() ? kNever : distant_.front().at);
  return arrivals;
}

std::span<const EventQueue::Arrival> EventQueue::sorted(std::span<Arrival> arrivals,
                                                        Time end) const {
  if (std::ranges::adjacent_find(arrivals, std::greater_equal{}, &Arrival::at) == arrivals.end()) {
    return arrivals;
  }
  const auto rank_of = [seed = tie_seed_](const Arrival& arrival) {
    return hash(seed, arrival.at.count(), arrival.port) >> 18;
  };
  const std::size_t count = arrivals.size();
  if (count <= 1 << kIndexBits && end - next_arrival_ <= Time{1 << kTimeBits}) {
    auto* const keys = scratch<std::uint64_t, 0>(room_to_sort(count));
    for (std::size_t index = 0; index < count; ++index) {
      const auto time = static_cast<std::uint64_t>((arrivals[index].at - next_arrival_).count());
      const std::uint64_t rank = rank_of(arrivals[index]) << 18 >> (kTimeBits + kIndexBits);
      keys[index] = time << (64 - kTimeBits) | rank << kIndexBits | index;
    }
    const std::uint64_t* const order = sort_keys(keys, count);
    auto* const result = scratch<Arrival, 1>(count);
    std::uint64_t least_change = ~std::uint64_t{0};
    for (std::size_t index = 0; index < count; ++index) {
      result[index] = arrivals[order[index] % (1 << kIndexBits)];
      if (index > 0) least_change = std::min(least_change, order[index] ^ order[index - 1]);
    }
    if (least_change >> kIndexBits != 0) return {result, count};
  }
  // The port keeps the order total even if two hashes agree.
  std::ranges::sort(arrivals, {}, [&](const Arrival& arrival) {
    return std::tuple{arrival.at, rank_of(arrival), arrival.port};
  });
  return arrivals;
}

}  // namespace weft::runtime
