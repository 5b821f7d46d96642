#include "experiment/yaml_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

#include "experiment/spelling.h"
#include "experiment/text_file.h"
#include "topologies/import/source.h"

namespace weft::experiment {
namespace {

using topologies::imports::has;
using topologies::imports::trimmed;

/// Whether it is UTF-8, and libyaml takes none of it for a control character or a line's end.
bool is_harmless(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete || (point >= 0x80 && point < 0xa0) ||
        point == 0x2028 || point == 0x2029) {
      return false;
    }
  }
  return true;
}

std::string_view fix_for(std::string_view complaint) {
  constexpr std::string_view kEscapes = "double the backslash, or use single quotes";
  constexpr std::string_view kBrackets =
      "check that the brackets match and that commas part the items";
  constexpr std::string_view kLayout =
      "check the indentation, and that each line is one 'key: value' or '- item'";
  // By a part of libyaml's message.
  constexpr auto kFixes = std::to_array<std::array<std::string_view, 2>>(
      {{"escape", kEscapes},
       {"hexdecimal", kEscapes},
       {"expected ','", kBrackets},
       {"node content", kBrackets},
       {"unexpected ':'", "put a space after the colon, or the value in quotes"},
       {"alphabetic or numeric",
        "name an anchor with letters, digits, - and _, and quote a value that starts with * or &"},
       {"incompatible YAML", "remove this line"},
       {"not allowed in this context", kLayout},
       {"expected key", kLayout},
       {"expected '-'", kLayout},
       {"expected ':'", kLayout},
       {"document start", kLayout}});
  for (const auto& [part, fix] : kFixes) {
    if (has(complaint, part)) return fix;
  }
  return "put a value that holds punctuation in quotes";
}

char closing_of(char mark) {
  if (mark == '[') return ']';
  return mark == '{' ? '}' : mark;
}

}  // namespace

YamlSource::YamlSource(std::string bytes, Place whole, Origin origin)
    : text_(plain_text(std::move(bytes), whole)), whole_(std::move(whole)), origin_(origin) {
  int number = 0;
  for (auto start = text_.begin(); start != text_.end(); ++number) {
    const auto end = std::find(start, text_.end(), '\n');
    if (start != end) prepare_line(number, {start, end});
    last_line_ = number;
    start = end == text_.end() ? end : end + 1;
  }
}

/// Blanks what YAML forbids though it says nothing: tabs that indent no key, and the bytes of a
/// comment in another encoding.
void YamlSource::prepare_line(int number, std::span<char> line) const {
  const std::string_view whole{line.data(), line.size()};
  const std::string_view words = trimmed(whole);
  const std::size_t first = words.data() - whole.data();
  if (words.starts_with("```")) {
    place(number).refuse("``` is a Markdown fence, not YAML; remove each such line");
  }
  // The parser's time grows with the square of their number.
  if (whole.starts_with("%TAG")) place(number).refuse("tags mean nothing here; remove this line");
  if (words.starts_with('-')) {
    const std::size_t item = std::min(words.find_first_not_of(" \t", 1), words.size());
    std::ranges::fill(line.subspan(first + 1, item - 1), ' ');
  }
  const bool says_nothing = words.empty() || words[0] == '#';
  if (says_nothing) std::ranges::fill(line.first(first), ' ');
  const std::size_t comment = says_nothing ? first : std::min(whole.find(" #"), whole.find("\t#"));
  if (comment < whole.size() && !is_harmless(whole.substr(comment))) {
    std::ranges::fill(line.subspan(comment), ' ');
  }
  if (has(whole, "\u0085") || has(whole, "\u2028") || has(whole, "\u2029")) {
    place(number).refuse("a Unicode line separator is in this line; type a new line in its place");
  }
}

Place YamlSource::place(int line) const {
  return origin_ == Origin::kFile ? Place{whole_.source, line + 1} : whole_;
}

std::string_view YamlSource::from_line(int line) const {
  const auto start = std::ranges::find_if(text_, [&line](char letter) {
    if (line == 0) return true;
    if (letter == '\n') --line;
    return false;
  });
  return {start, text_.end()};
}

std::string_view YamlSource::content(int line) const {
  const std::string_view rest = from_line(line);
  return trimmed(rest.substr(0, rest.find('\n')));
}

char YamlSource::letter_at(int line, std::size_t column) const {
  for (const char byte : from_line(line)) {
    if (boost::locale::utf::utf_traits<char>::is_lead(byte) && column-- == 0) return byte;
  }
  return 0;
}

void YamlSource::refuse_byte(std::size_t offset, bool is_control) const {
  const std::string_view before = std::string_view{text_}.substr(0, offset);
  const Place line = place(static_cast<int>(std::ranges::count(before, '\n')));
  if (!is_control) line.refuse("this text is not UTF-8; save it in that encoding");
  line.refuse(fmt::format("byte 0x{:02x} is binary, not text; give a YAML file saved as UTF-8",
                          static_cast<unsigned char>(text_[before.size()])));
}

void YamlSource::refuse_unclosed(Opening opening) const {
  place(opening.line)
      .refuse(fmt::format("the {} here is never closed; add a {}", opening.mark,
                          closing_of(opening.mark)));
}

void YamlSource::refuse_if_colon_is_amiss(int line) const {
  std::string_view words = content(line);
  if (words.starts_with("- ")) words.remove_prefix(2);
  if (lacks_space_after_colon(words)) place(line).refuse(missing_space_message(words));
  if (has(words.substr(0, words.find(':')), kNoBreakSpace) && !words.starts_with('#')) {
    place(line).refuse(kNoBreakSpaceAtKey);
  }
}

void YamlSource::refuse_syntax(int line, std::string_view complaint,
                               std::span<const Opening> brackets) const {
  line = std::min(line, last_line_);
  const std::string_view rest = from_line(line);
  const bool has_tab = has(rest.substr(0, rest.find_first_not_of(" \t")), "\t");
  if (has_tab && (brackets.empty() || has(complaint, " tab "))) {
    place(line).refuse("this line is indented with a tab; YAML needs spaces");
  }
  // A line without a proper colon runs on into the next, and the parser gives up only there.
  const std::string_view above{text_.data(), rest.data()};
  const std::string_view said = above.substr(0, above.find_last_not_of(" \n") + 1);
  refuse_if_colon_is_amiss(static_cast<int>(std::ranges::count(said, '\n')));
  refuse_if_colon_is_amiss(line);
  for (const char mark : {'[', '{'}) {
    const auto last = std::find_if(brackets.rbegin(), brackets.rend(),
                                   [&](const Opening& opening) { return opening.mark == mark; });
    if (last != brackets.rend() &&
        std::ranges::count(text_, mark) > std::ranges::count(text_, closing_of(mark))) {
      refuse_unclosed(*last);
    }
  }
  place(line).refuse(fmt::format("this is not valid YAML ({}); {}", complaint, fix_for(complaint)));
}

}  // namespace weft::experiment
