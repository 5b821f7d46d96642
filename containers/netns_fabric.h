/// The lockstep runtime's fabric: a daemon for each node, each in a network namespace of its own.
#pragma once

#include <memory>

#include "experiment/plan.h"
#include "runtime/run.h"

namespace weft::containers {

/// Nothing of it has a name in the file system, and the daemons die with the thread that made it,
/// so that even SIGKILL leaves nothing behind.
///
/// It throws `EmulatorError` if the machine or a daemon fails.
class NetnsFabric {
 public:
  /// Makes the namespaces and links, and starts the daemons that lie beside this program.
  explicit NetnsFabric(const experiment::FabricPlan& plan);
  NetnsFabric(const NetnsFabric&) = delete;
  NetnsFabric& operator=(const NetnsFabric&) = delete;
  ~NetnsFabric();

  /// Runs any plan with the same wiring, from time zero. A run that throws removes the daemons,
  /// and the next one starts new ones.
  runtime::Outcome run(const experiment::FabricPlan& plan, const runtime::RunOptions& options);

 private:
  class Daemons;
  std::unique_ptr<Daemons> daemons_;
};

}  // namespace weft::containers
