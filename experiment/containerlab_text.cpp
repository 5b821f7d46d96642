#include "experiment/containerlab_text.h"

#include <algorithm>
#include <utility>

#include "core/quantity.h"
#include "experiment/text_file.h"

namespace weft::experiment {
namespace {

namespace imports = topologies::imports;
using imports::has;

constexpr SizeLimit kLabSize{kMaxDocumentBytes, "import a part of the lab"};

std::size_t indentation_of(const imports::Line& line) { return line.text.find_first_not_of(" \t"); }

/// In lower case. Empty unless the line opens with a word and a colon.
std::string yaml_key(const imports::Line& line) {
  std::string_view text = line.text;
  std::string_view word = imports::take_word(text);
  if (!word.ends_with(':')) return {};
  word.remove_suffix(1);
  if (word.size() > 2 && has("\"'", word.substr(0, 1))) word = word.substr(1, word.size() - 2);
  return lower_case(word);
}

bool opens_topology(const imports::Line& line) { return yaml_key(line) == "topology"; }

/// `${NAME:=value}` and `${NAME:-value}` become their values.
std::string with_defaults(std::string_view text, std::vector<std::string>& variables) {
  std::string result;
  for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::size_t sign = inside.find_first_of("=-");
    if (sign == std::string_view::npos) {
      result += text.substr(0, end + 1);
    } else {
      result.append(text.substr(0, start)).append(inside.substr(sign + 1));
      variables.emplace_back(inside);
    }
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

}  // namespace

bool is_lab(std::span<const imports::Line> head) {
  return std::ranges::any_of(head, opens_topology) &&
         std::ranges::any_of(head, [](const imports::Line& line) {
           const std::string text = lower_case(line.text);
           return has(text, "nodes:") || yaml_key(line) == "nodes" || has(text, "endpoints:");
         });
}

std::string lab_text(const imports::Source& source, imports::Sketch& sketch) {
  const auto lines = source.lines();
  const auto topology = std::ranges::find_if(lines, opens_topology);
  const std::size_t margin = indentation_of(*topology);
  const auto is_inner = [&](const imports::Line& line) { return indentation_of(line) > margin; };
  for (const imports::Line& line : lines) {
    if (!imports::trimmed(line.text).starts_with("{{")) continue;
    source.refuse(line.number, "this is a template; import the file that containerlab renders");
  }
  // The keys above `topology` may hold anchors. Those below it say nothing of the links.
  auto first = topology;
  for (auto line = topology; line != lines.begin();) {
    --line;
    if (is_inner(*line) || imports::trimmed(line->text).starts_with("- ")) continue;
    if (indentation_of(*line) < margin || yaml_key(*line).empty()) break;
    first = line;
  }
  auto end = std::find_if_not(topology + 1, lines.end(), is_inner);
  if (std::any_of(end, lines.end(), [](const auto& line) { return has(line.text, "endpoints"); })) {
    source.refuse(end->number,
                  "`topology` ends here, but links follow; indent or remove this line");
  }
  const Place file = Place::of(source.name());
  std::string text;
  std::vector<std::string> variables;
  int number = 1;
  for (auto line = first; line != end; ++line) {
    text.append(line->number - std::exchange(number, line->number), '\n');
    text += with_defaults(line->text.substr(margin), variables);
    kLabSize.check(text.size(), file);
  }
  sketch.assume_of("Variables took their defaults", variables);
  while (end != lines.end() && (is_inner(*end) || !yaml_key(*end).empty())) ++end;
  sketch.skip_outside(first->number, std::prev(end)->number);
  return text;
}

}  // namespace weft::experiment
