#include "experiment/diagnosis/findings.h"

#include <fmt/format.h>

namespace weft::experiment {
namespace {

constexpr std::size_t kMostListed = 12;
constexpr std::size_t kMostOfAKind = 5;

std::string in_thousands(double value, std::span<const char* const> units) {
  for (; value >= 999.5 && units.size() > 1; units = units.subspan(1)) value /= 1000;
  return value >= 999.5 ? fmt::format("{:.0f} {}", value, units.front())
                        : fmt::format("{:.3g} {}", value, units.front());
}

}  // namespace

void Findings::add(const std::string& kind, std::string message) {
  if (++counts_[kind] <= kMostOfAKind) findings_.push_back({kind, std::move(message)});
}

std::vector<Finding> Findings::list() const {
  std::vector<Finding> all;
  std::map<std::string, std::size_t> listed;
  for (const Finding& finding : findings_) {
    all.push_back(finding);
    const std::size_t count = counts_.at(finding.kind);
    if (++listed[finding.kind] < kMostOfAKind || count == kMostOfAKind) continue;
    all.push_back({finding.kind, fmt::format("The same holds for {} more.", count - kMostOfAKind)});
  }
  return all;
}

std::string list_of(std::span<const std::string> items) {
  const auto listed = items.first(std::min(items.size(), kMostListed));
  std::string text = fmt::format("{}", fmt::join(listed, "; "));
  if (listed.size() < items.size())
    text += fmt::format("; and {} more", items.size() - listed.size());
  return text;
}

std::string about(Time time) {
  return in_thousands(in_nanoseconds(time), std::array{"ns", "us", "ms", "s"});
}

std::string about(Bytes size) {
  return in_thousands(static_cast<double>(size.count()), std::array{"B", "KB", "MB", "GB"});
}

std::string count_of(std::int64_t count, std::string_view noun, std::string_view ending) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : ending);
}

}  // namespace weft::experiment
