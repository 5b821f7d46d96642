/// The paced runtime, as one node sees it: real ports, and events that run when the wall clock
/// reaches them.
#pragma once

#include "runtime/driver.h"
#include "runtime/foreign_link.h"
#include "runtime/gate.h"
#include "runtime/guests.h"
#include "runtime/idle_clock.h"
#include "runtime/interfaces.h"
#include "runtime/outbox.h"
#include "runtime/paced_clock.h"

namespace weft::runtime {

/// What a daemon lends to each node that it runs.
struct Surroundings {
  std::span<const std::unique_ptr<Port>> ports;
  Board* board = nullptr;
  /// Eventfds that end a sleep: one for each port's peer, and last the node's own.
  std::span<const Descriptor> bells;
  /// Null but on a host.
  const Tap* tap = nullptr;
  Gate* gate = nullptr;
};

void ring(const Descriptor& bell);

/// A frame leaves as its serialisation starts, and runs at the peer at the arrival in its trailer.
/// So being late changes nothing, unless the peer has already run a later event.
class PacedDriver final : public NodeDriver {
 public:
  PacedDriver(const NodePlan& plan, const NodeFactory& factory, const Surroundings& surroundings);

  /// Runs until `held` is set and the node's bell rung. It may be called again, on a board that
  /// has been reset and a clock that goes on from where this one stopped.
  void run(const PacedClock& clock, const std::atomic<bool>& held);

  /// Makes this the idle node of a standing fabric. `guests` may be null. Both must outlive `run`.
  void stand(IdleClock& clock, Guests* guests) {
    idle_clock_ = &clock;
    guests_ = guests;
  }

  /// Once every node is held, and before the board is reset: takes in the frames on their way here.
  /// They and those that wait to be sent are kept for the next `run`.
  void empty_ports();

  [[nodiscard]] const Lateness& lateness() const { return lateness_; }

  bool pass_to_stack(const Frame& frame) override;
  [[nodiscard]] double slowdown() const override { return slowdown_; }

 private:
  struct Link {
    NodeId peer;
    Port& port;
    const Descriptor& bell;
    LinkCounts& inbound;
    Outbox outbox;
    /// When frames that were counted as sent were first missed, by `PacedClock::wall_ns`.
    std::optional<std::int64_t> missed_since;
    /// Frames that have come and that the peer has yet to count.
    std::uint32_t early = 0;
    Time last_arrival;
    /// Takes the place of the outbox, the counts and the bell.
    std::optional<ForeignLink> foreign;
  };

  void send(PortId port, FramePtr frame, Time arrival) override;
  void receive(PortId id, Link& link);
  void accept(PortId id, std::span<const std::byte> bytes);
  void receive_foreign(PortId id, Port& port, Time at);
  void run_events(Time now);
  void read_stack(Time at);
  void transmit(Link& link);
  void wake_peer(const Link& link) const;
  [[nodiscard]] bool listens_to_stack() const;
  void feed_stack();
  using WallSpan = std::chrono::duration<double, std::nano>;
  [[nodiscard]] Time time_on(const PacedClock& clock) const {
    return idle_clock_ != nullptr ? idle_clock_->now(clock.now()) : clock.now();
  }
  [[nodiscard]] bool is_held() const { return idle_clock_ != nullptr && idle_clock_->is_held(); }
  void sleep(const PacedClock& clock);
  /// Until the bell rings, or a guest or the stack wants something. False if `wait` passed first.
  bool await_outside(WallSpan wait, bool hears_stack = true);

  /// These are for an idle clock that is held, and are in `paced_windows.cpp`.
  void take_turn(const PacedClock& clock);
  bool receive_counted();
  /// False if a guest is running, so that the window must wait.
  bool run_window(IdleClock::Window window);
  [[nodiscard]] bool links_need_a_turn() const;
  void await_turn(WallSpan wait, bool is_inside);

  NodeId id_;
  Surroundings surroundings_;
  std::vector<Link> links_;
  /// A foreign peer rings no bell.
  bool polls_ = false;
  /// Frames that have arrived, and that the stack has had no room for.
  std::deque<FramePtr> for_stack_;
  IdleClock* idle_clock_ = nullptr;
  Guests* guests_ = nullptr;
  /// The stack has taken a frame since the guests were last told.
  bool fed_stack_ = false;
  /// The turns in a row that could not finish their window.
  int unfinished_turns_ = 0;
  double slowdown_ = 1;
  Lateness lateness_;
};

}  // namespace weft::runtime
