#include "runtime/message.h"

#include <fmt/core.h>

#include "control.pb.h"
#include "core/errors.h"

namespace weft::runtime {
namespace {

auto& take_next(auto& values, int& taken) {
  if (taken == static_cast<int>(values.size())) reject_message("a value is missing");
  return values[taken++];
}

}  // namespace

void reject_message(std::string_view reason) {
  throw EmulatorError(fmt::format(
      "bad control message: {}; weft and its daemons must come from the same build", reason));
}

OutgoingMessage ValueWriter::write_message(const std::function<void(ValueWriter&)>& write) {
  proto::Values values;
  ValueWriter writer{values};
  write(writer);
  if (!values.SerializeToString(&writer.message_.body)) {
    throw EmulatorError("a control message is too large");
  }
  return std::move(writer.message_);
}

void ValueWriter::add_integer(std::int64_t integer) { values_.add_integers(integer); }
void ValueWriter::add_real(double real) { values_.add_reals(real); }
void ValueWriter::add_text(const std::string& text) { values_.add_texts(text); }

void ValueReader::read_message(IncomingMessage message,
                               const std::function<void(ValueReader&)>& read) {
  proto::Values values;
  if (!values.ParseFromString(message.body)) reject_message("it is not protobuf");
  ValueReader reader{values, message.attachments};
  read(reader);
  if (reader.left() > 0) reject_message("it has too many values");
}

std::int64_t ValueReader::take_integer() { return take_next(values_.integers(), integers_); }
double ValueReader::take_real() { return take_next(values_.reals(), reals_); }
const std::string& ValueReader::take_text() { return take_next(values_.texts(), texts_); }
Buffer ValueReader::take_attachment() { return std::move(take_next(attachments_, attached_)); }

std::size_t ValueReader::take_length() {
  const auto length = static_cast<std::size_t>(take_integer());
  if (length > left()) reject_message("a list is too long");
  return length;
}

std::size_t ValueReader::left() const {
  return attachments_.size() - attached_ + (values_.integers_size() - integers_) +
         (values_.reals_size() - reals_) + (values_.texts_size() - texts_);
}

}  // namespace weft::runtime
