/// Everything behind one RoCE address: memory, queue pairs, and whose packet leaves next. A host's
/// NIC and a switch's aggregation engine are each one of these.
#pragma once

#include <map>
#include <queue>

#include "roce/cm.h"
#include "roce/queue_pair.h"
#include "roce/take_oldest.h"

namespace weft::roce {

/// Planned queue pairs are numbered from here, without gaps, in the order of the plan.
inline constexpr Qpn kFirstQpn{0x100};
constexpr std::size_t index_of(Qpn qpn) { return number(qpn) - number(kFirstQpn); }
/// Those that are created at run time are numbered from here.
inline constexpr Qpn kFirstCreatedQpn{0x800000};
/// The connection manager's ids from here on are the owner's, and not those of planned queue pairs.
inline constexpr CmId kFirstOwnCmId{0x1000000};

/// A call that the verbs do not allow throws `std::invalid_argument` and changes nothing.
class Endpoint {
 public:
  Endpoint(NodeId node, const NicSettings& settings) : device_{address_of(node), settings} {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  void register_region(const Region& region) { device_.memory.add(region); }
  /// The memory may be freed afterwards: work that still needs it fails.
  void deregister_region(MemoryKey key);

  /// Makes the plan's queue pair and takes it to RTS, or to INIT if the connection manager is to
  /// connect it. Posting a bad buffer to it throws, since only a fault in Weft can do that.
  void connect(const ConnectionPlan& plan);
  /// Starts the connection manager's exchange at the plan's active end; the passive end listens
  /// from `connect` on. Each end gets one completion of `Direction::kConnect`.
  void establish(Time now, Qpn qpn);

  /// In RESET. Work with a bad buffer completes with an error in its turn, as on an adapter.
  Qpn create_qp(const QpOptions& options);
  /// Start from `attributes(qpn)`. RESET drops all work without completions and ERR flushes it;
  /// neither looks at the attributes.
  void modify_qp(Time now, Qpn qpn, QpState state, const QpAttributes& attributes);
  void modify_qp(Time now, Qpn qpn, QpState state) { modify_qp(now, qpn, state, attributes(qpn)); }
  /// Completions that it has already given stay in their queues.
  void destroy_qp(Qpn qpn);
  [[nodiscard]] QpState state(Qpn qpn) const { return connection(qpn).pair.state(); }
  [[nodiscard]] QpAttributes attributes(Qpn qpn) const { return connection(qpn).pair.attributes(); }

  Srq create_srq(ProtectionDomain domain = {});
  /// Asks for one event when fewer than `limit` receives are left.
  void set_srq_limit(Srq srq, std::size_t limit) { shared_queue(srq).limit = limit; }
  /// No queue pair may be using it.
  void destroy_srq(Srq srq);

  void post_send(Time now, Qpn qpn, const SendRequest& request);
  /// Takes each request shortly before its turn. The queue pair gets no other sends until the
  /// source has run dry. If it fails, those that it has not taken get no completion.
  void post_sends(Time now, Qpn qpn, SendSource source);
  void post_receive(Qpn qpn, const ReceiveRequest& request);
  void post_receive(Srq srq, const ReceiveRequest& request);
  /// Takes back the sends that have not begun, as `Requester::retract` does.
  Bytes retract_sends(Qpn qpn) { return connection(qpn).pair.retract_sends(); }
  std::optional<Completion> poll_completion() { return take_oldest(device_.completions); }
  std::optional<AsyncEvent> poll_event();
  [[nodiscard]] std::size_t srq_limit(Srq srq) { return shared_queue(srq).limit; }

  /// For the owner's own ids. It is made on first use.
  ConnectionManager& cm();
  /// Follows every call that changes the connection manager.
  void serve_cm(Time now);
  std::optional<CmEvent> poll_cm_event();

  /// Takes any frame; what is not for one of the queue pairs is counted and dropped.
  void handle_frame(Time now, const Frame& frame);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const {
    return std::min(timers_.empty() ? kNever : timers_.top().at, cm_ ? cm_->deadline() : kNever);
  }

  /// The priorities that may have frames. Serve them from the highest down.
  [[nodiscard]] PrioritySet waiting() const { return waiting_; }
  /// For a priority in `waiting`: when pacing lets its next frame leave.
  [[nodiscard]] Time ready_at(Priority priority) const;
  /// With `kDeparture`, a frame of data names its queue pair in `awaited_by`, and that sends no
  /// more data until `handle_departure`.
  enum class Await { kNothing, kDeparture };
  /// Null if the priority has nothing to send now. Queue pairs take turns.
  FramePtr poll_frame(Time now, Priority priority, Await await = Await::kNothing);
  void handle_departure(Time now, Qpn qpn);

  /// As `Node::prefetch_step`.
  void prefetch_step(int step);

  [[nodiscard]] Bytes delivered() const { return delivered_; }
  [[nodiscard]] Bytes delivered_on(Qpn qpn) const {
    return connection(qpn).pair.counters().delivered_bytes;
  }
  [[nodiscard]] std::int64_t discards() const { return discards_; }
  [[nodiscard]] const Rejections& rejections() const { return device_.rejections; }
  /// Adds a connection's counters, and its failure if it has one.
  void report(Qpn qpn, JobReport& job) const;
  /// These add what it has discarded and rejected, and the second its CNPs too.
  void report(NodeReport& node) const;
  void report(LiveCounters& counters) const;

 private:
  struct Connection {
    Connection(Device& device, Qpn qpn, const QpOptions& with, ReceiveQueue* shared)
        : id(qpn), pair(device, qpn, with, shared), options(with) {}

    bool in_control_queue = false;
    bool in_data_queue = false;
    bool awaits_departure = false;
    Qpn id;
    Time timer_set_for = kNever;
    SendSource source;
    QueuePair pair;
    QpOptions options;
    /// Until an active end has sent its REQ.
    std::optional<std::uint16_t> port_to_call;
    /// Why the connection manager has ended it.
    Status cm_status = Status::kSuccess;
  };
  struct Turn {
    Time at;
    std::uint64_t order;
    Connection* connection;

    bool operator<(const Turn& other) const {
      return std::tie(at, order) > std::tie(other.at, other.order);
    }
  };

  /// Null if there is no such queue pair.
  [[nodiscard]] Connection* find(Qpn qpn) const {
    if (index_of(qpn) < planned_.size()) return planned_[index_of(qpn)].get();
    const auto found = created_.find(qpn);
    return found == created_.end() ? nullptr : found->second.get();
  }
  [[nodiscard]] Connection& connection(Qpn qpn) const;
  ReceiveQueue& shared_queue(Srq srq);
  /// Puts a queue pair in RESET under the number, in place of the one that may be there.
  Connection& install(Qpn qpn, const QpOptions& options);
  void for_each_connection(auto&& visit) const;
  static void draw_sends(Connection& connection);
  bool deliver(Time now, const Frame& frame);
  /// Takes the connection out of every queue.
  void unschedule(const Connection& connection);
  /// Puts the connection into each queue that its new state calls for.
  void reschedule(Time now, Connection& connection);
  [[nodiscard]] bool has_control() const {
    return !control_.empty() || (cm_ && cm_->has_datagram());
  }
  [[nodiscard]] bool is_idle(Priority priority) const {
    return data_[number(priority)].empty() && (priority != kControlPriority || !has_control());
  }
  FramePtr poll_control(Time now);
  FramePtr poll_data(Time now, Priority priority, Await await);

  void prepare_cm(const ConnectionPlan& plan, Connection& connection);
  bool deliver_to_cm(Time now, const Packet& packet);
  /// Takes a packet for a queue pair in RTR, which may stand for a lost RTU.
  void show_to_cm(Time now, const Packet& packet, const Connection& target);
  void handle_cm_event(Time now, const CmEvent& event);
  void end_connection(Time now, Qpn qpn, CmEvent::Kind how);
  FramePtr poll_cm_frame();

  Device device_;
  std::unique_ptr<ConnectionManager> cm_;
  Psn cm_psn_{};
  Fifo<CmEvent> own_cm_events_;
  std::map<Srq, ReceiveQueue> shared_queues_;
  /// Null where one has been destroyed.
  std::vector<std::unique_ptr<Connection>> planned_;
  std::map<Qpn, std::unique_ptr<Connection>> created_;
  /// Numbers are not used again soon, so that a late packet finds no new queue pair.
  Qpn next_qpn_ = kFirstCreatedQpn;
  std::uint32_t next_srq_ = 0;

  PrioritySet waiting_;
  Fifo<Connection*> control_;
  std::array<std::priority_queue<Turn>, kPriorities> data_;
  std::priority_queue<Turn> timers_;
  std::uint64_t turns_ = 0;
  /// A bit for each of the first 64 planned queue pairs: those at work in this turn of the node, in
  /// the last, and in either of the last two.
  std::uint64_t lately_used_ = 0;
  std::uint64_t used_before_ = 0;
  std::uint64_t to_prefetch_ = 0;

  Bytes delivered_;
  std::int64_t discards_ = 0;
  /// Of created queue pairs that have been reset or destroyed.
  std::int64_t past_cnps_ = 0;
};

}  // namespace weft::roce
