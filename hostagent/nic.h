/// The built-in NIC: a RoCE endpoint on an Ethernet port that obeys pauses.
#pragma once

#include "hostagent/verbs.h"
#include "roce/endpoint.h"
#include "roce/ethernet_port.h"

namespace weft::hostagent {

/// After any call that changes it, poll its completions and then call `transmit`.
class Nic final : public Verbs {
 public:
  /// The NIC's timers have kinds below this.
  static constexpr std::uint8_t kTimerKinds = 3;

  Nic(const NodePlan& node, const roce::NicSettings& settings, NodeContext& context);

  void start();
  void handle_frame(const Frame& frame);
  void handle_timer(Timer timer);
  /// Starts a frame if the link is idle and one may go, and sets the timers for what is left.
  void transmit();
  void finish(Time end, NodeReport& report);

  [[nodiscard]] roce::Endpoint& endpoint() { return endpoint_; }
  [[nodiscard]] Bytes delivered() const { return endpoint_.delivered(); }

  void register_region(const roce::Region& region) override { endpoint_.register_region(region); }
  void post_send(roce::Qpn qpn, const roce::SendRequest& request) override {
    endpoint_.post_send(context_.now(), qpn, request);
  }
  void post_receive(roce::Qpn qpn, const roce::ReceiveRequest& request) override {
    endpoint_.post_receive(qpn, request);
  }

 private:
  enum TimerKind : std::uint8_t { kWork, kPauseExpiry, kLinkChange };

  NodeContext& context_;
  Random random_;
  Alarm work_{{.kind = kWork}};
  /// Waiting for a pause to end keeps no run alive.
  Alarm pause_expiry_{{.kind = kPauseExpiry, .housekeeping = true}};
  roce::EthernetPort port_;
  roce::Endpoint endpoint_;
};

}  // namespace weft::hostagent
