#include "experiment/setting_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/quantity.h"

namespace weft::experiment {

std::vector<DeclaredSetting> GroupView::members() const {
  std::vector<DeclaredSetting> declared;
  declare(object, declared);
  return declared;
}

void MemberCollector::add(std::string_view key, std::string_view help, SettingView view) {
  members_.push_back({.key = std::string{key}, .help = std::string{help}, .view = std::move(view)});
}

std::string dotted(std::string_view prefix, std::string_view key) {
  return prefix.empty() ? std::string{key} : fmt::format("{}.{}", prefix, key);
}

std::string number_text(std::int64_t number) { return std::to_string(number); }

std::string number_text(double number) {
  // `parse_real` rounds twice, which now and then takes the shortest form to a neighbour.
  std::string shortest = fmt::format("{}", number);
  if (!std::isfinite(number) || parse_real(shortest) == number) return shortest;
  return fmt::format("{:.17g}", number);
}

std::string number_text(Time time) { return to_text(time); }
std::string number_text(Bytes size) { return to_text(size); }
std::string number_text(Rate rate) { return to_text(rate); }

std::vector<std::string> choices_of(const EnumView& view) {
  std::vector<std::string> choices;
  for (const auto& entry : view.names) {
    const auto first = std::ranges::find(view.names, entry.value, &Named<std::int64_t>::value);
    if (&*first == &entry) choices.emplace_back(entry.name);
  }
  return choices;
}

std::vector<std::string> choices_of(const VariantView& view) {
  std::vector<std::string> choices;
  for (const VariantView::Kind& kind : view.kinds) choices.emplace_back(kind.name);
  return choices;
}

}  // namespace weft::experiment
