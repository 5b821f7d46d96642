#include "runtime/paced.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "roce/wire.h"
#include "runtime/trailer.h"

namespace weft::runtime {
namespace {

using namespace std::chrono_literals;

/// A node that is far behind still turns to its ports this often.
constexpr Time kLongestSlice = microseconds(16);
/// Bounds the memory that a dead or stopped peer can cost.
constexpr std::size_t kLongestBacklog = 16'384;
/// A sleep costs more than this.
constexpr auto kShortestSleep = 20us;
constexpr auto kRecheckPeriod = 200us;
constexpr std::chrono::nanoseconds kPatience = 1s;
/// A count of picoseconds ends at 106 days.
constexpr Time kLongestLife = seconds(std::int64_t{100} * 24 * 3600);

}  // namespace

void ring(const Descriptor& bell) { eventfd_write(bell.get(), 1); }

PacedDriver::PacedDriver(const NodePlan& plan, const NodeFactory& factory,
                         const Surroundings& surroundings)
    : NodeDriver(plan, factory, nullptr), id_(plan.id), surroundings_(surroundings) {
  const Board& board = *surroundings.board;
  links_.reserve(plan.links.size());
  for (const LinkPlan& link : plan.links) {
    const std::size_t index = links_.size();
    Port& port = *surroundings.ports[index];
    links_.push_back({link.peer, port, surroundings.bells[index],
                      board.counts(id_, static_cast<PortId>(index)),
                      Outbox{port, board.counts(link.peer, link.peer_port)}});
    if (port.is_foreign()) {
      links_.back().foreign.emplace(port, lateness_.lost_frames);
      polls_ = true;
    }
  }
  start();
}

void PacedDriver::run(const PacedClock& clock, const std::atomic<bool>& held) {
  slowdown_ = clock.slowdown;
  while (!held) {
    if (is_held()) {
      take_turn(clock);
      continue;
    }
    {
      const auto turn = surroundings_.gate->turn();
      // Read first, so that what was sent in time for this instant is taken in before it runs.
      const Time now = time_on(clock);
      if (now > kLongestLife)
        throw EmulatorError("the fabric's clock has run out after 100 days; bring it up again");
      for (std::size_t index = 0; index < links_.size(); ++index) {
        receive(static_cast<PortId>(index), links_[index]);
      }
      feed_stack();
      run_events(now);
      for (Link& link : links_) transmit(link);
      if (guests_ != nullptr) idle_clock_->set_holding(guests_->keep_time(), clock.now());
    }
    if (!polls_) sleep(clock);
  }
}

void PacedDriver::empty_ports() {
  for (std::size_t index = 0; index < links_.size(); ++index) {
    Link& link = links_[index];
    if (!link.foreign) {
      link.port.receive_all(
          [&](std::span<const std::byte> bytes) { accept(static_cast<PortId>(index), bytes); });
    }
    link.missed_since.reset();
    link.early = 0;
  }
}

void PacedDriver::receive(PortId id, Link& link) {
  const std::uint32_t before = link.inbound.received;
  const std::uint32_t due = link.inbound.sent - before;
  if (due == 0) return;
  std::uint32_t count = 0;
  link.port.receive_burst([&](std::span<const std::byte> bytes) {
    accept(id, bytes);
    ++count;
  });
  // A frame can overtake its count. It is then owed to the next count, not to this one.
  link.early += count;
  count = std::min(link.early, due);
  link.early -= count;
  if (count == 0) {
    const std::int64_t wall = PacedClock::wall_ns();
    if (!link.missed_since) link.missed_since = wall;
    if (wall - *link.missed_since < kPatience.count()) return;
    count = due;
    lateness_.lost_frames += due;
  }
  link.missed_since.reset();
  link.inbound.received = before + count;
  if (link.inbound.sent - before >= Port::kMostInFlight) wake_peer(link);
}

void PacedDriver::accept(PortId id, std::span<const std::byte> bytes) {
  const auto trailer = Trailer::read(bytes);
  if (!trailer || trailer->arrival < Time{} || trailer->arrival > kLongestLife) return;
  FramePtr frame =
      roce::read_frame(bytes.first(bytes.size() - Trailer::kSize), links_[number(id)].port.lend());
  if (!frame) return;
  // Displaced frames stay a picosecond apart, so that a link keeps their order.
  Time& last = links_[number(id)].last_arrival;
  last = std::max(trailer->arrival, std::max(now(), last) + Time{1});
  if (last > trailer->arrival) {
    ++lateness_.displaced_frames;
    lateness_.most_displacement = std::max(lateness_.most_displacement, last - trailer->arrival);
  }
  inject(id, std::move(frame), last);
}

void PacedDriver::receive_foreign(PortId id, Port& port, Time at) {
  const auto accept_bare = [&](std::span<const std::byte> bytes) {
    if (FramePtr frame = roce::read_frame(bytes, port.lend()))
      inject_unstamped(id, std::move(frame), at);
  };
  port.receive_burst(std::cref(accept_bare));
}

void PacedDriver::run_events(Time now) {
  if (next_event() <= now) {
    lateness_.most = std::max(lateness_.most, now - next_event());
    const Time end = std::min(now + Time{1}, next_event() + kLongestSlice);
    // A guest's listener must be ready again for the next request.
    while (guests_ != nullptr && next_event() < end) {
      advance_until(next_event() + Time{1});
      guests_->deliver(this->now());
    }
    advance_until(end);
  }
  // A node that is behind takes these at its own time, so that they displace nothing of its own.
  const Time instant = std::max(this->now(), std::min(now, next_event()));
  apply_updates(instant);
  for (std::size_t index = 0; polls_ && index < links_.size(); ++index) {
    Link& link = links_[index];
    if (link.foreign) receive_foreign(static_cast<PortId>(index), link.port, instant);
  }
  read_stack(instant);
  if (guests_ == nullptr) return;
  move_to(instant);
  guests_->take_calls(instant);
  guests_->deliver(instant);
}

void PacedDriver::read_stack(Time at) {
  for (std::size_t i = 0; i < Port::kMostInFlight && listens_to_stack(); ++i) {
    FramePtr frame = surroundings_.tap->read();
    if (!frame) break;
    inject_from_stack(std::move(frame), at);
  }
}

bool PacedDriver::listens_to_stack() const {
  return surroundings_.tap != nullptr && links_.front().outbox.backlog() < Port::kMostInFlight &&
         node().takes_stack_frames();
}

bool PacedDriver::pass_to_stack(const Frame& frame) {
  if (surroundings_.tap == nullptr) return false;
  const Tap::Fate fate =
      for_stack_.empty() ? surroundings_.tap->write(frame) : Tap::Fate::kNoRoomYet;
  fed_stack_ = true;
  if (fate != Tap::Fate::kNoRoomYet) return fate == Tap::Fate::kTaken;
  if (for_stack_.size() < kLongestBacklog) {
    *for_stack_.emplace_back(make_frame()) = frame;
  } else {
    ++lateness_.lost_frames;
  }
  return true;
}

void PacedDriver::feed_stack() {
  while (!for_stack_.empty() &&
         surroundings_.tap->write(*for_stack_.front()) != Tap::Fate::kNoRoomYet) {
    for_stack_.pop_front();
  }
}

void PacedDriver::send(PortId port, FramePtr frame, Time arrival) {
  note_departure(port, *frame, arrival);
  Link& link = links_[number(port)];
  if (link.foreign) {
    link.foreign->queue(*frame);
  } else if (link.outbox.backlog() < kLongestBacklog) {
    link.outbox.queue(std::move(frame), arrival);
  } else {
    ++lateness_.lost_frames;
  }
}

void PacedDriver::transmit(Link& link) {
  if (link.foreign) return link.foreign->transmit();
  const std::size_t backlog = link.outbox.backlog();
  if (backlog > 0 && idle_clock_ != nullptr && idle_clock_->is_retired(link.peer)) {
    lateness_.lost_frames += static_cast<std::int64_t>(backlog);
    return link.outbox.clear();
  }
  if (!link.outbox.can_transmit()) {
    if (backlog > 0 && is_held()) wake_peer(link);
    return;
  }
  try {
    const Time arrival = link.outbox.transmit();
    if (idle_clock_ != nullptr) idle_clock_->announce(link.peer, arrival);
    // In windows the peer is called when the frames are due, unless it has to make room for more.
    if (!is_held() || link.outbox.backlog() > 0) wake_peer(link);
  } catch (const EmulatorError&) {
    // The peer has died and taken the link with it, which must not end this node too.
    lateness_.lost_frames += static_cast<std::int64_t>(backlog);
    link.outbox.clear();
  }
}

void PacedDriver::wake_peer(const Link& link) const {
  std::atomic<bool>& asleep = surroundings_.board->asleep(link.peer);
  if (asleep && asleep.exchange(false)) ring(link.bell);
}

void PacedDriver::sleep(const PacedClock& clock) {
  WallSpan wait = 1h;
  if (next_event() != kNever) wait = std::min(wait, clock.wall_span(next_event() - time_on(clock)));
  if (wait < kShortestSleep) return;

  // A peer that counts a frame or frees room after this finds the flag set, and rings.
  std::atomic<bool>& asleep = surroundings_.board->asleep(id_);
  asleep = true;
  for (const Link& link : links_) {
    if (link.missed_since) {
      wait = std::min<decltype(wait)>(wait, kRecheckPeriod);
    } else if (link.inbound.sent != link.inbound.received) {
      wait = 0s;
    }
    if (link.outbox.can_transmit()) wait = 0s;
  }
  if (wait > 0s && !is_held()) await_outside(wait);
  asleep = false;
}

bool PacedDriver::await_outside(WallSpan wait, bool hears_stack) {
  const int bell = surroundings_.bells.back().get();
  const auto wanted = static_cast<short>((hears_stack && listens_to_stack() ? POLLIN : 0) |
                                         (for_stack_.empty() ? 0 : POLLOUT));
  std::array watched{pollfd{bell, POLLIN},
                     pollfd{wanted != 0 ? surroundings_.tap->descriptor() : -1, wanted},
                     pollfd{guests_ != nullptr ? guests_->descriptor() : -1, POLLIN}};
  const auto whole = static_cast<std::int64_t>(wait.count());
  const timespec limit{whole / std::nano::den, whole % std::nano::den};
  const int ready = ppoll(watched.data(), watched.size(), &limit, nullptr);
  eventfd_t rings = 0;
  if (watched[0].revents != 0) eventfd_read(bell, &rings);
  return ready != 0;
}

}  // namespace weft::runtime
