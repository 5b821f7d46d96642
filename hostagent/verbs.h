/// The verbs against which workloads and collectives are written.
#pragma once

#include "roce/work.h"

namespace weft::hostagent {

/// The queue pairs of a task's plan are connected before the task is made.
class Verbs {
 public:
  virtual ~Verbs() = default;

  virtual void register_region(const roce::Region& region) = 0;
  virtual void post_send(roce::Qpn qpn, const roce::SendRequest& request) = 0;
  virtual void post_receive(roce::Qpn qpn, const roce::ReceiveRequest& request) = 0;
  /// Takes back sends that have not begun, where the device can, and returns their size.
  virtual Bytes retract_sends(roce::Qpn qpn) = 0;
};

}  // namespace weft::hostagent
