#include "runtime/board.h"

#include <cassert>

#include "core/lower_to.h"
#include "runtime/turnstile.h"

namespace weft::runtime {

/// The memory holds this, then a seat for each node, then the counts of each node's ports. What is
/// not atomic is written only by the owner of a turn, or between rounds.
struct alignas(64) Board::Header {
  WindowRule rule;
  std::size_t nodes;
  Outlook fabric;
  bool ended = false;
  bool is_partial = false;
  std::atomic<bool> aborted;
  std::atomic<bool> stops;
  std::atomic<Time> window_end{};
  Side window_side = Side::kFirst;
  YieldPolicy yield_policy;
  alignas(64) std::atomic<std::size_t> unfinished_turns;
};

struct alignas(64) Board::Seat {
  Turnstile turnstile;
  std::atomic<bool> needs_flush;
  std::atomic<bool> asleep;
  std::size_t first_port = 0;
  Side side = Side::kFirst;
  Outlook outlook;
  /// The earliest arrival announced since the node's last turn began.
  std::atomic<Time> inbound{kNever};
  std::atomic<Bytes> delivered{};

  [[nodiscard]] Time next_event() const { return std::min(outlook.next, inbound.load()); }
};

static_assert(std::is_trivially_copyable_v<WindowRule> && std::atomic<Time>::is_always_lock_free,
              "the board is shared between address spaces");

Board Board::create(std::span<const NodePlan* const> nodes) {
  std::size_t size = sizeof(Header);
  for (const NodePlan* node : nodes) size += sizeof(Seat) + node->links.size() * sizeof(LinkCounts);
  return Board{SharedMemory::create("weft-board", size)};
}

Board::Header& Board::header() const { return *reinterpret_cast<Header*>(memory_.data()); }

std::span<Board::Seat> Board::seats() const {
  return {reinterpret_cast<Seat*>(&header() + 1), header().nodes};
}

LinkCounts* Board::all_counts() const {
  return reinterpret_cast<LinkCounts*>(seats().data() + seats().size());
}

LinkCounts& Board::counts(NodeId node, PortId port) const {
  return all_counts()[seats()[number(node)].first_port + number(port)];
}

void Board::reset(std::span<const NodePlan* const> nodes) {
  new (memory_.data()) Header{
      .rule = WindowRule::of(nodes), .nodes = nodes.size(), .unfinished_turns = nodes.size()};
  const std::vector<Side> sides = sides_of(nodes);
  std::size_t ports = 0;
  for (const NodePlan* node : nodes) {
    new (&seats()[number(node->id)]) Seat{.first_port = ports, .side = sides[number(node->id)]};
    ports += node->links.size();
  }
  assert(reinterpret_cast<std::byte*>(all_counts() + ports) == memory_.data() + memory_.size());
  std::uninitialized_value_construct_n(all_counts(), ports);
}

std::atomic<bool>& Board::asleep(NodeId node) const { return seats()[number(node)].asleep; }

void Board::abort() {
  header().aborted = true;
  for (Seat& seat : seats()) seat.turnstile.open();
}

void Board::stop() { header().stops = true; }

Progress Board::progress() const {
  Progress progress{.now = header().window_end};
  for (const Seat& seat : seats()) progress.delivered += seat.delivered;
  return progress;
}

Outlook Board::outlook() const { return header().fabric; }

Outcome Board::outcome() const {
  const Header& shared = header();
  return {.end = shared.is_partial ? shared.fabric.next : shared.fabric.last_arrival,
          .is_partial = shared.is_partial};
}

void Board::announce(NodeId receiver, Time arrival) {
  lower_to(seats()[number(receiver)].inbound, arrival);
}

void Board::report_backlog(NodeId sender, NodeId receiver) {
  seats()[number(sender)].needs_flush = true;
  seats()[number(receiver)].needs_flush = true;
}

std::optional<Time> Board::next_turn(NodeId node, const Outlook& outlook, Bytes delivered) {
  Header& shared = header();
  Seat& seat = seats()[number(node)];
  seat.outlook = outlook;
  seat.delivered.store(delivered, std::memory_order_relaxed);
  if (--shared.unfinished_turns == 0) open_round();
  if (!shared.aborted) seat.turnstile.pass(shared.yield_policy);
  if (shared.aborted) throw EmulatorError("the run was given up");
  // Whatever was announced up to here has been counted, so the node is about to take it in.
  seat.inbound = kNever;
  if (shared.ended) return std::nullopt;
  // A node of the other side has been called only to take frames in.
  return seat.side == shared.window_side ? shared.window_end.load() : Time{};
}

void Board::open_round() {
  called_.clear();
  for (Seat& seat : seats()) {
    if (!seat.needs_flush) continue;
    seat.needs_flush = false;
    called_.push_back(&seat);
  }
  if (called_.empty()) plan_window();
  // The list is complete before anybody runs, because a turn changes the seats.
  header().unfinished_turns = called_.size();
  for (Seat* seat : called_) seat->turnstile.open();
}

void Board::plan_window() {
  Header& shared = header();
  SideOutlooks sides;
  for (const Seat& seat : seats()) {
    sides[seat.side].merge({seat.next_event(), seat.outlook.horizon, seat.outlook.last_arrival});
  }
  shared.fabric = sides.both();
  std::optional<Window> window = shared.rule.next_window(sides);
  shared.is_partial = window && shared.stops;
  if (shared.is_partial) window.reset();
  shared.ended = !window;
  if (window) {
    shared.window_end = window->end;
    shared.window_side = window->side;
  }
  for (Seat& seat : seats()) {
    if (!window || (seat.side == window->side && seat.next_event() < window->end)) {
      called_.push_back(&seat);
    }
  }
}

}  // namespace weft::runtime
