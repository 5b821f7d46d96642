/// Builds a document from the nodes of a YAML file as they come, and holds it to the limits.
#pragma once

#include <optional>
#include <unordered_map>

#include "experiment/document.h"

namespace weft::experiment {

/// An `anchor` is empty for a node that has none. Each function may throw an `InputError`.
class DocumentBuilder {
 public:
  /// Takes a scalar or a null.
  void add_leaf(Document node, std::string_view anchor);
  void add_alias(std::string_view anchor, const Place& place);
  void open(Document::Kind kind, std::string_view anchor, Place place);
  void close();

  [[nodiscard]] const Document& root() const { return root_; }
  [[nodiscard]] bool is_at_top() const { return open_.empty(); }
  [[nodiscard]] bool awaits_key() const {
    return !open_.empty() && open_.back().is_map && !open_.back().key;
  }
  /// The key that awaits its value, or null.
  [[nodiscard]] const Document* key() const {
    return open_.empty() || !open_.back().key ? nullptr : &*open_.back().key;
  }
  /// Those of the innermost open map so far.
  [[nodiscard]] std::span<const Document::Entry> entries() const { return open_.back().entries; }

 private:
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
    Place place;
    std::string anchor;
    Extent total_before;
    std::size_t nesting_below = 0;
    std::vector<Document> items;
    std::vector<Document::Entry> entries;
    std::vector<Document> merged;
    std::optional<Document> key;

    void add_value(Document value);
    void refuse_repeated_keys() const;
    void add_merged_entries();
  };

  void count(const Extent& extent, const Place& place);
  void add(Document node, const Extent& extent, std::string_view anchor);

  Document root_;
  std::vector<Collection> open_;
  std::unordered_map<std::string, Anchored> anchors_;
  Extent total_;
};

}  // namespace weft::experiment
