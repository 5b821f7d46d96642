#include "cli/embedded_files.h"

#include <array>

namespace weft::cli {
namespace {

constexpr auto kEmbeddedFiles = std::to_array<std::pair<const char*, const char*>>({
#include "files.inc"
});

}  // namespace

std::optional<std::string_view> embedded_file(std::string_view name) {
  for (const auto& [own_name, text] : kEmbeddedFiles) {
    if (name == own_name) return text;
  }
  return std::nullopt;
}

}  // namespace weft::cli
