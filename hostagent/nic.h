/// The built-in NIC: a RoCE endpoint behind the verbs.
#pragma once

#include "hostagent/host_plan.h"
#include "roce/endpoint.h"

namespace weft::hostagent {

class Nic final : public Verbs {
 public:
  /// Connects the plan's queue pairs.
  Nic(const HostPlan& plan, NodeContext& context)
      : context_(context), endpoint_(plan.node.id, plan.nic) {
    for_each_connection(plan, [&](const roce::ConnectionPlan& each) { endpoint_.connect(each); });
  }

  [[nodiscard]] roce::Endpoint& endpoint() { return endpoint_; }
  [[nodiscard]] const roce::Endpoint& endpoint() const { return endpoint_; }

  void register_region(const roce::Region& region) override { endpoint_.register_region(region); }
  void establish(roce::Qpn qpn) override { endpoint_.establish(context_.now(), qpn); }
  void post_send(roce::Qpn qpn, const roce::SendRequest& request) override {
    endpoint_.post_send(context_.now(), qpn, request);
  }
  void post_sends(roce::Qpn qpn, const roce::SendSource& source) override {
    endpoint_.post_sends(context_.now(), qpn, source);
  }
  void post_receive(roce::Qpn qpn, const roce::ReceiveRequest& request) override {
    endpoint_.post_receive(qpn, request);
  }
  Bytes retract_sends(roce::Qpn qpn) override { return endpoint_.retract_sends(qpn); }
  void close(roce::Qpn qpn) override {
    endpoint_.modify_qp(context_.now(), qpn, roce::QpState::kError);
  }

 private:
  NodeContext& context_;
  roce::Endpoint endpoint_;
};

}  // namespace weft::hostagent
