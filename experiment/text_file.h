/// Reads a user's file whole, within a limit, and makes plain text of it.
#pragma once

#include <string>
#include <string_view>

#include "core/errors.h"
#include "experiment/document.h"

namespace weft::experiment {

struct SizeLimit {
  std::size_t bytes = 0;
  /// What to do about a larger file.
  std::string_view fix;

  void check(std::size_t size, const Place& file) const;
};

class UnreadableFile : public InputError {
 public:
  /// `error` is an `errno`.
  UnreadableFile(const Place& file, int error);
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

/// Each refuses an ordinary file by its size, unread, and a pipe as it passes the limit.
std::string read_file(const std::string& path, const SizeLimit& limit);
std::string read_standard_input(const SizeLimit& limit);
/// Its name in messages.
inline constexpr std::string_view kStandardInput = "stdin";

/// UTF-8, or UTF-16 with a byte order mark, as UTF-8 with Unix line ends and no mark.
std::string plain_text(std::string bytes, const Place& file);

}  // namespace weft::experiment
