/// Reads a file that may be gzipped, or the members of a tar or zip archive, without unpacking it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/units.h"

struct archive;

namespace weft::experiment {

/// Each function throws an `InputError` that names the file.
class PackedFile {
 public:
  /// Whether its name is that of an archive.
  static bool is_archive(const std::string& path);

  explicit PackedFile(std::string path);

  /// Goes on to the next ordinary file in it, and returns its name. What is no archive has one.
  std::optional<std::string> next_member();
  /// The present member's, as far as it is known without unpacking it.
  [[nodiscard]] Bytes least_size() const;
  /// Takes the present member's next bytes, and returns how many. None at its end.
  std::size_t read(std::span<char> bytes);

 private:
  [[noreturn]] void refuse() const;

  std::string path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  /// What an archive says of the present member.
  Bytes size_;
  bool has_ended_ = false;
};

}  // namespace weft::experiment
