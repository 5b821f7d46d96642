/// The receives that wait for a message: one queue pair's, or those that several share.
#pragma once

#include "roce/scatter_list.h"
#include "roce/work.h"

namespace weft::roce {

struct Receive {
  std::uint64_t id = 0;
  ScatterList buffer;
};

struct ReceiveQueue {
  ProtectionDomain domain{};
  Fifo<Receive> receives;
  /// Falling below it raises an event and sets it to 0.
  std::size_t limit = 0;
  bool shared = false;

  [[nodiscard]] Receive resolve(const ReceiveRequest& request, const MemoryTable& memory) const {
    return {request.id, {request.local, request.more, memory, Access::kLocal, domain}};
  }
  void revoke(MemoryKey key) {
    for (Receive& receive : receives) receive.buffer.revoke(key);
  }
};

}  // namespace weft::roce
