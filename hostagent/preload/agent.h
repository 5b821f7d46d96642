/// The process's connection to its host's agent, and the objects that it has made there.
#pragma once

#include <map>
#include <mutex>

#include "hostagent/preload/errno_results.h"
#include "hostagent/preload/objects.h"
#include "hostagent/preload/spin_watch.h"
#include "runtime/descriptor.h"

namespace weft::preload {

/// Connects, unless that has been done. Returns an `errno`: `ENODEV` if there is no agent.
int attach();
/// As it was when the process attached.
const device::PortInfo& first_port_info();
pid_t attached_process();

/// Holds the process's lock, with the fabric caught up. Nothing waits for time inside one.
class Agent {
 public:
  Agent();

  /// The error is `EIO` once the agent has gone. `pipe` gets what the answer brings.
  device::Answer ask(const device::Call& call, int* pipe = nullptr);
  /// `errno` is left with the error too.
  int order(const device::Call& call) { return with_errno(ask(call).error); }
  void submit(const device::Work& work);
  /// Moves completions from the ring to their queues.
  void collect();
  /// Takes the oldest completion of a queue that has one, which frees its work's place.
  ibv_wc take_completion(Cq& cq);
  /// Of a queue pair that has been reset or destroyed.
  void discard_completions(Qp& qp);
  /// Null once the agent has gone.
  [[nodiscard]] device::CqState* state_of(const Cq& cq) const;

  /// By handle.
  struct Tables {
    std::map<std::uint32_t, Cq*> cqs;
    std::map<std::uint32_t, Srq*> srqs;
    std::map<std::uint32_t, Qp*> qps;
  };
  Tables* operator->() const;

  struct Link;

 private:
  void retire(const device::Completion& completion);

  DeviceCall call_;
  Link& link_;
  std::scoped_lock<std::mutex> lock_;
};

/// Reads one event from a pipe of the agent's. A read that would block counts as an idle step.
bool read_event(int pipe, void* event, std::size_t size);

}  // namespace weft::preload
