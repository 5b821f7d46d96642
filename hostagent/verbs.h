/// The verbs against which workloads and collectives are written.
#pragma once

#include "roce/work.h"

namespace weft::hostagent {

/// The queue pairs of a task's plan are connected before the task is made.
class Verbs {
 public:
  virtual ~Verbs() = default;

  virtual void register_region(const roce::Region& region) = 0;
  /// Starts the connection manager's exchange at the active end of a plan that asks for one. Each
  /// end gets a completion of `Direction::kConnect`, and may send from then on.
  virtual void establish(roce::Qpn qpn) = 0;
  virtual void post_send(roce::Qpn qpn, const roce::SendRequest& request) = 0;
  /// Posts all that `source` gives. A backend may take each request only shortly before its turn,
  /// which saves their memory and changes nothing else.
  virtual void post_sends(roce::Qpn qpn, const roce::SendSource& source) {
    while (const auto request = source()) post_send(qpn, *request);
  }
  virtual void post_receive(roce::Qpn qpn, const roce::ReceiveRequest& request) = 0;
  /// Takes back sends that have not begun, where the device can, and returns their size.
  virtual Bytes retract_sends(roce::Qpn qpn) = 0;
  /// Nothing more is sent or accepted. Where the device cannot, its retries run out instead.
  virtual void close(roce::Qpn /*qpn*/) {}
  /// How many messages may arrive before a task hears of the first, and so need a receive each.
  [[nodiscard]] virtual int receives_ahead() const { return 4; }

  /// Posts that many receives without memory, which is all that a write with an immediate uses up.
  /// The task posts another as each completes.
  void expect_immediates(roce::Qpn qpn) {
    for (int left = receives_ahead(); left > 0; --left) post_receive(qpn, {});
  }
};

}  // namespace weft::hostagent
