#include "experiment/training/packed_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "core/errors.h"
#include "core/quantity.h"

namespace weft::experiment {
namespace {

constexpr std::size_t kPackedBlockBytes = 1 << 16;

}  // namespace

bool PackedFile::is_archive(const std::string& path) {
  const std::string name = lower_case(path);
  return name.ends_with(".tar") || name.ends_with(".tar.gz") || name.ends_with(".tgz") ||
         name.ends_with(".zip");
}

PackedFile::PackedFile(std::string path)
    : path_(std::move(path)), archive_(archive_read_new(), archive_read_free) {
  if (std::error_code error; !std::filesystem::is_regular_file(path_, error)) {
    throw InputError(fmt::format("{}: {}; it must be an ordinary file", path_,
                                 error ? error.message() : "it is a folder, pipe or device"));
  }
  archive_read_support_filter_gzip(archive_.get());
  if (is_archive(path_)) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip(archive_.get());
  } else {
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
  }
  if (archive_read_open_filename(archive_.get(), path_.c_str(), kPackedBlockBytes) != ARCHIVE_OK) {
    refuse();
  }
}

std::optional<std::string> PackedFile::next_member() {
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(archive_.get(), &entry);
    has_ended_ = status == ARCHIVE_EOF;
    if (has_ended_) return std::nullopt;
    // It warns of a name that the locale cannot spell.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) refuse();
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    size_ = Bytes{archive_entry_size(entry)};
    const char* const name = archive_entry_pathname(entry);
    return name == nullptr ? "" : name;
  }
}

Bytes PackedFile::least_size() const {
  if (is_archive(path_)) return size_;
  std::error_code ignored;
  return Bytes{static_cast<std::int64_t>(std::filesystem::file_size(path_, ignored))};
}

std::size_t PackedFile::read(std::span<char> bytes) {
  if (has_ended_) return 0;
  const la_ssize_t count = archive_read_data(archive_.get(), bytes.data(), bytes.size());
  if (count < 0) refuse();
  return count;
}

void PackedFile::refuse() const {
  if (archive_errno(archive_.get()) == EACCES) {
    throw InputError(fmt::format("{}: {}; check the file", path_, std::strerror(EACCES)));
  }
  const char* const cause = archive_error_string(archive_.get());
  throw InputError(fmt::format("{}: it cannot be unpacked ({}); copy it again", path_,
                               cause == nullptr ? "it is damaged" : cause));
}

}  // namespace weft::experiment
