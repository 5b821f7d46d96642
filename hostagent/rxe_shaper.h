/// Queues the RoCE packets of a host's kernel by queue pair, gives them their DSCP and ECT, paces
/// them under congestion control, and answers marks with CNPs.
#pragma once

#include "hostagent/host_plan.h"
#include "hostagent/rxe_ledger.h"
#include "hostagent/rxe_pairing.h"

namespace weft::hostagent {

class RxeShaper {
 public:
  /// Keeps `plan` by reference. Queue pairs that it does not name are found as they send.
  explicit RxeShaper(const HostPlan& plan);

  /// Takes a frame of the kernel's, and the packet that it holds.
  void queue(Time now, FramePtr frame, const roce::Packet& packet);
  /// While this is false the kernel must be held back. Nothing is dropped for lack of room.
  [[nodiscard]] bool has_room() const;
  /// Takes note of a packet for this host whose ICRC holds.
  void handle_arrival(Time now, const roce::Packet& packet);

  /// As in `roce::Endpoint`.
  [[nodiscard]] PrioritySet waiting() const;
  [[nodiscard]] Time ready_at(Priority priority) const;
  FramePtr poll_frame(Time now, Priority priority);
  static Time deadline() { return kNever; }

  [[nodiscard]] std::int64_t cnps() const { return cnps_; }
  /// These cover the plan's connections.
  [[nodiscard]] Bytes delivered() const;
  void report(roce::Qpn local, JobReport& job) const;

 private:
  struct Queued {
    FramePtr frame;
    roce::Opcode opcode;
    roce::Psn psn;
    /// Null unless its connection is planned.
    RxeLedger* ledger;
  };
  /// All that goes to one queue pair of a peer.
  struct Stream {
    Rate line_rate;
    std::unique_ptr<roce::CongestionControl> congestion;
    /// For packets whose program chose no traffic class.
    Priority priority = roce::kDataPriority;
    RxeLedger* ledger = nullptr;
    std::deque<Queued> frames;
    Time paced_until;
    bool has_turn = false;
    /// An ACK that overtook a read's or an atomic's response would tell the peer that it was lost.
    bool has_responded = false;
  };

  Stream& stream_to(const QueuePairKey& remote);
  void drop_superseded(Stream& stream, const roce::Packet& packet);
  void account(const Queued& queued, int sign);
  void give_turn(Time now, Stream& stream);
  FramePtr release(Queued queued);

  const HostPlan& plan_;
  RxePairing pairing_;
  std::map<roce::Qpn, RxeLedger> ledgers_;
  std::map<QueuePairKey, Stream> streams_;
  /// ACKs, NAKs and CNPs, which are not paced.
  std::deque<Queued> control_;
  /// By priority: the streams with frames, in the order in which they may send.
  std::array<std::multimap<Time, Stream*>, kPriorities> turns_;
  Bytes queued_;
  /// Of that, the UC and UD of programs. Their sends complete as they enter here, so a long queue
  /// would let a program report more than its link carries.
  Bytes unreliable_;
  std::int64_t cnps_ = 0;
};

}  // namespace weft::hostagent
