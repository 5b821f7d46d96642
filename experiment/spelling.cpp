#include "experiment/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace weft::experiment {
namespace {

constexpr std::size_t kLongestCompared = 48;
constexpr std::size_t kLongestExcerpt = 100;
constexpr std::size_t kLongestListing = 240;

char fold(char letter) {
  if (letter >= 'A' && letter <= 'Z') return static_cast<char>(letter - 'A' + 'a');
  return letter == '-' ? '_' : letter;
}

/// Insertions, deletions, substitutions and swaps of neighbours that turn one into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<std::array<std::size_t, kLongestCompared + 1>, 3> rows{};
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i - 1) % 3];
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], rows[(i - 2) % 3][j - 2] + 1);
      }
    }
  }
  return rows[a.size() % 3][b.size()];
}

/// Near means one slip, or one for every three letters of the shorter word, or that one word starts
/// the other.
const std::string* nearest(std::string_view word, std::span<const std::string> known) {
  if (word.size() > kLongestCompared) return nullptr;
  const std::string typed = folded_name(word);
  const std::string* best = nullptr;
  std::size_t least = kLongestCompared + 1;
  for (const std::string& candidate : known) {
    if (candidate.size() > kLongestCompared) continue;
    const std::string name = folded_name(candidate);
    const std::size_t distance = edit_distance(typed, name);
    const auto [shorter, longer] = std::minmax({typed.size(), name.size()});
    const bool is_start = shorter >= 3 && (name.starts_with(typed) || typed.starts_with(name));
    const std::size_t slips = longer < 2 ? 0 : std::max<std::size_t>(1, shorter / 3);
    if (distance < least && (distance <= slips || is_start)) {
      best = &candidate;
      least = distance;
    }
  }
  return best;
}

}  // namespace

std::string folded_name(std::string_view name) {
  std::string folded{name};
  std::ranges::transform(folded, folded.begin(), fold);
  return folded;
}

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, fold, fold);
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  if (known.empty()) return "remove it";
  if (const std::string* near = nearest(word, known)) {
    return fmt::format("did you mean '{}'?", *near);
  }
  std::string text = (known.size() == 1 ? "use " : "use one of ") + excerpt(known.front());
  for (std::size_t i = 1; i < known.size(); ++i) {
    if (text.size() > kLongestListing) return fmt::format("{} and {} more", text, known.size() - i);
    text += ", " + excerpt(known[i]);
  }
  return text;
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min(text.size(), kLongestExcerpt);
  const auto inside_character = [&] { return (text[length] & 0xc0) == 0x80; };
  while (length > 0 && length < text.size() && inside_character()) --length;
  std::string shown{text.substr(0, length)};
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return length < text.size() ? shown + "..." : shown;
}

bool lacks_space_after_colon(std::string_view text) {
  const auto is_letter = [](char letter) { return fold(letter) >= 'a' && fold(letter) <= 'z'; };
  const auto* const rest = std::ranges::find_if_not(text, [&](char letter) {
    return is_letter(letter) || fold(letter) == '_' || (letter >= '0' && letter <= '9');
  });
  const std::string_view after{rest, text.end()};
  return after.size() > 1 && is_letter(text[0]) && after[0] == ':' && after[1] != ' ' &&
         after[1] != '\t' && !after.starts_with("://");
}

std::string missing_space_message(std::string_view text) {
  const std::size_t value = text.find(':') + 1;
  if (text.substr(value).starts_with("\u00a0")) {
    return fmt::format("a no-break space (U+00A0) follows '{}'; retype it as a plain space",
                       excerpt(text.substr(0, value)));
  }
  return fmt::format("a space is missing after the colon; write '{} {}'",
                     excerpt(text.substr(0, value)), excerpt(text.substr(value)));
}

}  // namespace weft::experiment
