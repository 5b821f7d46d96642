#include "runtime/idle_clock.h"

#include <sched.h>

#include "core/lower_to.h"
#include "runtime/paced.h"

namespace weft::runtime {

/// The memory holds this, and then a seat for each node. What is not atomic needs the lock.
struct alignas(64) IdleClock::Header {
  Time lookahead;
  std::size_t nodes = 0;
  /// One more than the node that has the lock.
  std::atomic<std::size_t> locked_by;
  std::atomic<std::size_t> holders;
  /// The nodes that are in the window.
  std::atomic<std::size_t> busy;
  Time start;
  std::atomic<Time> end{};
  /// How far it is behind the paced clock, while no window is open.
  std::atomic<Time> lag{};
  Time rests_until;
  Time rests_at_most_until;
  YieldPolicy yield_policy;
};

struct alignas(64) IdleClock::Seat {
  std::atomic<bool> is_busy;
  std::atomic<bool> holds;
  std::atomic<bool> is_retired;
  Time next = kNever;
  /// The earliest arrival announced since the node last entered.
  std::atomic<Time> inbound{kNever};
};

/// It is held for nanoseconds, and must survive its holder's death in another PID namespace.
class IdleClock::Lock {
 public:
  explicit Lock(const IdleClock& clock) : word_(clock.header().locked_by) {
    constexpr int kTriesBetweenChecks = 1000;
    std::size_t holder = 0;
    for (int tries = 1; !word_.compare_exchange_strong(holder, clock.node_ + 1); ++tries) {
      if (holder == 0 || tries % kTriesBetweenChecks != 0 || clock.is_alive(holder - 1)) holder = 0;
      sched_yield();
    }
  }
  Lock(const Lock&) = delete;
  ~Lock() { word_ = 0; }

 private:
  std::atomic<std::size_t>& word_;
};

namespace {

/// Each process locks its node's byte of the memory's file, which the kernel undoes at its death.
struct flock sign_of_life(std::size_t node) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(node), .l_len = 1};
}

}  // namespace

SharedMemory IdleClock::create(std::span<const NodePlan* const> nodes) {
  auto memory = SharedMemory::create("weft-clock", sizeof(Header) + nodes.size() * sizeof(Seat));
  auto* const made = new (memory.data()) Header{WindowRule::of(nodes).lookahead, nodes.size()};
  std::uninitialized_value_construct_n(reinterpret_cast<Seat*>(made + 1), nodes.size());
  return memory;
}

IdleClock::IdleClock(Descriptor memory, NodeId node, const Board& board,
                     std::span<const Descriptor> bells)
    : memory_(std::move(memory)), node_(number(node)), board_(board), bells_(bells) {
  struct flock sign = sign_of_life(node_);
  check_call(fcntl(memory_.descriptor(), F_SETLK, &sign), "take its seat at the fabric's clock");
}

auto IdleClock::header() const -> Header& { return *reinterpret_cast<Header*>(memory_.data()); }

auto IdleClock::seats() const -> std::span<Seat> {
  return {reinterpret_cast<Seat*>(&header() + 1), header().nodes};
}

auto IdleClock::seat() const -> Seat& { return seats()[node_]; }

bool IdleClock::is_alive(std::size_t node) const {
  struct flock sign = sign_of_life(node);
  return node == node_ || fcntl(memory_.descriptor(), F_GETLK, &sign) != 0 ||
         sign.l_type != F_UNLCK;
}

bool IdleClock::is_held() const { return header().holders > 0; }
bool IdleClock::is_called() const { return seat().is_busy; }
bool IdleClock::is_retired(NodeId node) const { return seats()[number(node)].is_retired; }
YieldPolicy& IdleClock::yield_policy() const { return header().yield_policy; }

Time IdleClock::now(Time paced) const {
  const Header& shared = header();
  if (shared.holders == 0) return paced - shared.lag.load();
  return shared.busy > 0 ? shared.end.load()
                         : std::max(shared.end.load(), paced - shared.lag.load());
}

