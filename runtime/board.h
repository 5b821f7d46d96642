/// The memory that the processes of a lockstep run share: their barrier, and each link's counts.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "runtime/run.h"
#include "runtime/shared_memory.h"
#include "runtime/windows.h"

namespace weft::runtime {

/// One direction of one link. Both counts wrap.
struct LinkCounts {
  std::atomic<std::uint32_t> sent;
  /// Every frame before this one has left the port.
  std::atomic<std::uint32_t> received;
};

/// A run is a series of rounds. In each, only the nodes that have something to do take a turn, and
/// the last to finish works out the next round. A round is either a new window, or a flush round:
/// the same window again, for the two ends of each link that had no room for all of its frames.
class Board {
 public:
  /// New memory with room for these nodes, which stand in order of id.
  static Board create(std::span<const NodePlan* const> nodes);
  /// Maps the memory that another process has created.
  explicit Board(Descriptor memory) : memory_(std::move(memory)) {}

  [[nodiscard]] int descriptor() const { return memory_.descriptor(); }

  /// Prepares a run of nodes with the same wiring, while none is running. All then have a turn.
  void reset(std::span<const NodePlan* const> nodes);
  /// Makes `next_turn` throw in every node, until the next `reset`.
  void abort();
  /// Ends the run after the present window.
  void stop();
  [[nodiscard]] Progress progress() const;
  /// Of all nodes together. Final once the run has ended.
  [[nodiscard]] Outlook outlook() const;
  /// Of a run that has ended, without the nodes' reports.
  [[nodiscard]] Outcome outcome() const;

  /// The frames that come in at this port.
  [[nodiscard]] LinkCounts& counts(NodeId node, PortId port) const;
  /// For the paced runtime, which needs only this and the counts: the node waits for its bell.
  [[nodiscard]] std::atomic<bool>& asleep(NodeId node) const;
  /// Call after counting frames as sent, with the earliest of their arrivals.
  void announce(NodeId receiver, Time arrival);
  /// Asks for a flush round.
  void report_backlog(NodeId sender, NodeId receiver);

  /// Ends the node's turn and waits for its next, in which it must take in every frame that has
  /// been counted as sent to it. Returns the end of that turn's window, or nothing if the run has
  /// ended. Passes on what `WindowRule` throws, in one of the nodes.
  std::optional<Time> next_turn(NodeId node, const Outlook& outlook, Bytes delivered);

 private:
  struct Header;
  struct Seat;

  explicit Board(SharedMemory memory) : memory_(std::move(memory)) {}
  [[nodiscard]] Header& header() const;
  [[nodiscard]] std::span<Seat> seats() const;
  [[nodiscard]] LinkCounts* all_counts() const;
  void open_round();
  void plan_window();

  SharedMemory memory_;
  /// Those who take the round that this process is opening.
  std::vector<Seat*> called_;
};

}  // namespace weft::runtime
