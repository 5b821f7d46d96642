#include "cli/sweep_values.h"

#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <optional>

#include "core/errors.h"
#include "core/quantity.h"

namespace weft::cli {
namespace {

/// The place of the quote that closes the one at `start`, or the end.
std::size_t end_of_quote(std::string_view text, std::size_t start) {
  for (std::size_t at = start + 1; at < text.size(); ++at) {
    const bool escapes = text[start] == '"' ? text[at] == '\\' : text.substr(at).starts_with("''");
    if (escapes) {
      ++at;
    } else if (text[at] == text[start]) {
      return at;
    }
  }
  return text.size();
}

std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> items;
  std::size_t start = 0;
  int depth = 0;
  char before = ',';
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char letter = list[at];
    // Inside a word, as in `it's`, YAML takes a quote for a letter.
    const bool starts_word = std::string_view{",:[{"}.find(before) != std::string_view::npos;
    if ((letter == '"' || letter == '\'') && starts_word) at = end_of_quote(list, at);
    if (letter == '[' || letter == '{') ++depth;
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if (letter == ',' && depth == 0) {
      items.emplace_back(list.substr(start, at - start));
      start = at + 1;
    }
    if (letter != ' ') before = letter;
  }
  items.emplace_back(list.substr(start));
  return items;
}

/// A kind of quantity that a range can step through.
struct RangeScale {
  double (*parse)(std::string_view text);
  /// `written` is the range, for the choice of a unit.
  std::string (*print)(double value, std::string_view written);
};

template <auto Parse>
double count_in(std::string_view text) {
  return static_cast<double>(Parse(text).count());
}

template <class Unit>
std::string rounded_text(double value, std::string_view /*written*/) {
  return to_text(Unit{std::llround(value)});
}

/// 256KB is also 250KiB, which nobody who wrote KB would look for.
std::string size_text(double value, std::string_view written) {
  const std::int64_t count = std::llround(value);
  if (count > 0 && written.find_first_of("iI") == std::string_view::npos) {
    for (const auto& [unit, scale] :
         {std::pair{"GB", 1'000'000'000}, {"MB", 1'000'000}, {"KB", 1'000}}) {
      if (count % scale == 0) return fmt::format("{}{}", count / scale, unit);
    }
  }
  return to_text(Bytes{count});
}

/// Fifteen digits leave out the rounding of the steps.
std::string plain_text(double value, std::string_view /*written*/) {
  return fmt::format("{:.15g}", value);
}

constexpr std::array kRangeScales{RangeScale{parse_real, plain_text},
                                  RangeScale{count_in<parse_time>, rounded_text<Time>},
                                  RangeScale{count_in<parse_bytes>, size_text},
                                  RangeScale{count_in<parse_rate>, rounded_text<Rate>}};

class ValueRange {
 public:
  /// Both ends start with a digit, which sets a range apart from a path.
  static bool is_range(std::string_view text) {
    const auto starts_number = [](std::string_view rest) {
      const std::size_t first = rest.find_first_not_of(" +-");
      return first != std::string_view::npos && rest[first] >= '0' && rest[first] <= '9';
    };
    const std::size_t dots = text.find("..");
    return dots != std::string_view::npos && starts_number(text) &&
           starts_number(text.substr(dots + 2));
  }

  explicit ValueRange(std::string_view text) : text_(text) {
    const std::size_t dots = text.find("..");
    const std::size_t colon = std::min(text.find(':', dots), text.size());
    std::string step{colon < text.size() ? text.substr(colon + 1) : "1"};
    boost::trim(step);
    multiplies_ = step.find_first_of("xX*") == 0;
    const auto* const scale = std::ranges::find_if(kRangeScales, [&](const RangeScale& candidate) {
      try {
        first_ = candidate.parse(text.substr(0, dots));
        last_ = candidate.parse(text.substr(dots + 2, colon - dots - 2));
        if (colon < text.size())
          step_ = multiplies_ ? parse_real(step.substr(1)) : candidate.parse(step);
        return true;
      } catch (const InputError&) {
        return false;
      }
    });
    if (scale == kRangeScales.end()) refuse("needs ends and a step in one kind of unit");
    scale_ = scale;
    const bool whole = scale == kRangeScales.begin() && first_ == std::floor(first_) &&
                       last_ == std::floor(last_) && text.find('%') == std::string_view::npos;
    if (colon == text.size() && !whole) refuse("needs a step or a factor");
    if (first_ > last_) refuse("falls, and must rise");
    if (multiplies_ ? step_ <= 1 || first_ <= 0 : step_ <= 0) refuse("would not grow");
  }

  void add_to(std::vector<std::string>& values) const {
    // So that rounding does not lose the last value.
    constexpr double kSlack = 1e-9;
    const double steps = kSlack + (multiplies_ ? std::log(last_ / first_) / std::log(step_)
                                               : (last_ - first_) / step_);
    if (steps + static_cast<double>(values.size()) >= kMostSweepRuns) {
      throw InputError(
          fmt::format("that is more than {} values; take larger steps", kMostSweepRuns));
    }
    for (int index = 0; index <= static_cast<int>(steps); ++index) {
      const double value = multiplies_ ? first_ * std::pow(step_, index) : first_ + step_ * index;
      std::string text = scale_->print(std::min(value, last_), text_);
      if (index > 0 && text == values.back()) refuse("has steps too fine to tell apart");
      values.push_back(std::move(text));
    }
  }

 private:
  [[noreturn]] static void refuse(const char* fault) {
    throw InputError(
        fmt::format("the range {}; write it like 1..4, 0..10us:2us or 1KiB..1MiB:x4", fault));
  }

  std::string_view text_;
  const RangeScale* scale_ = nullptr;
  double first_ = 0;
  double last_ = 0;
  double step_ = 1;
  bool multiplies_ = false;
};

}  // namespace

std::vector<std::string> values_of(std::string_view list) {
  std::vector<std::string> values;
  for (std::string& item : split_values(list)) {
    boost::trim(item);
    if (item.empty()) throw InputError("a value is empty; remove the stray comma, or give a value");
    if (ValueRange::is_range(item)) {
      ValueRange{item}.add_to(values);
    } else {
      values.push_back(std::move(item));
    }
  }
  return values;
}

}  // namespace weft::cli
