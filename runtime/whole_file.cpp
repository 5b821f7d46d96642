#include "runtime/whole_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "core/errors.h"

namespace weft::runtime {

void write_file(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path partial =
      path.parent_path() / fmt::format(".{}.{}", path.filename().string(), getpid());
  std::ofstream file{partial};
  file << text;
  file.close();
  if (file && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  std::remove(partial.c_str());
  cannot_write(path, error);
}

void cannot_write(const std::filesystem::path& path, int error) {
  const bool lacks_room = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw EmulatorError(fmt::format("cannot write {}: {}{}", path.string(), std::strerror(error),
                                  lacks_room ? "; make room there, or write to another disk" : ""));
}

}  // namespace weft::runtime
