#include "runtime/message.h"

#include <fmt/core.h>

#include "control.pb.h"
#include "core/errors.h"

namespace weft::runtime {
namespace {

const proto::Value& expect(const proto::Value& value, proto::Value::ScalarCase kind) {
  if (value.scalar_case() != kind) reject_message("a value is of the wrong kind");
  return value;
}

}  // namespace

void reject_message(std::string_view reason) {
  throw EmulatorError(fmt::format(
      "bad control message: {}; weft and its daemons must come from the same build", reason));
}

OutgoingMessage ValueWriter::write_message(const std::function<void(ValueWriter)>& write_root) {
  OutgoingMessage message;
  proto::Value root;
  write_root(ValueWriter{root, message});
  if (!root.SerializeToString(&message.body)) throw EmulatorError("a control message is too large");
  return message;
}

void ValueWriter::set_integer(std::int64_t integer) const { value_->set_integer(integer); }
void ValueWriter::set_real(double real) const { value_->set_real(real); }
void ValueWriter::set_text(const std::string& text) const { value_->set_text(text); }

void ValueWriter::attach(std::span<const std::byte> bytes) const {
  value_->set_attachment(static_cast<std::uint32_t>(message_->attachments.size()));
  message_->attachments.push_back(bytes);
}

ValueWriter ValueWriter::add_item() const { return {*value_->add_items(), *message_}; }

void ValueReader::read_message(IncomingMessage message,
                               const std::function<void(ValueReader)>& read_root) {
  proto::Value root;
  if (!root.ParseFromString(message.body)) reject_message("it is not protobuf");
  read_root(ValueReader{root, message});
}

std::int64_t ValueReader::integer() const {
  return expect(*value_, proto::Value::kInteger).integer();
}

double ValueReader::real() const { return expect(*value_, proto::Value::kReal).real(); }

const std::string& ValueReader::text() const { return expect(*value_, proto::Value::kText).text(); }

Buffer ValueReader::take_attachment() const {
  const std::size_t index = expect(*value_, proto::Value::kAttachment).attachment();
  if (index >= message_->attachments.size()) reject_message("an attachment is missing");
  return std::move(message_->attachments[index]);
}

std::size_t ValueReader::size() const {
  return static_cast<std::size_t>(expect(*value_, proto::Value::SCALAR_NOT_SET).items_size());
}

ValueReader ValueReader::item(std::size_t index) const {
  if (index >= size()) reject_message("a list is too short");
  return {value_->items(static_cast<int>(index)), *message_};
}

}  // namespace weft::runtime
