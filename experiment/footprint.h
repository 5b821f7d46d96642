/// How much memory a run will take, known while it is planned. `docs/performance.md` compares the
/// estimate with what runs took.
#pragma once

#include <cmath>

#include "experiment/plan.h"
#include "topologies/graph.h"

namespace weft::experiment {

/// The least of the machine's memory, less a tenth, and this process's limits.
Bytes memory_at_hand();

class Footprint {
 public:
  /// `share` of the nodes run on this machine, which holds the whole plan and result besides.
  /// This and the three `add` functions throw an `EmulatorError`, with advice, once the run cannot
  /// fit into `room`.
  Footprint(const topologies::Graph& graph, PayloadMode payload, double share,
            Bytes room = memory_at_hand());

  /// Ends of connections.
  void add_connections(std::size_t count);
  /// What buffers take with real payloads.
  void add_buffers(Bytes size);
  /// What only traffic takes: queues, their frames and the series. `in_flight` is about what the
  /// links of a path hold. Call it last, once `fabric` has all of its tasks.
  void add_traffic(const FabricPlan& fabric, const RecordingPlan& recording, Bytes in_flight);
  /// Refuses at once what would be refused after so many more connections.
  void check_room_for(std::size_t connections) const {
    Footprint{*this}.add_connections(connections);
  }

  [[nodiscard]] Bytes total() const {
    return Bytes{std::llround(fabric_ + workload_ + buffers_ + traffic_ + payloads_in_flight_)};
  }

 private:
  void check() const;

  bool is_real_;
  double share_;
  Bytes room_;
  std::size_t ports_;
  std::size_t connections_ = 0;
  /// In bytes. A double cannot overflow.
  double fabric_ = 0;
  double workload_ = 0;
  double buffers_ = 0;
  /// These two depend on how the run goes, so only half of them counts towards a refusal.
  double traffic_ = 0;
  double payloads_in_flight_ = 0;
};

}  // namespace weft::experiment
