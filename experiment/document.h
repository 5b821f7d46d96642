/// An experiment file as a tree in which every node and key knows where it was written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weft::experiment {

inline constexpr std::size_t kMaxDocumentBytes = 16 << 20;
inline constexpr std::size_t kMaxNesting = 32;
/// Of one list or map.
inline constexpr std::size_t kMaxItems = 250'000;
inline constexpr std::size_t kMaxAnchors = 100'000;
/// Keys count, and an alias counts as all that it stands for.
inline constexpr std::size_t kMaxNodes = 1'200'000;
/// The text of keys and values, counted in the same way.
inline constexpr std::size_t kMaxExpandedBytes = 64 << 20;

/// YAML 1.1's key for the scalar that a map has grown out of: setting `ecn.kmin` under `ecn: false`
/// gives `ecn: {=: false, kmin: ...}`.
inline constexpr std::string_view kShorthandKey = "=";

/// A line of a file, or, with line 0, a whole source such as an argument.
struct Place {
  std::shared_ptr<const std::string> source;
  int line = 0;

  static Place of(std::string_view source) { return {std::make_shared<const std::string>(source)}; }

  /// "incast.yaml:7" or "--set seed=2"; empty for what Weft made itself.
  [[nodiscard]] std::string text() const;
  /// Throws an `InputError` that starts with this place.
  [[noreturn]] void refuse(std::string_view message) const;
};

/// Immutable. Copies share their children, so they are cheap.
class Document {
 public:
  enum class Kind : std::uint8_t { kNull, kScalar, kList, kMap };
  struct Entry;

  Document() = default;
  static Document null(Place place);
  static Document scalar(std::string text, Place place = {});
  /// A scalar that is text even if it looks like `auto`, a number or a merge key.
  static Document quoted(std::string text, Place place = {});
  static Document list(std::vector<Document> items, Place place = {});
  static Document map(std::vector<Entry> entries, Place place = {});

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(content_.index()); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::kNull; }
  [[nodiscard]] bool is_scalar() const { return kind() == Kind::kScalar; }
  [[nodiscard]] bool is_list() const { return kind() == Kind::kList; }
  [[nodiscard]] bool is_map() const { return kind() == Kind::kMap; }
  [[nodiscard]] bool is_quoted() const { return quoted_; }
  /// A list, map or null under a key has the key's place.
  [[nodiscard]] const Place& place() const { return place_; }

  /// Each is empty for a node of another kind.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::span<const Document> items() const;
  [[nodiscard]] std::span<const Entry> entries() const;

  /// The entry with this spelling, else the first with the `same_name`, else null. Linear.
  [[nodiscard]] const Entry* find(std::string_view key) const;

  /// Places and quotes make no difference.
  bool operator==(const Document& other) const;

 private:
  using Items = std::shared_ptr<const std::vector<Document>>;
  using Entries = std::shared_ptr<const std::vector<Entry>>;

  /// In the order of `Kind`.
  std::variant<std::monostate, std::string, Items, Entries> content_;
  Place place_;
  bool quoted_ = false;
};

struct Document::Entry {
  std::string key;
  Document value;
  Place place;
};

/// Takes UTF-8, or UTF-16 with a byte order mark. Aliases and `<<` merges come out resolved.
/// Throws an `InputError` with file, line and fix.
Document parse_document(std::string_view text, const std::string& file_name);
Document read_document(const std::filesystem::path& path);
/// Parses YAML from the command line, where no text at all is null and lines have no numbers.
Document parse_argument(std::string_view text, const Place& place);

/// Applies `dotted.key=value`, where the value is YAML. List items go by index, and the index after
/// the last appends. Missing maps and lists are made. On an `InputError`, `root` is unchanged.
void apply_assignment(Document& root, std::string_view assignment);

/// The place of the deepest part of the key that exists.
std::string place_of(const Document& root, std::string_view dotted_key);

/// Parsing the result gives an equal document. Ends with a line break.
std::string to_yaml(const Document& document);
/// The same in flow style, with no line break.
std::string to_yaml_line(const Document& document);

}  // namespace weft::experiment