void IdleClock::wake(std::size_t node) const {
  if (board_.asleep(static_cast<NodeId>(node)).exchange(false)) ring(bells_[node]);
}

void IdleClock::call(std::size_t node) {
  Seat& called = seats()[node];
  if (called.is_retired || called.is_busy.exchange(true)) return;
  ++header().busy;
  if (node != node_) wake(node);
}

void IdleClock::set_holding(bool holds, Time paced) {
  if (seat().holds == holds) return;
  const Lock lock{*this};
  if (!holds) return stop_holding(seat(), paced);
  Header& shared = header();
  seat().holds = true;
  if (shared.holders == 0) {
    // An empty window, in which each node says when its next event is.
    shared.end = shared.start = now(paced);
    for (std::size_t node = 0; node < shared.nodes; ++node) call(node);
  }
  // Only now, so that no node enters a window that is not there yet.
  if (shared.holders++ > 0) return;
  for (std::size_t node = 0; node < shared.nodes; ++node) wake(node);
}

void IdleClock::stop_holding(Seat& holder, Time paced) {
  Header& shared = header();
  if (!holder.holds.exchange(false)) return;
  if (shared.holders == 1) shared.lag = paced - now(paced);
  if (--shared.holders > 0) return;
  shared.busy = 0;
  for (std::size_t node = 0; node < shared.nodes; ++node) {
    seats()[node].is_busy = false;
    wake(node);
  }
}

Time IdleClock::first_event() const {
  Time first = kNever;
  for (const Seat& each : seats()) {
    if (!each.is_retired) first = std::min({first, each.next, each.inbound.load()});
  }
  return first;
}

void IdleClock::open(Time start) {
  Header& shared = header();
  shared.start = std::max(start, shared.end.load());
  const Time end = shared.end = shared.start + shared.lookahead;
  for (std::size_t node = 0; node < shared.nodes; ++node) {
    if (std::min(seats()[node].next, seats()[node].inbound.load()) < end) call(node);
  }
}

auto IdleClock::enter(Time paced) -> Window {
  const Lock lock{*this};
  Header& shared = header();
  if (shared.holders == 0) return {now(paced), now(paced)};
  if (shared.busy == 0) open(std::min(first_event(), now(paced)));
  call(node_);
  seat().inbound = kNever;
  return {shared.start, shared.end};
}

Time IdleClock::leave(Time next, Time paced, Time negligible) {
  const Lock lock{*this};
  Header& shared = header();
  seat().next = next;
  if (!seat().is_busy.exchange(false) || --shared.busy > 0) return kNever;
  shared.lag = std::max(paced, shared.rests_until) - shared.end;
  const Time first = first_event();
  if (first - shared.end > negligible) return first;
  open(first);
  return kNever;
}

void IdleClock::rest(Time paced, Time span) {
  constexpr int kMostSpans = 4;
  const Lock lock{*this};
  Header& shared = header();
  const bool was_cut_off = shared.rests_until == shared.rests_at_most_until;
  if (paced > shared.rests_until + (was_cut_off ? span : Time{}) || shared.rests_until == Time{}) {
    shared.rests_at_most_until = paced + span * kMostSpans;
  }
  shared.rests_until = std::min(paced + span, shared.rests_at_most_until);
}

void IdleClock::announce(NodeId receiver, Time arrival) {
  lower_to(seats()[number(receiver)].inbound, arrival);
}

void IdleClock::retire_dead(Time paced) {
  for (std::size_t node = 0; node < header().nodes; ++node) {
    Seat& other = seats()[node];
    if (other.is_retired || is_alive(node)) continue;
    const Lock lock{*this};
    other.is_retired = true;
    stop_holding(other, paced);
    if (!is_held()) continue;
    // Its neighbours may wait for room on their links to it.
    for (std::size_t each = 0; each < header().nodes; ++each) {
      call(each);
      wake(each);
    }
    if (other.is_busy.exchange(false)) --header().busy;
  }
}

}  // namespace weft::runtime
