/// `weft settings`: every key of an experiment file, as a list or as the manual's page.
#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/embedded_files.h"
#include "cli/result_json.h"
#include "experiment/setting_writer.h"

namespace weft::cli {
namespace {

/// Such as `switch` or `workload[flow]`.
std::string section_of(const std::string& key) { return key.substr(0, key.find('.')); }

using SettingRows = std::span<const experiment::SettingHelp>;

/// `skipped` is the length of the start of the key that a heading has given.
std::string markdown_row(const experiment::SettingHelp& setting, std::size_t skipped) {
  const std::string& usual = setting.default_value;
  return fmt::format("| `{}` | {} | {} | {} |\n", setting.key.substr(skipped),
                     usual.empty() || usual == "required" ? usual : "`" + usual + "`",
                     setting.limits, boost::replace_all_copy(setting.help, "|", "\\|"));
}

/// The rows after the first, as far as they are of keys inside it.
SettingRows rows_inside(SettingRows rows) {
  const std::string& key = rows.front().key;
  const auto end = std::find_if(rows.begin() + 1, rows.end(), [&](const auto& row) {
    return !row.key.starts_with(key + ".") && !row.key.starts_with(key + "[");
  });
  return {rows.begin() + 1, end};
}

}  // namespace

ExitStatus print_settings_reference() {
  constexpr const char* kHeading =
      "\n## {}\n\n| key | default | limits | means |\n|---|---|---|---|\n";
  std::string top = fmt::format(kHeading, "At the top");
  std::string sections;
  std::string section;
  // By the text of a group's keys, the first group that has them.
  std::map<std::string, std::string> groups;
  const std::vector all = describe_settings(experiment::Experiment{});
  for (SettingRows rows{all}; !rows.empty(); rows = rows.subspan(1)) {
    experiment::SettingHelp setting = rows.front();
    if (section_of(setting.key) == setting.key) {
      top += markdown_row(setting, 0);
      continue;
    }
    if (section_of(setting.key) != section) {
      section = section_of(setting.key);
      sections += fmt::format(kHeading, "`" + section + "`");
    }
    const SettingRows inside = rows_inside(rows);
    std::string keys;
    for (const auto& row : inside) keys += markdown_row(row, setting.key.size());
    if (const auto [first, is_new] = groups.try_emplace(keys, setting.key);
        !is_new && !keys.empty()) {
      setting.help += fmt::format(" Its keys are those of `{}`.", first->second);
      rows = rows.subspan(inside.size());
    }
    sections += markdown_row(setting, section.size() + 1);
  }
  fmt::print("{}{}{}", embedded_file("settings_opening.md").value(), top, sections);
  return kDone;
}

ExitStatus list_settings(bool json) {
  Json rows = Json::array();
  for (const auto& setting : describe_settings(experiment::Experiment{})) {
    rows.push_back({{"key", setting.key},
                    {"default", setting.default_value},
                    {"limits", setting.limits},
                    {"help", setting.help}});
    if (json) continue;
    fmt::print("{}{}{}\n    {}\n", setting.key,
               setting.default_value.empty() ? "" : ": " + setting.default_value,
               setting.limits.empty() ? "" : "  (" + setting.limits + ")", setting.help);
  }
  if (json) fmt::print("{}", json_text(rows));
  return kDone;
}

}  // namespace weft::cli
