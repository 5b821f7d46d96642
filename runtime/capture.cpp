#include "runtime/capture.h"

#include <cstring>

#include "roce/wire.h"
#include "runtime/whole_file.h"

namespace weft::runtime {
namespace {

constexpr std::uint32_t kSectionBlock = 0x0a0d0d0a;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kPacketBlock = 6;
constexpr std::uint32_t kByteOrderMagic = 0x1a2b3c4d;
constexpr std::uint16_t kLinkTypeEthernet = 1;
constexpr std::uint16_t kEndOfOptions = 0;
constexpr std::uint16_t kInterfaceName = 2;
constexpr std::uint16_t kInterfaceResolution = 9;
constexpr std::uint16_t kPacketFlags = 2;
constexpr std::array kNanoseconds{std::byte{9}};

}  // namespace

std::span<std::byte> Capture::append_padded(std::size_t size) {
  const std::size_t start = body_.size();
  body_.resize(start + (size + 3) / 4 * 4);
  return std::span{body_}.subspan(start, size);
}

template <class Value>
void Capture::append(Value value) {
  std::memcpy(append_padded(sizeof value).data(), &value, sizeof value);
}

void Capture::append_option(std::uint16_t code, std::span<const std::byte> value) {
  append(std::array{code, static_cast<std::uint16_t>(value.size())});
  std::ranges::copy(value, append_padded(value.size()).begin());
}

void Capture::flush_block(std::uint32_t type) {
  append_option(kEndOfOptions, {});
  const std::array head{type, static_cast<std::uint32_t>(body_.size() + 12)};
  append(head[1]);
  const auto head_bytes = std::as_bytes(std::span{head});
  stream_.insert(stream_.end(), head_bytes.begin(), head_bytes.end());
  stream_.insert(stream_.end(), body_.begin(), body_.end());
  body_.clear();
  if (!path_.empty()) flush_file();
}

void Capture::flush_file() {
  file_.write(reinterpret_cast<const char*>(stream_.data()), std::ssize(stream_));
  stream_.clear();
  check();
}

CaptureChunk Capture::take() {
  CaptureChunk chunk{Buffer{Bytes{std::ssize(stream_)}}, skipped_};
  std::ranges::copy(std::exchange(stream_, {}), chunk.bytes.data());
  return chunk;
}

void Capture::check() const {
  if (!file_) cannot_write(path_, errno);
}

Capture::Capture(const CapturePlan& plan) : Capture(plan.port_names, Bytes{}) {
  path_ = plan.path;
  file_.open(path_, std::ios::binary);
  flush_file();
}

Capture::Capture(std::span<const std::string> port_names, Bytes limit) : limit_(limit) {
  append(kByteOrderMagic);
  append(std::array<std::uint16_t, 2>{1, 0});  // The format's version.
  append(std::int64_t{-1});                    // The section's length is not stated.
  flush_block(kSectionBlock);
  for (const std::string& name : port_names) {
    append(std::array<std::uint16_t, 2>{kLinkTypeEthernet, 0});
    append(std::uint32_t{0});  // No frame is cut short.
    append_option(kInterfaceName, std::as_bytes(std::span{name}));
    append_option(kInterfaceResolution, kNanoseconds);
    flush_block(kInterfaceBlock);
  }
}

void Capture::write(Time now, PortId port, Direction direction, const Frame& frame) {
  if (std::ssize(stream_) > limit_.count()) {
    ++skipped_;
    return;
  }
  const auto stamp = static_cast<std::uint64_t>((epoch_ + now) / nanoseconds(1));
  const auto size = static_cast<std::uint32_t>(frame.size().count());
  append(std::array<std::uint32_t, 5>{number(port), static_cast<std::uint32_t>(stamp >> 32),
                                      static_cast<std::uint32_t>(stamp), size, size});
  roce::write_frame(frame, append_padded(size));
  append_option(kPacketFlags, std::as_bytes(std::span{&direction, 1}));
  flush_block(kPacketBlock);
}

void Capture::close() {
  file_.close();
  check();
}

}  // namespace weft::runtime
