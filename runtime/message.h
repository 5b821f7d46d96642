/// A control message: a tree of values in protobuf, and large blocks of bytes beside it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace weft::runtime {

namespace proto {
class Value;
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

/// Fills one value of the tree. A value on which nothing is set is an empty list.
class ValueWriter {
 public:
  static OutgoingMessage write_message(const std::function<void(ValueWriter)>& write_root);

  void set_integer(std::int64_t integer) const;
  void set_real(double real) const;
  void set_text(const std::string& text) const;
  void attach(std::span<const std::byte> bytes) const;
  [[nodiscard]] ValueWriter add_item() const;

 private:
  ValueWriter(proto::Value& value, OutgoingMessage& message) : value_(&value), message_(&message) {}

  proto::Value* value_;
  OutgoingMessage* message_;
};

/// Reads one value of the tree, and rejects the message if the value is of another kind.
class ValueReader {
 public:
  static void read_message(IncomingMessage message,
                           const std::function<void(ValueReader)>& read_root);

  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] Buffer take_attachment() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] ValueReader item(std::size_t index) const;

 private:
  ValueReader(const proto::Value& value, IncomingMessage& message)
      : value_(&value), message_(&message) {}

  const proto::Value* value_;
  IncomingMessage* message_;
};

}  // namespace weft::runtime
