/// Writes any group of settings out: as a document, or as the rows of a reference.
#pragma once

#include "experiment/document.h"
#include "experiment/setting_view.h"

namespace weft::experiment {

struct SettingHelp {
  /// Such as `nic.cc[dcqcn].g`, `workload[flow].size` or `faults[].at`.
  std::string key;
  /// As YAML, or "required". Empty for a group without a shorthand.
  std::string default_value;
  /// "1 to 64", the choices of an enum or the kinds of a variant; or empty.
  std::string limits;
  std::string help;

  bool operator==(const SettingHelp&) const = default;
};

/// As in a `SettingHelp`.
std::string default_text(const SettingView& view);
std::string limits_text(const AnyLimits& limits);

/// Changes the group, since it makes a default item of each long list.
Document write_group(const GroupView& group);
/// Changes the group, since it tries every kind and makes an item of every list.
std::vector<SettingHelp> describe_group(const GroupView& group);

/// Holds every key, but for the defaults in the items of a long list. Reading it, or its YAML,
/// gives exactly `value`, if a file could have given that.
template <SettingGroup T>
Document write_settings(const T& value) {
  T copy = value;
  return write_group(view_of_group(copy));
}

/// One row for each key in order of declaration, that of a group before those of its members.
template <SettingGroup T>
std::vector<SettingHelp> describe_settings(const T& defaults) {
  T copy = defaults;
  return describe_group(view_of_group(copy));
}

}  // namespace weft::experiment
