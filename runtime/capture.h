/// Writes a node's frames to a pcapng file, with an interface for each port.
#pragma once

#include <fstream>

#include "runtime/run.h"

namespace weft::runtime {

class Capture {
 public:
  /// As pcapng's packet flags number them.
  enum class Direction : std::uint32_t { kIn = 1, kOut = 2 };

  explicit Capture(const CapturePlan& plan);

  /// Time zero of the run is the epoch, and times are cut to nanoseconds.
  void write(Time now, PortId port, Direction direction, const Frame& frame);
  /// Throws if any of the file could not be written.
  void close();

 private:
  template <class Value>
  void append(Value value);
  std::span<std::byte> append_padded(std::size_t size);
  void append_option(std::uint16_t code, std::span<const std::byte> value);
  void flush_block(std::uint32_t type);
  void check() const;

  std::string path_;
  std::ofstream file_;
  std::vector<std::byte> body_;
};

}  // namespace weft::runtime
