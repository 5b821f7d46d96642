#include "topologies/import/gpu_matrix.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "core/quantity.h"

namespace weft::topologies::imports {
namespace {

constexpr std::size_t kMostDevices = 1024;
constexpr std::int64_t kMostNvlinks = 256;
constexpr std::string_view kSaveMatrix = "save it whole, with `nvidia-smi topo -m > FILE`";

/// Old drivers say SOC for SYS.
constexpr auto kCrossings = std::to_array<Named<Crossing>>({{"X", Crossing::kSelf},
                                                            {"PIX", Crossing::kPix},
                                                            {"PXB", Crossing::kPxb},
                                                            {"PHB", Crossing::kPhb},
                                                            {"NODE", Crossing::kNode},
                                                            {"SYS", Crossing::kSys},
                                                            {"SOC", Crossing::kSys}});

std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view word) {
  return boost::istarts_with(word, prefix) ? natural(word.substr(prefix.size())) : std::nullopt;
}

bool is_gpu_label(std::string_view word) { return number_after("GPU", word).has_value(); }

std::optional<MatrixCell> cell_called(std::string_view word) {
  for (const auto& [name, crossing] : kCrossings) {
    if (word.size() == name.size() && lower_case(word) == lower_case(name))
      return MatrixCell{crossing};
  }
  const std::int64_t links = number_after("NV", word).value_or(0);
  if (links < 1 || links > kMostNvlinks) return std::nullopt;
  return MatrixCell{.nvlinks = links};
}

/// The heading is underlined, and web pages keep those codes with the escape lost or spelt out.
std::string without_underline(std::string text) {
  for (const std::string_view code : {"[4m", "[0m"}) {
    if (const std::size_t at = text.find(code); at != std::string::npos) {
      text.replace(at, code.size(), " ");
    }
  }
  for (const std::string_view escape : {"^[", "\\e", "\\033", "\\x1b", "\u241b", "\ufffd"}) {
    for (std::size_t at = 0; (at = text.find(escape, at)) != std::string::npos;) {
      text.replace(at, escape.size(), std::string(escape.size(), ' '));
    }
  }
  return text;
}

/// The length of the first cell or label in a word. A terminal drops the tab where it wraps a line,
/// as in `NODEPXB`, `SYS0-27` and `NIC11CPU`. `NV1` and `8-15` would run into `NV18-15`, which is
/// no cell.
std::size_t first_part_of(std::string_view word) {
  for (const auto& [name, crossing] : kCrossings) {
    if (word.starts_with(name) && crossing != Crossing::kSelf) return name.size();
  }
  std::size_t length = word.size();
  for (const char* stem :
       {"GPU", "NIC", "mlx", "CPU", "NV", "PIX", "PXB", "PHB", "NODE", "SYS", "SOC"}) {
    const std::size_t at = word.find(stem, 1);
    if (at < length && natural(word.substr(at - 1, 1))) length = at;
  }
  return length;
}

/// Also without Markdown's quotes, code marks and table rules.
std::vector<std::string> written_words(const Line& line) {
  std::string text = without_underline(std::string{line.text});
  std::ranges::replace_if(
      text,
      [](char letter) {
        return has(">`|*\"", {&letter, 1});
      },
      ' ');
  const auto words = words_of(text, kMostDevices + 16);
  return {words.begin(), words.end()};
}

std::vector<std::string> matrix_words(const Line& line) {
  constexpr std::size_t kLongestSplit = 64;
  std::vector<std::string> parts;
  for (const std::string& word : written_words(line)) {
    for (std::string_view rest = word; !rest.empty(); rest.remove_prefix(parts.back().size())) {
      parts.emplace_back(word.size() > kLongestSplit ? rest : rest.substr(0, first_part_of(rest)));
    }
  }
  return parts;
}

bool names_a_gpu(const Line& line) { return has(lower_case(line.text), "gpu"); }

bool is_table_rule(const Line& line) {
  return line.text.find_first_not_of(" \t>|-:+=") == std::string_view::npos;
}

bool is_first_gpu_row(const Line& line) {
  if (!names_a_gpu(line)) return false;
  const auto words = matrix_words(line);
  return words.size() > 1 && is_gpu_label(words[0]) && cell_called(words[1]);
}

/// The labels of the devices, if the line is a heading. Other text may stand before them.
std::vector<std::string> columns_of(const Line& line) {
  if (!names_a_gpu(line)) return {};
  const auto words = matrix_words(line);
  const auto first = std::ranges::find_if(words, is_gpu_label);
  const auto end = std::find_if(first, words.end(), [](const std::string& word) {
    return boost::iequals(word, "CPU") || boost::iequals(word, "NUMA");
  });
  const bool is_heading =
      first != end && (end != words.end() || (end - first > 1 && is_gpu_label(first[1])));
  return is_heading ? std::vector(first, end) : std::vector<std::string>{};
}

/// The CPUs come first, and newer drivers add the NUMA node. Either may be N/A.
std::string affinity_in(std::span<const std::string> words) {
  for (const std::size_t column : {1, 0}) {
    if (column < words.size() && natural(words[column].substr(0, 1))) return words[column];
  }
  return {};
}

class MatrixReader {
 public:
  explicit MatrixReader(const Source& source) : source_(source) {}

