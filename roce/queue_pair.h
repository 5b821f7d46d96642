/// A queue pair of any service: its state machine, and a requester and a responder that are paced
/// by one congestion control.
#pragma once

#include "roce/requester.h"
#include "roce/responder.h"

namespace weft::roce {

class QueuePair {
 public:
  /// Starts in RESET. Keeps `device` and `shared`, which may be null, by reference.
  QueuePair(Device& device, Qpn qpn, const QpOptions& options, ReceiveQueue* shared);
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  [[nodiscard]] QpState state() const { return state_; }
  [[nodiscard]] const QpAttributes& attributes() const { return context_.attributes; }
  [[nodiscard]] const TransportCounters& counters() const { return context_.counters; }
  /// Success until the queue pair fails of itself, and then the reason.
  [[nodiscard]] Status status() const { return status_; }

  /// To any state but RESET, which takes a new object. Throws as `Endpoint::modify_qp` says.
  void modify(QpState state, const QpAttributes& attributes);
  /// Makes the two `post` functions throw for a bad buffer, where they would complete with an
  /// error.
  void refuse_bad_buffers() { refuses_bad_buffers_ = true; }
  void post_send(const SendRequest& request);
  void post_receive(const ReceiveRequest& request);
  Bytes retract_sends() { return requester_.retract(); }
  [[nodiscard]] std::int64_t unsent_packets() const { return requester_.unsent(); }
  /// The region is going away.
  void revoke(MemoryKey key);

  /// False if the packet is not for this queue pair, and has been counted so.
  bool handle_packet(Time now, const Packet& packet, const Frame& frame);
  void handle_timer(Time now);
  [[nodiscard]] Time deadline() const {
    return std::min(requester_.deadline(), responder_.deadline());
  }

  /// A CNP, an ACK or a NAK.
  [[nodiscard]] bool has_control() const { return cnp_waiting_ || responder_.has_answer(); }
  FramePtr poll_control();

  [[nodiscard]] bool has_data() const { return requester_.can_send() || responder_.has_response(); }
  /// When pacing lets the next data packet leave.
  [[nodiscard]] Time paced_until() const { return paced_until_; }
  FramePtr poll_data(Time now);

  /// What lies outside the object.
  void prefetch_parts() const {
    prefetch(context_.congestion.get());
    requester_.prefetch_messages();
    receives_.receives.prefetch_ends();
  }

 private:
  void check_change(QpState state, const QpAttributes& attributes) const;
  [[nodiscard]] Status fault_of(const SendRequest& request, const ScatterList& local) const;
  [[nodiscard]] bool accepts(const Packet& packet) const;
  void notice_mark(Time now, const Packet& packet);
  [[nodiscard]] Packet addressed(Priority priority, Ecn ecn) const;
  void handle_answer(Time now, const Packet& packet, const Frame& frame);
  Status handle_request(Time now, const Packet& packet, const Frame& frame);
  /// These take an annex to fill in where packets have one, and nothing in plain RoCE.
  FramePtr make_control(auto&... annex);
  FramePtr make_data(Time now, auto&... annex);
  FramePtr emit(const Packet& packet, Priority priority, const auto&... annex);

  /// These take what a half has returned, and change the state as that calls for.
  void after_requester(Status status);
  void after_responder(Status status);
  void enter_error();
  void flush_receives();

  QpState state_ = QpState::kReset;
  Status status_ = Status::kSuccess;
  bool cnp_waiting_ = false;
  bool owes_cnp_ = false;
  /// Requests and responses take turns.
  bool responded_last_ = false;
  bool draining_ = false;
  bool established_ = false;
  bool refuses_bad_buffers_ = false;
  bool shares_receives_;
  /// Who sent the marked packet, which on UD may be anybody.
  Destination congested_;
  Time paced_until_;
  QpContext context_;
  ReceiveQueue receives_;
  Requester requester_;
  Responder responder_;
};

}  // namespace weft::roce
