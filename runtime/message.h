/// A control message: values in protobuf, and large blocks of bytes beside it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace weft::runtime {

namespace proto {
class Values;
}

struct OutgoingMessage {
  std::string body;
  /// Borrowed from the values that were encoded.
  std::vector<std::span<const std::byte>> attachments;
};

struct IncomingMessage {
  std::string body;
  std::vector<Buffer> attachments;
};

/// Throws the `EmulatorError` for a message that does not have the expected shape.
[[noreturn]] void reject_message(std::string_view reason);

class ValueWriter {
 public:
  static OutgoingMessage write_message(const std::function<void(ValueWriter&)>& write);

  void add_integer(std::int64_t integer);
  void add_real(double real);
  void add_text(const std::string& text);
  void attach(std::span<const std::byte> bytes) { message_.attachments.push_back(bytes); }

 private:
  explicit ValueWriter(proto::Values& values) : values_(values) {}

  proto::Values& values_;
  OutgoingMessage message_;
};

/// Takes values in the order in which they were added. It rejects the message if one is missing,
/// or if any is left in the end.
class ValueReader {
 public:
  static void read_message(IncomingMessage message, const std::function<void(ValueReader&)>& read);

  std::int64_t take_integer();
  double take_real();
  const std::string& take_text();
  Buffer take_attachment();
  /// That of a list, which cannot have more items than there are values left.
  std::size_t take_length();

 private:
  ValueReader(const proto::Values& values, std::vector<Buffer>& attachments)
      : values_(values), attachments_(attachments) {}
  [[nodiscard]] std::size_t left() const;

  const proto::Values& values_;
  std::vector<Buffer>& attachments_;
  /// How many of each kind have been taken.
  int integers_ = 0;
  int reals_ = 0;
  int texts_ = 0;
  int attached_ = 0;
};

}  // namespace weft::runtime
