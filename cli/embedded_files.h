/// The files of cli/web, Chart.js and the templates of the manual, as the build embedded them.
#pragma once

#include <optional>
#include <string_view>

namespace weft::cli {

/// `name` has its extension, and no folder.
std::optional<std::string_view> embedded_file(std::string_view name);

}  // namespace weft::cli
