#include "experiment/text_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>

#include "runtime/descriptor.h"

namespace weft::experiment {
namespace {

std::string read_to_end(int descriptor, const Place& file, const SizeLimit& limit) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw UnreadableFile(file, errno);
  // Memory that is reserved and not touched costs nothing, where growing would copy.
  const std::size_t expected = S_ISREG(status.st_mode) ? status.st_size : limit.bytes;
  limit.check(expected, file);
  std::string bytes;
  bytes.reserve(expected);
  std::array<char, 1 << 16> piece{};
  while (const ssize_t count = read(descriptor, piece.data(), piece.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw UnreadableFile(file, errno);
    limit.check(bytes.size() + count, file);
    bytes.append(piece.data(), count);
  }
  return bytes;
}

/// `bytes` start with the byte order mark.
std::string from_utf16(std::string bytes, const Place& file) {
  constexpr std::string_view kDamaged = "this UTF-16 text is damaged; save it as UTF-8";
  if (bytes.size() % 2 != 0) file.refuse(kDamaged);
  if (bytes[0] == '\xfe') {
    for (std::size_t at = 0; at < bytes.size(); at += 2) std::swap(bytes[at], bytes[at + 1]);
  }
  const auto* const units = reinterpret_cast<const char16_t*>(bytes.data());
  try {
    return boost::locale::conv::utf_to_utf<char>(units + 1, units + bytes.size() / 2,
                                                 boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    file.refuse(kDamaged);
  }
}

void unify_line_ends(std::string& text) {
  char* kept = text.data() + std::min(text.find('\r'), text.size());
  char before = 0;
  for (const char letter : std::string_view{kept, text.data() + text.size()}) {
    if (letter != '\n' || before != '\r') *kept++ = letter == '\r' ? '\n' : letter;
    before = letter;
  }
  text.resize(kept - text.data());
}

}  // namespace

void SizeLimit::check(std::size_t size, const Place& file) const {
  if (size <= bytes) return;
  file.refuse(fmt::format("this is larger than the limit of {}MiB; {}", bytes >> 20, fix));
}

UnreadableFile::UnreadableFile(const Place& file, int error)
    : InputError(fmt::format("{}: cannot read this file ({}); check its name and permissions",
                             file.text(), std::strerror(error))),
      cause_(std::strerror(error)) {}

std::string read_file(const std::string& path, const SizeLimit& limit) {
  const Place file = Place::of(path);
  const runtime::Descriptor opened{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (opened.get() < 0) throw UnreadableFile(file, errno);
  return read_to_end(opened.get(), file, limit);
}

std::string read_standard_input(const SizeLimit& limit) {
  return read_to_end(STDIN_FILENO, Place::of(kStandardInput), limit);
}

std::string plain_text(std::string bytes, const Place& file) {
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with("\xff\xfe")) {
    bytes = from_utf16(std::move(bytes), file);
  } else if (bytes.starts_with("\ufeff")) {
    bytes.erase(0, 3);
  }
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace weft::experiment
