/// Reads a document from libyaml's events, and names the slips that are valid YAML. yaml-cpp, which
/// prints documents, is too slow a parser for a large fabric.
#include <fmt/core.h>
#include <yaml.h>

#include "experiment/document_builder.h"
#include "experiment/spelling.h"
#include "experiment/text_file.h"
#include "experiment/yaml_source.h"

namespace weft::experiment {
namespace {

constexpr SizeLimit kDocumentSize{kMaxDocumentBytes, "check that it is an experiment file"};

/// Empty for null.
std::string_view view_of_yaml(const void* text) {
  return text == nullptr ? "" : static_cast<const char*>(text);
}

int line_of_mark(const yaml_mark_t& mark) { return static_cast<int>(mark.line); }

bool means_null(std::string_view word) {
  return word.empty() || word == "~" || word == "null" || word == "Null" || word == "NULL";
}

class YamlParser {
 public:
  /// Keeps `source` by reference.
  explicit YamlParser(const YamlSource& source) : source_(source) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_,
                                 reinterpret_cast<const unsigned char*>(source.text().data()),
                                 source.text().size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Document parse() && {
    while (event_.type != YAML_STREAM_END_EVENT) {
      previous_end_ = event_.end_mark;
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) refuse_syntax();
      handle_event();
    }
    return builder_.root();
  }

 private:
  void handle_event() {
    switch (event_.type) {
      case YAML_DOCUMENT_START_EVENT: document_line_ = line(); return;
      case YAML_SCALAR_EVENT: return handle_scalar();
      case YAML_ALIAS_EVENT:
        begin_node({});
        return builder_.add_alias(view_of_yaml(event_.data.alias.anchor), source_.place(line()));
      case YAML_SEQUENCE_START_EVENT:
        if (event_.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE) {
          brackets_.push_back({'[', line()});
        }
        return open(Document::Kind::kList, event_.data.sequence_start);
      case YAML_MAPPING_START_EVENT:
        if (event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE) {
          brackets_.push_back({'{', line()});
        }
        return open(Document::Kind::kMap, event_.data.mapping_start);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        // No block stands inside brackets.
        if (!brackets_.empty()) brackets_.pop_back();
        return builder_.close();
      default: return;
    }
  }

  void open(Document::Kind kind, const auto& start) {
    begin_node(view_of_yaml(start.tag));
    builder_.open(kind, view_of_yaml(start.anchor), place_by_key());
  }

  void handle_scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view tag = view_of_yaml(scalar.tag);
    const std::string_view anchor = view_of_yaml(scalar.anchor);
    std::string text{reinterpret_cast<const char*>(scalar.value), scalar.length};
    const bool is_bare =
        scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != "!" && tag != YAML_STR_TAG;
    if (is_bare && tag.empty() && means_null(text)) {
      return builder_.add_leaf(Document::null(place_by_key()), anchor);
    }
    begin_node(tag);
    if (is_bare && builder_.awaits_key()) refuse_if_false_key(text);
    if (is_bare && stands_where_an_entry_could() && lacks_space_after_colon(text)) {
      source_.place(line()).refuse(missing_space_message(source_.content(line())));
    }
    const auto make = is_bare ? Document::scalar : Document::quoted;
    builder_.add_leaf(make(std::move(text), source_.place(line())), anchor);
  }

  void begin_node(std::string_view tag) const {
    if (builder_.is_at_top() && !builder_.root().is_null()) {
      source_.place(document_line_)
          .refuse("a second document starts here; keep one experiment in a file");
    }
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      source_.place(line()).refuse(fmt::format(
          "the tag '{}' means nothing here; remove it, or put the value in quotes", excerpt(tag)));
    }
  }

  [[nodiscard]] bool stands_where_an_entry_could() const {
    if (builder_.is_at_top()) return source_.origin() == YamlSource::Origin::kFile;
    return builder_.key() != nullptr && event_.start_mark.line > previous_end_.line;
  }

  void refuse_if_false_key(std::string_view key) const {
    constexpr std::string_view kDigits = "0123456789";
    if (key.find(kNoBreakSpace) != std::string_view::npos && !lacks_space_after_colon(key)) {
      source_.place(line()).refuse(kNoBreakSpaceAtKey);
    }
    const bool follows_comma = !brackets_.empty() && !builder_.entries().empty() &&
                               event_.start_mark.index == previous_end_.index + 1;
    if (!follows_comma || key.find_first_of(kDigits) != 0) return;
    const Document& value = builder_.entries().back().value;
    const std::string digits = value.text().substr(value.text().find_last_not_of(kDigits) + 1);
    if (digits.empty() || value.is_quoted()) return;
    source_.place(line()).refuse(fmt::format(
        "the comma in '{},{}' ends the value, since it is inside braces; use a point, or no "
        "separator",
        excerpt(digits), excerpt(key)));
  }

  [[noreturn]] void refuse_syntax() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string_view complaint = view_of_yaml(parser_.problem);
    const std::string_view context = view_of_yaml(parser_.context);
    if (parser_.error == YAML_READER_ERROR) {
      source_.refuse_byte(parser_.problem_offset, complaint.starts_with("control"));
    }
    const int opened = line_of_mark(parser_.context_mark);
    if (context.ends_with("quoted scalar") && complaint.starts_with("found unexpected")) {
      source_.refuse_unclosed({source_.letter_at(opened, parser_.context_mark.column), opened});
    }
    // The lack of a colon shows only on a later line.
    source_.refuse_syntax(
        context.ends_with("simple key") ? opened : line_of_mark(parser_.problem_mark), complaint,
        brackets_);
  }

  [[nodiscard]] int line() const { return line_of_mark(event_.start_mark); }
  [[nodiscard]] Place place_by_key() const {
    return builder_.key() == nullptr ? source_.place(line()) : builder_.key()->place();
  }

  const YamlSource& source_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  yaml_mark_t previous_end_{};
  int document_line_ = 0;
  std::vector<YamlSource::Opening> brackets_;
  DocumentBuilder builder_;
};

Document parse_file(std::string bytes, const Place& file) {
  const YamlSource source{std::move(bytes), file, YamlSource::Origin::kFile};
  Document root = YamlParser{source}.parse();
  if (root.is_null()) {
    source.place(0).refuse("the file is empty; start with 'topology: {kind: star, hosts: 4}'");
  }
  return root;
}

}  // namespace

Document parse_document(std::string_view text, const std::string& file_name) {
  const Place file = Place::of(file_name);
  kDocumentSize.check(text.size(), file);
  return parse_file(std::string{text}, file);
}

Document parse_argument(std::string_view text, const Place& place) {
  const YamlSource source{std::string{text}, place, YamlSource::Origin::kArgument};
  const Document value = YamlParser{source}.parse();
  return value.is_null() ? Document::null(place) : value;
}

Document read_document(const std::filesystem::path& path) {
  const Place file = Place::of(path.string());
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    file.refuse("this is a directory; name an experiment file");
  }
  return parse_file(read_file(path, kDocumentSize), file);
}

}  // namespace weft::experiment
