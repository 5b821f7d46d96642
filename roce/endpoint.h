/// Everything behind one RoCE address: memory, queue pairs, and whose packet leaves next. A host's
/// NIC and a switch's aggregation engine are each one of these.
#pragma once

#include <queue>

#include "roce/queue_pair.h"

namespace weft::roce {

/// Queue pairs are numbered from here, without gaps, in the order of the plan.
inline constexpr Qpn kFirstQpn{0x100};
constexpr std::size_t index_of(Qpn qpn) { return number(qpn) - number(kFirstQpn); }

class Endpoint {
 public:
  Endpoint(NodeId node, const NicSettings& settings) : node_(node), settings_(settings) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  void register_region(const Region& region) { memory_.add(region); }
  void connect(const ConnectionPlan& plan);

  void post_send(Time now, Qpn qpn, const SendRequest& request);
  void post_receive(Qpn qpn, const ReceiveRequest& request);
  /// Takes back the sends that have not begun, as `Requester::retract` does.
  Bytes retract_sends(Qpn qpn) { return connection(qpn).pair.retract_sends(); }
  std::optional<Completion> poll_completion();

  /// Takes any frame; what is not for one of the queue pairs is counted and dropped.
  void handle_frame(Time now, const Frame& frame);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const { return timers_.empty() ? kNever : timers_.top().at; }

  /// The priorities that may have frames. Serve them from the highest down.
  [[nodiscard]] PrioritySet waiting() const { return waiting_; }
  /// For a priority in `waiting`: when pacing lets its next frame leave.
  [[nodiscard]] Time ready_at(Priority priority) const;
  /// Null if the priority has nothing to send now. Queue pairs take turns.
  FramePtr poll_frame(Time now, Priority priority);

  [[nodiscard]] Bytes delivered() const { return delivered_; }
  [[nodiscard]] std::int64_t discards() const { return discards_; }
  /// Adds a connection's counters, and its failure if it has one.
  void report(Qpn qpn, JobReport& job) const;

 private:
  struct Connection {
    template <class... Arguments>
    explicit Connection(Arguments&&... arguments) : pair(std::forward<Arguments>(arguments)...) {}

    bool in_control_queue = false;
    bool in_data_queue = false;
    Time timer_set_for = kNever;
    QueuePair pair;
  };
  struct Turn {
    Time at;
    std::uint64_t order;
    Connection* connection;

    bool operator<(const Turn& other) const {
      return std::tie(at, order) > std::tie(other.at, other.order);
    }
  };

  [[nodiscard]] Connection& connection(Qpn qpn) const { return *connections_.at(index_of(qpn)); }
  /// Puts the connection into each queue that its new state calls for.
  void reschedule(Time now, Connection& connection);
  FramePtr poll_control(Time now);
  FramePtr poll_data(Time now, Priority priority);

  NodeId node_;
  NicSettings settings_;
  MemoryTable memory_;
  CompletionQueue completions_;
  std::vector<std::unique_ptr<Connection>> connections_;

  PrioritySet waiting_;
  std::deque<Connection*> control_;
  std::array<std::priority_queue<Turn>, kPriorities> data_;
  std::priority_queue<Turn> timers_;
  std::uint64_t turns_ = 0;

  Bytes delivered_;
  std::int64_t discards_ = 0;
};

}  // namespace weft::roce
