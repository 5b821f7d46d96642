/// What a fabric of real processes needs to know of its plan, whoever starts the processes.
#pragma once

#include "experiment/plan.h"
#include "runtime/protocol.h"

namespace weft::containers {

class Wiring {
 public:
  /// Throws an `EmulatorError` if a node has more ports than a process can open.
  explicit Wiring(const experiment::FabricPlan& plan);

  bool operator==(const Wiring&) const = default;

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Makes the links that are the kernel's to carry. `spaces` are the nodes' network namespaces.
  void make_links(runtime::PortKind kind, std::span<const int> spaces) const;
  [[nodiscard]] std::vector<runtime::PortSetup> ports_of(std::size_t node) const;

 private:
  /// A node and its port.
  using End = std::pair<std::size_t, std::size_t>;

  std::vector<std::string> names_;
  /// By node and port: the other end.
  std::vector<std::vector<End>> peers_;
};

}  // namespace weft::containers
