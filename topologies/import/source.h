/// Another tool's file as numbered lines, freed of what a terminal adds to it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::topologies::imports {

inline constexpr int kMostLines = 2'000'000;
/// Room for the ids of all the switches of a fabric.
inline constexpr std::size_t kLongestImportedLine = 1 << 20;

struct Line {
  int number = 0;
  /// Never blank. It keeps its indentation, and has no space at its end.
  std::string_view text;
};

class Source {
 public:
  /// `text` is UTF-8 with Unix line ends. Refuses what is binary or is past a limit.
  Source(std::string name, std::string text, std::size_t longest_line = kLongestImportedLine);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// All but those that are blank or start with `#`.
  [[nodiscard]] std::span<const Line> lines() const { return lines_; }
  /// The first of them, which are enough to tell the format.
  [[nodiscard]] std::span<const Line> head() const;
  /// From the first line that `belongs` to the last, which leaves out a prompt above and text
  /// below.
  [[nodiscard]] std::span<const Line> body(const std::function<bool(const Line&)>& belongs) const;

  /// Throws an `InputError` with file and line. Line 0 is the whole file.
  [[noreturn]] void refuse(int line, std::string_view message) const;
  /// Refuses all but a number from `low` to `high`. `what` names it in the message.
  [[nodiscard]] std::int64_t integer(int line, std::string_view word, std::string_view what,
                                     std::int64_t low, std::int64_t high) const;

 protected:
  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
  std::vector<Line> lines_;
};

std::string_view trimmed(std::string_view text);
/// These remove the next line or word from `text`. Empty at the end.
std::string_view take_line(std::string_view& text);
std::string_view take_word(std::string_view& text);
/// The words before any `#`, but no more than `most`.
std::vector<std::string_view> words_of(std::string_view text, std::size_t most);
/// The same, but a unit is one with the number before it, as in `100 Gb/s`.
std::vector<std::string_view> quantities_of(std::string_view text, std::size_t most);
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool has(std::string_view text, std::string_view part);
/// Nothing unless the word is digits alone.
std::optional<std::int64_t> natural(std::string_view word);
/// The file's text made fit for a message or a comment: valid UTF-8, on one line, and short.
std::string shown(std::string_view text);

}  // namespace weft::topologies::imports
