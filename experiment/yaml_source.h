/// The text of a YAML file, made ready for the parser, and the search in it for the slip behind a
/// parser's complaint.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "experiment/document.h"

namespace weft::experiment {

inline constexpr std::string_view kNoBreakSpace = "\u00a0";
inline constexpr std::string_view kNoBreakSpaceAtKey =
    "a no-break space (U+00A0) stands next to the key; remove it, or retype it as a plain space";

/// Lines count from 0 here, as they do in the parser.
class YamlSource {
 public:
  enum class Origin { kFile, kArgument };
  /// A bracket or a quote.
  struct Opening {
    char mark = 0;
    int line = 0;
  };

  YamlSource(std::string bytes, Place whole, Origin origin);

  /// UTF-8 with Unix line ends and no byte order mark.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Origin origin() const { return origin_; }
  [[nodiscard]] Place place(int line) const;
  /// Without its indentation. It searches the text from the start, so it is for refusals.
  [[nodiscard]] std::string_view content(int line) const;
  /// `column` counts characters. Gives the first byte of one, or zero past the end.
  [[nodiscard]] char letter_at(int line, std::size_t column) const;

  /// Takes the offset of a byte that the parser could not decode.
  [[noreturn]] void refuse_byte(std::size_t offset, bool is_control) const;
  [[noreturn]] void refuse_unclosed(Opening opening) const;
  /// Takes the parser's message, the line at which it gave up, and the brackets that were open.
  [[noreturn]] void refuse_syntax(int line, std::string_view complaint,
                                  std::span<const Opening> brackets) const;

 private:
  void prepare_line(int number, std::span<char> line) const;
  /// From the start of the line to the end of the text.
  [[nodiscard]] std::string_view from_line(int line) const;
  void refuse_if_colon_is_amiss(int line) const;

  std::string text_;
  Place whole_;
  Origin origin_;
  int last_line_ = 0;
};

}  // namespace weft::experiment
