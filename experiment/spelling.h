/// Matches the names that people type against the known ones, and quotes them in messages.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weft::experiment {

/// Lower case, with '_' for '-'.
std::string folded_name(std::string_view name);
/// Whether the two fold to the same.
bool same_name(std::string_view a, std::string_view b);

/// "did you mean 'x'?" if a known word is near, else "use one of a, b, c". The answer is a few
/// lines at most, and the cost is linear in the number of known words.
std::string suggestion(std::string_view word, std::span<const std::string> known);

/// The user's text made fit for a message: on one line, and cut short if it is long.
std::string excerpt(std::string_view text);

/// Whether the text looks like `key:value`, which YAML takes for one word.
bool lacks_space_after_colon(std::string_view text);
/// What to say about such a text.
std::string missing_space_message(std::string_view text);

}  // namespace weft::experiment
