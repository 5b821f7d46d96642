/// DPDK's environment, with a port for each of a node's links.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/port.h"
#include "runtime/protocol.h"

namespace weft::runtime {

/// At most one in a process's life. It needs no huge pages, and leaves no file.
class Dpdk {
 public:
  /// Throws `EmulatorError` unless every port works.
  explicit Dpdk(const DaemonSetup& setup);
  Dpdk(const Dpdk&) = delete;
  Dpdk& operator=(const Dpdk&) = delete;
  ~Dpdk();

  [[nodiscard]] std::span<const std::unique_ptr<Port>> ports() const { return ports_; }

 private:
  class Environment;
  std::unique_ptr<Environment> environment_;
  std::vector<std::unique_ptr<Port>> ports_;
};

}  // namespace weft::runtime
