/// The processes that `mpirun` has started, as one of them sees them. MPI itself is in a module
/// that is loaded only then, so that `weft` needs none to be built or to run alone.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/message.h"

namespace weft::runtime {

/// One thread uses it. A failure of MPI ends every rank.
class Ranks {
 public:
  /// Waits for all others.
  virtual ~Ranks() = default;

  [[nodiscard]] virtual std::uint32_t own() const = 0;
  [[nodiscard]] virtual std::uint32_t count() const = 0;
  /// Those on this machine.
  [[nodiscard]] virtual std::uint32_t count_here() const = 0;

  /// Each `send` needs a `receive` of the same size.
  virtual void send(std::uint32_t to, std::span<const std::byte> bytes) = 0;
  virtual void receive(std::uint32_t from, std::span<std::byte> bytes) = 0;
  /// Whether `receive` would find something.
  virtual bool has_come(std::uint32_t from) = 0;

  /// All ranks call these two together. `all` gets the `bytes` of each.
  virtual void gather(std::span<const std::byte> bytes, std::span<std::byte> all) = 0;
  /// Both lists have the same number of entries for each rank, in order of rank.
  virtual void exchange(std::span<const std::string> out, std::span<std::string> in) = 0;

  /// Ends every rank.
  [[noreturn]] virtual void abort(int status) = 0;
};

/// Null unless a launcher has started this process as one of several, and `WEFT_NO_MPI` is not set.
/// Throws an `EmulatorError` if one has and Weft was built without MPI.
std::unique_ptr<Ranks> join_ranks();

void send(Ranks& ranks, std::uint32_t to, const OutgoingMessage& message);
/// Unlike MPI it sleeps through a long wait.
IncomingMessage receive(Ranks& ranks, std::uint32_t from);

/// The next message from rank 0, or nothing once that has called `dismiss_others`.
std::optional<IncomingMessage> receive_order(Ranks& ranks);
/// Discards whatever they still send.
void dismiss_others(Ranks& ranks);

/// Ranks that have lost step would wait for each other for ever, so if `exchange` throws, this says
/// why and ends them all.
void in_step(Ranks& ranks, const std::function<void()>& exchange);

}  // namespace weft::runtime

/// What the module exports. The caller owns the result.
extern "C" weft::runtime::Ranks* weft_join_mpi();
