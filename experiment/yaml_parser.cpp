/// Builds a document from yaml-cpp's events. Its own tree would hide duplicate keys and cycles.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "experiment/document.h"
#include "experiment/spelling.h"
#include "experiment/yaml_source.h"

namespace weft::experiment {
namespace {

using Entry = Document::Entry;

/// What a node amounts to with its aliases expanded.
struct Extent {
  std::size_t nodes = 0;
  std::size_t bytes = 0;
  std::size_t nesting = 0;
};

struct Anchored {
  Document node;
  Extent extent;
};

/// A list or map whose end is still to come.
struct Collection {
  bool is_map = false;
  bool is_block = false;
  Place place;
  YAML::anchor_t anchor = YAML::NullAnchor;
  Extent total_before;
  std::size_t nesting_below = 0;
  std::vector<Document> items;
  std::vector<Entry> entries;
  std::vector<Document> merged;
  std::unordered_map<std::string, int> line_of_key;
  /// The key that awaits its value.
  std::optional<Document> key;
};

bool is_run_together(const Document& node) {
  return !node.is_quoted() && lacks_space_after_colon(node.text());
}

void add_entry(Collection& map, const Document& key, Document value) {
  if (value.is_null() && is_run_together(key)) {
    key.place().refuse(missing_space_message(key.text()));
  }
  if (key.text() == "<<" && !key.is_quoted()) {
    for (const Document& other :
         value.is_list() ? value.items() : std::span{&std::as_const(value), 1}) {
      if (!other.is_map()) key.place().refuse("'<<' merges maps only; write it like '<<: *name'");
      map.merged.push_back(other);
    }
    return;
  }
  const auto [first, is_new] = map.line_of_key.emplace(key.text(), key.place().line);
  if (!is_new) {
    key.place().refuse(
        fmt::format("the key '{}' is given twice{}; keep one", excerpt(key.text()),
                    first->second == 0 ? "" : fmt::format(", first on line {}", first->second)));
  }
  map.entries.push_back({key.text(), std::move(value), key.place()});
}

/// A map's own keys win over merged ones, and an earlier merge over a later.
void add_merged_entries(Collection& map) {
  if (map.merged.empty()) return;
  std::unordered_set<std::string> taken;
  for (const Entry& entry : map.entries) taken.insert(folded_name(entry.key));
  for (const Document& other : map.merged) {
    for (const Entry& entry : other.entries()) {
      if (!taken.contains(folded_name(entry.key))) map.entries.push_back(entry);
    }
    for (const Entry& entry : other.entries()) taken.insert(folded_name(entry.key));
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const YamlSource& source) : source_(source) {}

  [[nodiscard]] const Document& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp takes whatever it cannot place for the start of another document, without end.
    const std::string_view rest = std::string_view{source_.text()}.substr(
        std::min<std::size_t>(mark.pos, source_.text().size()));
    if (document_line_ && !rest.starts_with("---")) source_.refuse_syntax(mark.line, "stray text");
    document_line_ = mark.line;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    count({.nodes = 1}, mark);
    add(Document::null(place_for_keyed(mark)), {.nodes = 1}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin_node(mark, "?");
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      source_.place(mark.line).refuse("this alias stands inside its own anchor; move it out");
    }
    count(found->second.extent, mark);
    add(found->second.node, found->second.extent, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    begin_node(mark, tag);
    const Place place = source_.place(mark.line);
    if (!is_utf8(text)) place.refuse("this text is not UTF-8; save it in that encoding");
    const bool is_text = tag == "!" || tag == "tag:yaml.org,2002:str";
    Document node = is_text ? Document::quoted(text, place) : Document::scalar(text, place);
    if (!is_text && !open_.empty() && open_.back().is_map && !open_.back().key) {
      source_.refuse_if_false_key(text, mark.line, mark.pos);
    }
    const bool could_be_entry = open_.empty() ? source_.origin() == YamlSource::Origin::kFile
                                              : open_.back().key.has_value();
    if (could_be_entry && source_.starts_line(mark.line, mark.column) && is_run_together(node)) {
      place.refuse(missing_space_message(source_.content(mark.line)));
    }
    const Extent extent{.nodes = 1, .bytes = text.size()};
    count(extent, mark);
    add(std::move(node), extent, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(mark, tag, {.is_block = style != YAML::EmitterStyle::Flow, .anchor = anchor});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(mark, tag,
         {.is_map = true, .is_block = style != YAML::EmitterStyle::Flow, .anchor = anchor});
  }
  void OnMapEnd() override { close(); }

 private:
  void begin_node(const YAML::Mark& mark, const std::string& tag) const {
    if (open_.empty() && !root_.is_null()) {
      source_.place(*document_line_)
          .refuse("a second document starts here; keep one experiment in a file");
    }
    if (!open_.empty() && open_.back().is_block) source_.refuse_if_indented_by_tab(mark.line);
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      source_.place(mark.line).refuse(fmt::format(
          "the tag '{}' means nothing here; remove it, or put the value in quotes", excerpt(tag)));
    }
  }

  [[nodiscard]] Place place_for_keyed(const YAML::Mark& mark) const {
    if (!open_.empty() && open_.back().key) return open_.back().key->place();
    return source_.place(mark.line);
  }

  void count(const Extent& extent, const YAML::Mark& mark) {
    total_.nodes += extent.nodes;
    total_.bytes += extent.bytes;
    if (open_.size() + extent.nesting > kMaxNesting) source_.refuse_nesting(mark.line);
    if (total_.nodes > kMaxNodes) source_.refuse_node_count(mark.line);
    if (total_.bytes > kMaxExpandedBytes) {
      source_.place(mark.line).refuse(fmt::format(
          "aliases expand the text beyond the limit of {}MiB; use fewer", kMaxExpandedBytes >> 20));
    }
  }

  void open(const YAML::Mark& mark, const std::string& tag, Collection collection) {
    begin_node(mark, tag);
    collection.place = place_for_keyed(mark);
    collection.total_before = total_;
    count({.nodes = 1, .nesting = 1}, mark);
    open_.push_back(std::move(collection));
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    add_merged_entries(done);
    add(done.is_map ? Document::map(std::move(done.entries), done.place)
                    : Document::list(std::move(done.items), done.place),
        {.nodes = total_.nodes - done.total_before.nodes,
         .bytes = total_.bytes - done.total_before.bytes,
         .nesting = done.nesting_below + 1},
        done.anchor);
  }

  void add(Document node, const Extent& extent, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, extent};
    if (open_.empty()) {
      if (!node.is_null()) root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    parent.nesting_below = std::max(parent.nesting_below, extent.nesting);
    if (!parent.is_map) {
      parent.items.push_back(std::move(node));
    } else if (parent.key) {
      add_entry(parent, *parent.key, std::move(node));
      parent.key.reset();
    } else if (node.is_scalar()) {
      parent.key = std::move(node);
    } else {
      node.place().refuse("a key is missing, or is not a word; write 'key: value'");
    }
  }

  const YamlSource& source_;
  Document root_;
  std::optional<int> document_line_;
  std::vector<Collection> open_;
  std::unordered_map<YAML::anchor_t, Anchored> anchors_;
  Extent total_;
};

Document parse(const YamlSource& source) {
  // The byte order mark stops yaml-cpp from guessing the encoding. The comment makes it notice an
  // unclosed quote, which it forgives if a line break ends the input.
  const std::string& text = source.text();
  std::istringstream stream{"\xef\xbb\xbf" + text + (text.ends_with('\n') ? "#" : "\n#")};
  TreeBuilder builder{source};
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    source.refuse_syntax(error.mark.line, error.msg);
  }
  return builder.root();
}

}  // namespace

Document parse_document(std::string_view text, const std::string& file_name) {
  const Place file{std::make_shared<const std::string>(file_name)};
  const YamlSource source{text, file, YamlSource::Origin::kFile};
  Document root = parse(source);
  if (root.is_null()) {
    source.place(0).refuse("the file is empty; start with 'topology: {kind: star, hosts: 4}'");
  }
  return root;
}

Document parse_argument(std::string_view text, const Place& place) {
  const Document value = parse(YamlSource{text, place, YamlSource::Origin::kArgument});
  return value.is_null() ? Document::null(place) : value;
}

Document read_document(const std::filesystem::path& path) {
  const Place place{std::make_shared<const std::string>(path.string())};
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    place.refuse("this is a directory; name an experiment file");
  }
  std::ifstream file{path, std::ios::binary};
  std::string text;
  // In pieces, since a pipe has no size and may have no end.
  for (std::array<char, 1 << 16> piece{}; file && text.size() <= kMaxDocumentBytes;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (!file.is_open() || file.bad()) {
    place.refuse(fmt::format("cannot read this file ({}); check its name and permissions",
                             std::generic_category().message(errno)));
  }
  return parse_document(text, path.string());
}

}  // namespace weft::experiment
