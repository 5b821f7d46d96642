/// A program's process, seen through the two files of `/proc` that it has handed over. They work
/// across PID namespaces, and need no right to trace it.
#pragma once

#include "roce/memory.h"
#include "runtime/descriptor.h"

namespace weft::device {

class Process final : public roce::ForeignMemory {
 public:
  /// Refuses descriptors that are not of `/proc`, on which a read might wait.
  Process(runtime::Descriptor memory, runtime::Descriptor threads);

  void read(std::uint64_t address, std::span<std::byte> out) override;
  void write(std::uint64_t address, std::span<const std::byte> bytes) override;
  /// Whether a `write` has reached its memory since the last call.
  bool take_writes() { return std::exchange(was_written_, false); }

  /// True only if there was a moment in the call at which no thread could run.
  [[nodiscard]] bool is_blocked() const;

 private:
  /// `schedules` changes whenever one of the threads is given a CPU.
  struct Look {
    int threads = 0;
    bool are_blocked = true;
    std::string schedules;
  };
  [[nodiscard]] Look look() const;

  runtime::Descriptor memory_;
  runtime::Descriptor threads_;
  bool was_written_ = false;
};

}  // namespace weft::device
