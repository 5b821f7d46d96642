/// What the lines above the points of a distribution of sizes say of them.
#pragma once

#include "experiment/table_cells.h"

namespace weft::experiment {

bool starts_with_number(std::string_view cell);

class SizeColumns {
 public:
  /// Takes a title or a header, and the `next` row that is no comment. Throws an `InputError`
  /// without a place.
  void learn_from(std::string_view row, std::string_view next);

  /// Of a point, they are its size and its share. None for an empty row.
  [[nodiscard]] Cells cells_in(std::string_view row) const;
  /// A first point whose size is mistyped, as in `<1KB 10` or `n/a,0`, is no heading. `Trial 7` is.
  /// The row has cells.
  [[nodiscard]] bool is_heading(std::string_view row) const;
  [[nodiscard]] const std::string& unit() const { return unit_; }

 private:
  /// The places of the two columns in a table that has others too.
  struct Wide {
    char separator;
    std::size_t size;
    std::size_t share;
    std::size_t width;
  };

  /// Nothing unless just one heading of three or more is that of sizes, and one that of shares.
  static std::optional<Wide> wide_header_in(std::string_view row);
  void learn_from_words(std::string_view row);

  std::string unit_;
  bool size_is_last_ = false;
  std::optional<Wide> wide_;
};

}  // namespace weft::experiment
