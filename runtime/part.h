/// The nodes of a simulation that one thread runs.
#pragma once

#include "runtime/agenda.h"
#include "runtime/division.h"
#include "runtime/mail.h"
#include "runtime/simulation.h"

namespace weft::runtime {

/// By node, its `PortAddress::place`.
std::vector<std::uint32_t> places_in(const Division& division);

/// One thread makes, uses and destroys it, since its frames come from that thread's pools.
class Part {
 public:
  /// Builds and starts those of `nodes` that belong to part `index`. `outbox` has the mail for each
  /// part, and outlives this.
  Part(std::uint32_t index, const Division& division, std::span<const std::uint32_t> places,
       std::span<const SimulatedNode> nodes, const RunOptions& options, std::span<Mail> outbox);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part();

  /// Before the next window.
  void take(Mail& mail);
  /// Node by node, so that each finds its state in the cache.
  void run(Window window);

  /// It covers what the last window has put into the outbox.
  [[nodiscard]] SideOutlooks outlook() const;
  [[nodiscard]] Bytes delivered() const;
  /// Puts each node's report at that node's index in `nodes`.
  void finish(const Outlook& fabric, std::span<NodeReport> reports);

 private:
  class Driver;
  struct Half {
    std::vector<std::unique_ptr<Driver>> drivers;
    Agenda agenda{0};
  };

  Half& half(Side side) { return halves_[number(side)]; }
  static void prefetch_ahead(const Half& half, std::span<const std::uint32_t> coming);

  std::array<Half, 2> halves_;
  std::span<Mail> outbox_;
  /// Its `next` is of the outbox alone.
  SideOutlooks outlook_;
  bool outgrows_cache_ = false;
};

}  // namespace weft::runtime
