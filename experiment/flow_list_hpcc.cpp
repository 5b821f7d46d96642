/// The flow file of HPCC's ns-3: a count, then `src dst priority dport bytes start_seconds` for
/// each flow. The count governs, so whatever follows the last flow is left out.
#include <fmt/core.h>

#include <algorithm>

#include "experiment/flow_list.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

constexpr std::size_t kHpccColumns = 6;
/// HPCC's simulator and its traffic generator begin here.
constexpr Time kHpccOrigin = seconds(2);

bool opens_with_numbers(std::string_view row, std::size_t count) {
  row = row.substr(0, row.find('#'));
  while (count > 0 && text::natural(text::take_word(row))) --count;
  return count == 0;
}

/// A bare number must be whole, since `2.0` is a start in the wrong column.
Bytes hpcc_size_in(const DataFile& file, int line, std::string_view word) {
  if (!is_bare_number(word)) return at_line(file, line, [&] { return size_in(word); });
  return Bytes{file.integer(line, word, "the size in bytes", kFlowSizes.low.count(),
                            kFlowSizes.high.count())};
}

void add_hpcc_flow(FlowListing& listing, const DataLine& line, int count_line) {
  const DataFile& file = listing.file;
  const auto words = text::quantities_of(line.text, kHpccColumns + 1);
  if (words.size() != kHpccColumns || !opens_with_numbers(line.text, 2)) {
    file.refuse(
        line.number,
        fmt::format("'{}' is not a flow; write `src dst priority dport bytes start_seconds` "
                    "like `0 1 3 100 2000000 2.0`, or mend the count on line {}",
                    text::shown(text::trimmed(line.text)), count_line));
  }
  listing.add(words[0], words[1],
              {.line = line.number,
               .priority = file.integer(line.number, words[2], "the priority", 0, 7),
               .size = hpcc_size_in(file, line.number, words[4]),
               .start = at_line(file, line.number, [&] { return time_in(words[5], "s"); })});
}

}  // namespace

bool read_hpcc_flows(FlowListing& listing) {
  const DataFile& file = listing.file;
  const auto lines = file.lines();
  const auto head = file.head();
  const auto first = std::ranges::find_if(
      head, [](const DataLine& line) { return opens_with_numbers(line.text, 1); });
  if (first == head.end()) return false;
  const auto counts = text::words_of(first->text, kHpccColumns + 1);
  if (first == head.begin() && counts.size() == kHpccColumns &&
      opens_with_numbers(first->text, 5)) {
    file.refuse(first->number, "HPCC's flows need their count; add it on a line above this one");
  }
  const std::span<const DataLine> rows = lines.subspan(first - head.begin() + 1);
  if (counts.size() != 1 || rows.empty() || !opens_with_numbers(rows[0].text, 2)) {
    return false;
  }
  const std::int64_t count = *text::natural(counts[0]);
  FlowList& list = listing.list;
  list.origin = kHpccOrigin;
  for (const DataLine& line : rows.first(std::min<std::size_t>(rows.size(), count))) {
    add_hpcc_flow(listing, line, first->number);
    if (list.flows.back().start < kHpccOrigin) list.origin = Time{};
  }
  if (std::ssize(list.flows) < count) {
    file.refuse(rows.back().number,
                fmt::format("the flows end after {}, but line {} counts {}; add the rest or mend "
                            "the count",
                            list.flows.size(), first->number, count));
  }
  return true;
}

}  // namespace weft::experiment
