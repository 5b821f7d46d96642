/// The experiment files that are built into Weft.
#pragma once

#include <span>
#include <string_view>

namespace weft::topologies {

struct Preset {
  std::string_view name;
  std::string_view yaml;

  /// The comment with which the file opens.
  [[nodiscard]] std::string_view summary() const { return yaml.substr(2, yaml.find('\n') - 2); }
};

/// In order of name.
std::span<const Preset> presets();

}  // namespace weft::topologies
