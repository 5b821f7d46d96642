/// The contract between a node and the runtime that drives it. A node has no I/O, thread or clock:
/// frames and timer expiries go in, frames and timer requests come out.
#pragma once

#include <cstdint>
#include <vector>

#include "core/link_protocol.h"
#include "core/random.h"
#include "core/report.h"

namespace weft {

/// A link's condition from `at` on. Both ends hold the same list.
struct LinkChange {
  Time at;
  bool up = true;
  double loss = 0;
  /// Never above the planned rate. Nothing for that rate.
  std::optional<Rate> rate;
  /// An optical circuit that is not set up. That is no fault, but it carries nothing either.
  bool dark = false;
  /// The share of RoCE frames that arrive damaged, which only their ICRC shows.
  double corruption = 0;

  [[nodiscard]] bool carries() const { return up && !dark; }

  WEFT_FIELDS(at, up, loss, rate, dark, corruption)
};

/// A link's new condition, given to a node that is running.
struct LinkUpdate {
  PortId port{};
  /// Never above the planned rate, on which the length of a window rests.
  Rate rate;
  /// What is absent stays as the node's plan or an earlier update left it.
  std::optional<bool> up;
  std::optional<double> loss;

  WEFT_FIELDS(port, rate, up, loss)
};

struct LinkPlan {
  NodeId peer{};
  PortId peer_port{};
  Rate rate;
  Time delay;
  /// In order of time.
  std::vector<LinkChange> changes;
  /// The receiver's buffer for each priority and virtual lane. Zero on a link that has PFC instead.
  Bytes credits;
  Protocol protocol = Protocol::kEthernet;
  /// Among next hops that are equally near, routes take only those of the lowest precedence.
  std::uint8_t precedence = 0;
  /// The physical links that are bonded into this one. `rate` is that of all together.
  std::uint16_t width = 1;

  [[nodiscard]] bool has_credits() const { return credits > Bytes{}; }

  WEFT_FIELDS(peer, peer_port, rate, delay, changes, credits, protocol, precedence, width)
};

/// The part of a plan that every node has, and all that a runtime knows of it.
struct NodePlan {
  NodeId id{};
  std::uint64_t seed = 0;
  /// By port.
  std::vector<LinkPlan> links;
  RecordingPlan recording;

  [[nodiscard]] Random random_stream() const { return Random{hash(seed, id)}; }

  WEFT_FIELDS(id, seed, links, recording)
};

/// `kind` and `index` mean what the node wants them to.
struct Timer {
  std::uint32_t index = 0;
  std::uint8_t kind = 0;
  /// A run in which only housekeeping is pending has ended, or is deadlocked.
  bool housekeeping = false;
};

class NodeContext {
 public:
  virtual ~NodeContext() = default;

  [[nodiscard]] Time now() const { return now_; }
  /// Hands a frame over as its serialisation starts. Its last bit reaches the peer at `arrival`.
  virtual void send(PortId port, FramePtr frame, Time arrival) = 0;
  /// Timers cannot be cancelled. One set for now runs after everything else that is due now.
  virtual void set_timer(Time at, Timer timer) = 0;
  /// Tells of a frame that the link did not lose, before the node changes it. For captures.
  void note_arrival(PortId port, const Frame& frame) {
    if (is_watching_) on_received(port, frame);
  }
  /// Hands a frame that is not RoCE to the host's own IP stack. False if there is none.
  virtual bool pass_to_stack(const Frame& /*frame*/) { return false; }
  /// Wall time for each unit of fabric time. The host's own stack keeps its timers in wall time.
  [[nodiscard]] virtual double slowdown() const { return 1; }

 protected:
  void set_now(Time now) { now_ = now; }
  void set_watching(bool watching) { is_watching_ = watching; }
  [[nodiscard]] bool is_watching() const { return is_watching_; }
  /// Only while it is watching.
  virtual void on_received(PortId /*port*/, const Frame& /*frame*/) {}

 private:
  Time now_;
  bool is_watching_ = false;
};

class Node {
 public:
  virtual ~Node() = default;

  /// Called once, at time zero.
  virtual void start() = 0;
  virtual void handle_frame(PortId port, FramePtr frame) = 0;
  virtual void handle_timer(Timer timer) = 0;
  /// Payload that has reached its application here, for progress reports.
  [[nodiscard]] virtual Bytes delivered() const = 0;
  /// Called once, last. `end` is when the fabric's last frame arrived.
  virtual NodeReport finish(Time end) = 0;

  /// Hints that the node is about to run. The runtime has asked for the first `kPrefetchedSize`
  /// bytes of the object, and each step asks for the memory that the last one led to.
  static constexpr std::size_t kPrefetchedSize = 1536;
  static constexpr int kPrefetchSteps = 3;
  virtual void prefetch_step(int /*step*/) {}

  /// Adds its lanes and traced jobs. `at` lies between the last event and the next.
  virtual void read(Time /*at*/, Readings& /*readings*/) {}

  /// Takes a frame from the host's own IP stack.
  virtual void handle_stack_frame(FramePtr /*frame*/) {}
  /// False holds the stack back, as a NIC does whose transmit ring is full.
  [[nodiscard]] virtual bool takes_stack_frames() const { return true; }
  /// Whether a job has yet to finish here, on connections that still work.
  [[nodiscard]] virtual bool has_work() const { return false; }
  /// Changes nothing, so any thread may call it while the node is between events.
  [[nodiscard]] virtual LiveCounters counters(Time /*now*/) const { return {}; }
};

/// A node whose links and settings can change while it runs.
template <class Update>
class LiveNode : public Node {
 public:
  virtual void handle_update(const Update& update) = 0;
};

/// A timer that is asked for often and set only when the request is earlier than the one pending.
/// Its owner works out what is due whenever it rings, and asks again.
class Alarm {
 public:
  explicit Alarm(Timer timer) : timer_(timer) {}

  void ring_by(NodeContext& context, Time at) {
    if (at >= pending_) return;
    pending_ = std::max(at, context.now());
    // A distant deadline is asked for again after each nearer one, and its timer still stands.
    if (at == furthest_ && at > context.now()) return;
    furthest_.raise_to(pending_);
    context.set_timer(pending_, timer_);
  }
  /// Call on each expiry of the timer.
  void on_ring(Time now) {
    if (now >= pending_) pending_ = kNever;
  }

 private:
  Time pending_ = kNever;
  Time furthest_;
  Timer timer_;
};

}  // namespace weft
