#include "experiment/size_distribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/quantity.h"
#include "experiment/size_columns.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

constexpr std::size_t kMostSizePoints = 200'000;

}  // namespace

void SizeDistribution::add(Bytes size, std::string_view percent) {
  if (percent.ends_with('%')) {
    has_percent_signs_ = true;
    percent.remove_suffix(1);
  }
  const Point point{static_cast<double>(size.count()),
                    parse_real(plain_number(text::shown(percent)))};
  if (size < Bytes{} || size > kFlowSizes.high) {
    throw InputError(fmt::format("the size {} is out of range; use 0 to {}", size.count(),
                                 to_text(kFlowSizes.high)));
  }
  if (point.share < 0 || point.share > 100) {
    throw InputError(fmt::format(
        "{} is no percentage; give the size first, and then the percent of flows up to it",
        point.share));
  }
  if (!points_.empty() &&
      (point.size < points_.back().size || point.share < points_.back().share)) {
    throw InputError(
        "this point lies below the one before; order the points by size, and add the percentages "
        "up");
  }
  points_.push_back(point);
}

void SizeDistribution::complete() {
  if (points_.empty()) {
    throw InputError("there are no points; give a size and a cumulative percent for each");
  }
  const double whole = points_.back().share;
  if (whole != 100 && (whole != 1 || has_percent_signs_)) {
    throw InputError(fmt::format("the distribution ends at {}%; add a last point at 100", whole));
  }
  for (Point& point : points_) point.share /= whole;
  // The flows up to the first point all have its size.
  points_.insert(points_.begin(), {points_.front().size, 0});
  if (mean() < 1) throw InputError("the mean size is below one byte; give the sizes in bytes");
}

SizeDistribution SizeDistribution::read(const DataFile& file) {
  const auto lines = file.lines();
  if (lines.size() > kMostSizePoints) {
    file.refuse(lines[kMostSizePoints].number,
                fmt::format("this is past the limit of {} points; keep fewer, since the "
                            "distribution is linear between them",
                            kMostSizePoints));
  }
  SizeDistribution sizes;
  SizeColumns columns;
  const auto learn_from = [&](const DataLine& line) {
    const auto next = std::ranges::upper_bound(lines, line.number, {}, &DataLine::number);
    at_line(file, line.number,
            [&] { columns.learn_from(line.text, next == lines.end() ? "" : next->text); });
  };
  std::ranges::for_each(file.preamble(), learn_from);
  int last = 0;
  for (const DataLine& line : lines) {
    const Cells cells = columns.cells_in(line.text);
    if (cells.empty()) continue;
    if (last == 0 && &line - lines.data() < std::int64_t{kMostTitleLines} &&
        columns.is_heading(line.text)) {
      learn_from(line);
      continue;
    }
    last = line.number;
    if (cells.size() != 2) {
      file.refuse(last, fmt::format("'{}' is not a point; write a size and a cumulative percent, "
                                    "like `10000 15`",
                                    text::shown(line.text)));
    }
    at_line(file, last, [&] { sizes.add(size_in(cells[0], columns.unit()), cells[1]); });
  }
  at_line(file, last, [&] { sizes.complete(); });
  return sizes;
}

bool SizeDistribution::is_path(const Document& setting) {
  const std::string& word = setting.text();
  if (word.empty()) return false;
  const std::size_t point = word.rfind('.');
  const bool has_extension =
      point != std::string::npos && !starts_with_number(word.substr(point + 1));
  return !starts_with_number(word) || has_extension || word.find('/') != std::string::npos;
}

SizeDistribution SizeDistribution::of(const Document& setting, const std::string& key) {
  if (is_path(setting)) return read(read_data_file(setting.text(), key));
  SizeDistribution sizes;
  std::string place = key;
  try {
    if (setting.is_scalar()) {
      sizes.add(size_in(setting.text()), "100");
    } else if (!setting.is_list()) {
      throw InputError("give a file, one size, or points like [[1KB, 0], [10KB, 60], [1MB, 100]]");
    }
    for (const Document& point : setting.items()) {
      place = fmt::format("{}.{}", key, sizes.points_.size());
      const auto pair = point.items();
      if (pair.size() != 2 || !pair[0].is_scalar() || !pair[1].is_scalar()) {
        throw InputError(
            "a point is a size and a cumulative percent; write them like [[1KB, 0], [1MB, 100]]");
      }
      sizes.add(size_in(pair[0].text()), pair[1].text());
    }
    sizes.complete();
  } catch (const InputError& error) {
    throw SettingError(place, error.what());
  }
  return sizes;
}

double SizeDistribution::mean() const {
  double sum = 0;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    sum += (points_[i].share - points_[i - 1].share) * (points_[i].size + points_[i - 1].size) / 2;
  }
  return sum;
}

Bytes SizeDistribution::draw(Random& random) const {
  const double share = static_cast<double>(random.next() >> 11) * 0x1p-53;
  const auto high = std::ranges::upper_bound(points_, share, {}, &Point::share);
  const Point& low = *std::prev(high);
  const double part = (share - low.share) / (high->share - low.share);
  return std::max(kFlowSizes.low, Bytes{std::llround(low.size + part * (high->size - low.size))});
}

}  // namespace weft::experiment
