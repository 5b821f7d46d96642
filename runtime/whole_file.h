/// Writes a file so that a reader finds all of it or none.
#pragma once

#include <filesystem>
#include <string_view>

namespace weft::runtime {

/// Writes beside `path`, then renames. Throws `EmulatorError`, and leaves `path` as it was.
void write_file(const std::filesystem::path& path, std::string_view text);

/// Throws an `EmulatorError` for this `errno`, with what to do about a lack of room.
[[noreturn]] void cannot_write(const std::filesystem::path& path, int error);

}  // namespace weft::runtime
