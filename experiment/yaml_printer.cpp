/// Prints a document as YAML.
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cctype>

#include "experiment/document.h"

namespace weft::experiment {
namespace {

/// yaml-cpp leaves some texts bare that it then reads as syntax, such as `...` and `<<`.
bool is_safe_bare(std::string_view text) {
  const auto is_alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && is_alphanumeric(text[0]) && std::ranges::all_of(text, [&](char letter) {
    return is_alphanumeric(letter) ||
           std::string_view{"_-+./% "}.find(letter) != std::string_view::npos;
  });
}

/// yaml-cpp writes these as they are, where YAML 1.1 forbids them or takes them for line breaks.
bool needs_escapes(std::string_view text) {
  return std::ranges::any_of(std::array{"\x7f", "\u2028", "\u2029"}, [&](const char* letter) {
    return text.find(letter) != std::string_view::npos;
  });
}

void emit_text(YAML::Emitter& out, const std::string& text, bool quoted) {
  if (quoted || !is_safe_bare(text)) out << YAML::DoubleQuoted;
  if (needs_escapes(text)) out << YAML::EscapeNonAscii;
  out << text;
}

void emit(YAML::Emitter& out, const Document& node, bool one_line) {
  switch (node.kind()) {
    case Document::Kind::kNull: out << YAML::Null; break;
    case Document::Kind::kScalar: emit_text(out, node.text(), node.is_quoted()); break;
    case Document::Kind::kList:
      if (one_line || std::ranges::all_of(node.items(), &Document::is_scalar)) out << YAML::Flow;
      out << YAML::BeginSeq;
      for (const Document& item : node.items()) emit(out, item, one_line);
      out << YAML::EndSeq;
      break;
    case Document::Kind::kMap:
      if (one_line || node.entries().empty()) out << YAML::Flow;
      out << YAML::BeginMap;
      for (const Document::Entry& entry : node.entries()) {
        emit_text(out, entry.key, false);
        emit(out, entry.value, one_line);
      }
      out << YAML::EndMap;
      break;
  }
}

std::string printed(const Document& document, bool one_line) {
  YAML::Emitter out;
  emit(out, document, one_line);
  assert(out.good());
  return {out.c_str(), out.size()};
}

}  // namespace

std::string to_yaml(const Document& document) { return printed(document, false) + '\n'; }

std::string to_yaml_line(const Document& document) { return printed(document, true); }

}  // namespace weft::experiment
