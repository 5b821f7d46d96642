/// One end of a reliable connection: a requester and a responder, paced by congestion control.
#pragma once

#include "roce/requester.h"
#include "roce/responder.h"

namespace weft::roce {

class QueuePair {
 public:
  /// Keeps `settings`, `memory` and `completions` by reference.
  QueuePair(NodeId node, const NicSettings& settings, const ConnectionPlan& plan,
            const MemoryTable& memory, CompletionQueue& completions);
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  [[nodiscard]] const ConnectionPlan& plan() const { return plan_; }
  [[nodiscard]] const TransportCounters& counters() const { return counters_; }
  /// Success until the connection fails, and then the reason.
  [[nodiscard]] Status status() const { return status_; }

  /// These throw `std::invalid_argument` for memory that is not registered.
  void post_send(const SendRequest& request);
  void post_receive(const ReceiveRequest& request);
  Bytes retract_sends() { return requester_.retract(); }

  void handle_packet(Time now, const Packet& packet);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const {
    return std::min(requester_.deadline(), responder_.deadline());
  }

  /// A CNP, an ACK or a NAK.
  [[nodiscard]] bool has_control() const { return cnp_waiting_ || responder_.has_answer(); }
  FramePtr poll_control();

  [[nodiscard]] bool has_data() const { return requester_.can_send(); }
  /// When pacing lets the next data packet leave.
  [[nodiscard]] Time paced_until() const { return paced_until_; }
  FramePtr poll_data(Time now);

 private:
  [[nodiscard]] Packet addressed(Priority priority, Ecn ecn) const;
  [[nodiscard]] std::byte* resolve(const Extent& extent) const;
  FramePtr emit(const Packet& packet);
  void fail_unless_success(Status status);

  IpAddress address_;
  ConnectionPlan plan_;
  const MemoryTable& memory_;
  TransportCounters counters_;
  Status status_ = Status::kSuccess;
  bool cnp_waiting_ = false;
  Time paced_until_;
  std::unique_ptr<CongestionControl> congestion_;
  Requester requester_;
  Responder responder_;
};

}  // namespace weft::roce
