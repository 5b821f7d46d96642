/// Writes a node's frames as pcapng, to a file or to memory, with an interface for each port.
#pragma once

#include <fstream>

#include "runtime/run.h"

namespace weft::runtime {

class Capture {
 public:
  /// As pcapng's packet flags number them.
  enum class Direction : std::uint32_t { kIn = 1, kOut = 2 };

  explicit Capture(const CapturePlan& plan);

  /// Keeps the stream for `take`, and skips frames while it holds more than `limit`.
  Capture(std::span<const std::string> port_names, Bytes limit);

  /// What is added to each time. Time zero is 1970's start, and times are cut to nanoseconds.
  void set_epoch(Time epoch) { epoch_ = epoch; }
  void write(Time now, PortId port, Direction direction, const Frame& frame);
  /// Throws if any of the file could not be written.
  void close();
  CaptureChunk take();

 private:
  template <class Value>
  void append(Value value);
  std::span<std::byte> append_padded(std::size_t size);
  void append_option(std::uint16_t code, std::span<const std::byte> value);
  void flush_block(std::uint32_t type);
  void flush_file();
  void check() const;

  std::string path_;
  std::ofstream file_;
  Bytes limit_;
  Time epoch_;
  std::int64_t skipped_ = 0;
  /// The block that is being made, and whole blocks.
  std::vector<std::byte> body_;
  std::vector<std::byte> stream_;
};

}  // namespace weft::runtime