  GpuMatrix read(Sketch& sketch) {
    find_rows();
    if (labels_.size() > kMostDevices) {
      source_.refuse(first_line_, fmt::format("this is past the limit of {} GPUs and NICs; give "
                                              "the matrix of one server",
                                              kMostDevices));
    }
    for (std::size_t index = 0; index < std::min(rows_.size(), labels_.size()); ++index) {
      read_row(index);
    }
    if (rows_.size() < labels_.size()) {
      refuse_damage(rows_.back().number,
                    fused_.empty() ? "" : "some cells have lost the tab between them");
    }
    check_symmetry();
    sketch.assume_of("Cells that had lost the tab between them were parted", fused_);
    sketch.skip_outside(first_line_, rows_[labels_.size() - 1].number);
    return std::move(matrix_);
  }

 private:
  void find_rows() {
    // A table may have a rule under each row.
    const std::size_t most = source_.head().size() + 2 * (kMostDevices + 1);
    std::vector<Line> lines;
    std::ranges::remove_copy_if(source_.lines().first(std::min(most, source_.lines().size())),
                                std::back_inserter(lines), is_table_rule);
    const auto first = std::ranges::find_if(lines, is_first_gpu_row);
    if (first == lines.end()) {
      source_.refuse(source_.lines().back().number,
                     fmt::format("the matrix has no rows; {}", kSaveMatrix));
    }
    if (first != lines.begin()) labels_ = columns_of(*std::prev(first));
    has_heading_ = !labels_.empty();
    first_line_ = has_heading_ ? std::prev(first)->number : first->number;
    for (auto line = first; line != lines.end() && rows_.size() <= kMostDevices; ++line) {
      const auto words = matrix_words(*line);
      if (words.size() < 2 || !cell_called(words[1]) || cell_called(words[0])) break;
      rows_.push_back(*line);
      if (!has_heading_) labels_.push_back(words[0]);
    }
  }

  /// Names the missing rows too, since mending the fault alone would not help.
  [[noreturn]] void refuse_damage(int line, std::string fault) const {
    if (rows_.size() < labels_.size()) {
      fault += fmt::format("{}the matrix is cut short, with no row for {}",
                           fault.empty() ? "" : ", and ", shown(labels_[rows_.size()]));
    }
    source_.refuse(line, fmt::format("{}; {}", fault, kSaveMatrix));
  }

  [[nodiscard]] MatrixCell read_cell(int line, std::string_view word) const {
    if (const auto cell = cell_called(word)) return *cell;
    refuse_damage(line, fmt::format("'{}' stands where X, NV#, PIX, PXB, PHB, NODE or SYS belongs",
                                    shown(word)));
  }

  void read_row(std::size_t index) {
    const int line = rows_[index].number;
    const auto words = matrix_words(rows_[index]);
    const std::size_t size = labels_.size();
    if (words != written_words(rows_[index])) fused_.push_back(fmt::format("line {}", line));
    if (!boost::iequals(words[0], labels_[index])) {
      refuse_damage(line, fmt::format("this row is {}, but the heading has '{}' in its place",
                                      shown(words[0]), shown(labels_[index])));
    }
    if (words.size() <= size) {
      refuse_damage(line,
                    fmt::format("this row has fewer than {} cells, as if wrapped or cut", size));
    }
    MatrixDevice& device = matrix_.devices.emplace_back(MatrixDevice{.label = shown(words[0])});
    for (std::size_t column = 1; column <= size; ++column) {
      device.cells.push_back(read_cell(line, words[column]));
    }
    const auto rest = std::span{words}.subspan(size + 1);
    if (!rest.empty() && cell_called(rest[0])) {
      refuse_damage(line, has_heading_ ? "this row has more cells than the heading has devices"
                                       : "the matrix is cut short, with fewer rows than columns");
    }
    if (!is_gpu_label(words[0])) return;
    if (matrix_.gpus++ != index) refuse_damage(line, "this GPU follows a NIC");
    device.affinity = affinity_in(rest);
  }

  void check_symmetry() const {
    for (std::size_t a = 0; a < labels_.size(); ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        const MatrixCell& cell = matrix_.at(a, b);
        const auto refuse = [&](std::string_view fault) {
          refuse_damage(rows_[a].number,
                        fmt::format("the cell of {} and {} {}", matrix_.devices[a].label,
                                    matrix_.devices[b].label, fault));
        };
        if (cell != matrix_.at(b, a))
          refuse(fmt::format("differs from that on line {}", rows_[b].number));
        if ((cell.crossing == Crossing::kSelf) != (a == b)) refuse(a == b ? "is not X" : "is X");
        if (cell.nvlinks > 0 && a >= matrix_.gpus) refuse("gives a NIC an NVLink");
      }
    }
  }

  const Source& source_;
  bool has_heading_ = false;
  int first_line_ = 0;
  std::vector<std::string> labels_;
  std::vector<Line> rows_;
  std::vector<std::string> fused_;
  GpuMatrix matrix_;
};

}  // namespace

bool has_gpu_matrix(std::span<const Line> head) {
  return std::ranges::any_of(head, [](const Line& line) {
    return is_first_gpu_row(line) || (has(line.text, "Affinity") && !columns_of(line).empty());
  });
}

GpuMatrix read_gpu_matrix(const Source& source, Sketch& sketch) {
  return MatrixReader{source}.read(sketch);
}

}  // namespace weft::topologies::imports
