#include "topologies/import/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cstring>

#include "core/errors.h"
#include "core/quantity.h"

namespace weft::topologies::imports {
namespace {

constexpr std::size_t kMostHeadLines = 10'000;
constexpr std::size_t kMostHeadBytes = 1 << 20;

// Objects, which an algorithm inlines where it would call a function for each byte.
constexpr auto kIsBlank = [](char letter) { return letter == ' ' || letter == '\t'; };
constexpr auto kIsPrintable = [](char letter) { return letter >= ' ' && letter <= '~'; };

/// The length of the ECMA-48 sequence, a colour or a window title, with which `text` starts.
std::size_t escape_length(std::string_view text) {
  const std::string_view kind = text.substr(1, 1);
  if (kind == "]") {
    const std::size_t end = std::min(text.find_first_of("\a\x1b\n", 2), text.size());
    return text.substr(end).starts_with('\a') ? end + 1 : end;
  }
  const bool has_parameters = kind == "[";
  std::size_t end = has_parameters ? 2 : 1;
  while (end < text.size() && text[end] >= ' ' && text[end] < (has_parameters ? '@' : '0')) ++end;
  return end < text.size() && text[end] != '\n' ? end + 1 : end;
}

/// The length of the decoration with which `text` starts, or zero.
std::size_t decoration_length(std::string_view text) {
  if (text[0] == '\x1b') return escape_length(text);
  if (text.starts_with("\ufeff") || text.starts_with("\u200b")) return 3;
  return text[0] == '\a' || text[0] == '\f' || text[0] == '\x1a' ? 1 : 0;
}

std::string without_decoration(std::string text) {
  char* kept = text.data();
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = std::ranges::find_if_not(rest, kIsPrintable) - rest.begin();
    if (length > 0) {
      if (kept != rest.data()) std::memmove(kept, rest.data(), length);
      kept += length;
    } else if (rest.starts_with("\u00a0")) {
      *kept++ = ' ';
      length = 2;
    } else if (const std::size_t decoration = decoration_length(rest); decoration > 0) {
      length = decoration;
    } else {
      *kept++ = rest[0];
      length = 1;
    }
    rest.remove_prefix(length);
  }
  text.resize(kept - text.data());
  return text;
}

/// Takes `1e6` too.
std::optional<std::int64_t> whole_number(std::string_view word) {
  if (const auto value = natural(word)) return value;
  if (word.find_first_of("eE") == std::string_view::npos) return std::nullopt;
  try {
    return parse_integer(shown(word));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Source::Source(std::string name, std::string text, std::size_t longest_line)
    : name_(std::move(name)), text_(without_decoration(std::move(text))) {
  // Memory that is reserved and not touched costs nothing, where growing would copy.
  lines_.reserve(std::min<std::size_t>(text_.size() / 2 + 1, kMostLines));
  int number = 0;
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (++number > kMostLines) {
      refuse(number,
             fmt::format("this is past the limit of {} lines; use a part of the file", kMostLines));
    }
    if (line.find('\0') != std::string_view::npos) {
      refuse(number, "this is binary, not text; unpack it, or save it as UTF-8");
    }
    if (line.size() > longest_line) {
      refuse(number, fmt::format("this line is longer than the limit of {} bytes; check that the "
                                 "file has kept its line ends",
                                 longest_line));
    }
    const std::string_view content = trimmed(line);
    if (content.empty() || content[0] == '#') continue;
    lines_.push_back({number, {line.begin(), content.end()}});
  }
}

std::span<const Line> Source::head() const {
  std::size_t count = 0;
  for (std::size_t bytes = 0;
       count < std::min(lines_.size(), kMostHeadLines) && bytes < kMostHeadBytes; ++count) {
    bytes += lines_[count].text.size();
  }
  return lines().first(count);
}

std::span<const Line> Source::body(const std::function<bool(const Line&)>& belongs) const {
  std::span<const Line> rest = lines_;
  while (!rest.empty() && !belongs(rest.front())) rest = rest.subspan(1);
  while (!rest.empty() && !belongs(rest.back())) rest = rest.first(rest.size() - 1);
  return rest;
}

void Source::refuse(int line, std::string_view message) const {
  throw InputError(line == 0 ? fmt::format("{}: {}", name_, message)
                             : fmt::format("{}:{}: {}", name_, line, message));
}

std::int64_t Source::integer(int line, std::string_view word, std::string_view what,
                             std::int64_t low, std::int64_t high) const {
  const auto value = whole_number(word);
  if (value && *value >= low && *value <= high) return *value;
  refuse(line, fmt::format("{} is '{}'; give a whole number from {} to {}", what, shown(word), low,
                           high));
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && kIsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && kIsBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view take_word(std::string_view& text) {
  text = trimmed(text);
  const std::string_view word{text.begin(), std::ranges::find_if(text, kIsBlank)};
  text.remove_prefix(word.size());
  return word;
}

std::vector<std::string_view> words_of(std::string_view text, std::size_t most) {
  constexpr std::size_t kUsualWords = 16;
  std::vector<std::string_view> words;
  words.reserve(std::min(most, kUsualWords));
  text = trimmed(text.substr(0, text.find('#')));
  while (!text.empty() && words.size() < most) words.push_back(take_word(text));
  return words;
}

std::vector<std::string_view> quantities_of(std::string_view text, std::size_t most) {
  std::vector<std::string_view> words = words_of(text, 2 * most);
  std::size_t count = 0;
  for (const std::string_view word : words) {
    // Letters, and the bytes of a micro sign, come after digits and signs.
    const bool is_unit = count > 0 && is_digit(words[count - 1].back()) &&
                         static_cast<unsigned char>(word[0]) >= 'A' && !is_digit(word.back());
    if (is_unit) {
      words[count - 1] = {words[count - 1].begin(), word.end()};
    } else {
      words[count++] = word;
    }
  }
  words.resize(std::min(count, most));
  return words;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<std::int64_t> natural(std::string_view word) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc{} || end != word.end() || word[0] == '-') return std::nullopt;
  return value;
}

std::string shown(std::string_view text) {
  using boost::locale::conv::utf_to_utf;
  constexpr std::size_t kLongestShown = 80;
  if (text.size() <= kLongestShown && std::ranges::all_of(text, kIsPrintable)) {
    return std::string{text};
  }
  auto letters = utf_to_utf<char32_t>(std::string{text.substr(0, kLongestShown)});
  for (char32_t& letter : letters) {
    const bool is_control = letter < ' ' || (letter >= 0x7f && letter < 0xa0);
    // YAML 1.1 ends a comment at U+2028 and U+2029 too.
    if (is_control || letter == 0x2028 || letter == 0x2029) letter = ' ';
  }
  return utf_to_utf<char>(letters) + (text.size() > kLongestShown ? "..." : "");
}

}  // namespace weft::topologies::imports
