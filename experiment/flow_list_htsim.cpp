/// htsim's connection matrix: counts, lines like `0->1 id 1 start 0 size 2000000`, and triggers.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/quantity.h"
#include "experiment/flow_list.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;
using namespace std::string_view_literals;

constexpr std::string_view kArrow = "->";

bool is_connection(const DataLine& line) {
  const std::size_t arrow = line.text.find(kArrow);
  return arrow != std::string_view::npos &&
         text::natural(text::trimmed(line.text.substr(0, arrow)));
}

/// Such as `Connections 128`.
bool is_matrix_count(const DataLine& line) {
  const auto words = text::words_of(line.text, 3);
  if (words.size() != 2 || !text::natural(words[1])) return false;
  const std::string name = lower_case(words[0]);
  return name == "nodes" || name == "connections" || name == "triggers" || name == "failures";
}

/// Has keys and numbers as a connection or trigger does, though it may be mistyped.
bool has_matrix_keys(const DataLine& line) {
  constexpr std::size_t kMostWords = 32;
  const auto words = text::words_of(line.text, kMostWords);
  int keys = text::has(line.text, kArrow) ? 1 : 0;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const bool has_number = text::natural(words[index].substr(0, 1)).has_value();
    if (has_number && is_among(words[index - 1], "id start trigger size")) ++keys;
  }
  return keys >= 2 || (keys == 1 && is_among(words[0], "trigger"));
}

class MatrixReader {
 public:
  explicit MatrixReader(FlowListing& listing)
      : listing_(listing), file_(listing.file), list_(listing.list) {}

  void read() {
    list_.chains.reserve(list_.flows.capacity());
    bool has_begun = false;
    for (const DataLine& line : file_.lines()) {
      line_ = line.number;
      rest_ = line.text.substr(0, line.text.find('#'));
      // What comes before the counts is a title.
      has_begun =
          has_begun || is_connection(line) || is_matrix_count(line) || has_matrix_keys(line);
      if (has_begun) read_line(line);
    }
    check_count("connections", list_.flows.size());
    for (const auto& [id, known] : triggers_) {
      if (known.is_defined) continue;
      file_.refuse(known.line,
                   fmt::format("trigger {0} is not defined; add a line like `trigger id "
                               "{0} oneshot`",
                               id));
    }
    check_count("triggers", triggers_.size());
  }

 private:
  struct Known {
    std::uint32_t place = 0;
    /// Of its definition, or else of its first use.
    int line = 0;
    bool is_defined = false;
  };
  struct Count {
    std::int64_t value = 0;
    int line = 0;
  };

  [[noreturn]] void refuse(std::string_view message) const { file_.refuse(line_, message); }
  std::string take_key() { return lower_case(text::take_word(rest_)); }
  std::int64_t take_integer(std::string_view what, std::int64_t low) {
    return file_.integer(line_, text::take_word(rest_), what, low, (std::int64_t{1} << 32) - 1);
  }

  /// The next word, with the one after it if that is its unit.
  std::string_view take_quantity(bool (*is_unit)(std::string_view)) {
    const std::string_view number = text::take_word(rest_);
    std::string_view after = rest_;
    const std::string_view next = text::take_word(after);
    // It takes an exception to learn that these two keys are no units.
    if (next == "size" || next == "id" || !is_unit(next)) return number;
    rest_ = after;
    return {number.begin(), next.end()};
  }

  void read_line(const DataLine& line) {
    if (is_connection(line)) return read_connection();
    const std::string key = take_key();
    if (is_matrix_count(line)) {
      counts_[key] = {take_integer("the count", 0), line_};
    } else if (key == "trigger") {
      read_trigger();
    } else if (key == "failure") {
      refuse("failures are not read from here; remove the line, and add the link under `faults`");
    } else {
      refuse(
          fmt::format("'{}' is no connection or trigger; write it like `0->1 id 1 start 0 size "
                      "2000000`, or start it with #",
                      text::shown(text::trimmed(line.text))));
    }
  }

  void check_count(const std::string& name, std::size_t found) const {
    const auto count = counts_.find(name);
    if (count == counts_.end() || std::cmp_equal(count->second.value, found)) return;
    file_.refuse(count->second.line,
                 fmt::format("this counts {} {}, but the file has {}; mend the count, or check "
                             "that the file is whole",
                             count->second.value, name, found));
  }

  Known& take_trigger() {
    const auto [entry, is_new] =
        triggers_.try_emplace(take_integer("a trigger's id", 1),
                              Known{static_cast<std::uint32_t>(list_.triggers.size()), line_});
    if (is_new) list_.triggers.emplace_back();
    return entry->second;
  }

  void read_connection() {
    const std::size_t arrow = rest_.find(kArrow);
    const std::string_view from = text::trimmed(rest_.substr(0, arrow));
    rest_.remove_prefix(arrow + kArrow.size());
    const std::string to = std::to_string(take_integer("the receiver", 0));
    ListedFlow flow{.line = line_};
    ListedChain& chain = list_.chains.emplace_back();
    given_.clear();
    for (std::string key = take_key(); !key.empty(); key = take_key()) {
      if (std::ranges::count(given_, key) > 0) refuse(fmt::format("{} comes twice; keep one", key));
      read_value(given_.emplace_back(key), flow, chain);
    }
    if (std::ranges::count(given_, "size"sv) == 0)
      refuse("the size is missing; add `size 2000000`");
    if ((std::ranges::count(given_, "start"sv) > 0) == chain.trigger.has_value()) {
      refuse("a flow needs either a start or a trigger; give one, like `start 0` or `trigger 1`");
    }
    listing_.add(from, to, flow);
  }

  void read_value(std::string_view key, ListedFlow& flow, ListedChain& chain) {
    if (key == "size") {
      flow.size = at_line(file_, line_, [&] { return size_in(take_quantity(is_byte_unit)); });
    } else if (key == "start") {
      flow.start =
          at_line(file_, line_, [&] { return time_in(take_quantity(is_time_unit), "ps"); });
    } else if (key == "trigger") {
      chain.trigger = take_trigger().place;
    } else if (key == "send_done_trigger") {
      chain.when_sent = take_trigger().place;
    } else if (key == "recv_done_trigger") {
      chain.when_received = take_trigger().place;
    } else if (key == "id" || key == "prio") {
      // htsim's `prio` is a rank among a receiver's flows, and no class of Ethernet.
      take_integer(key, 0);
    } else {
      refuse(
          fmt::format("'{}' is unknown; use id, start, trigger, size, prio, send_done_trigger or "
                      "recv_done_trigger",
                      text::shown(key)));
    }
  }

  void read_trigger() {
    constexpr std::string_view kAdvice =
        "write it like `trigger id 1 oneshot`, with multishot or `barrier count 4` as other kinds";
    Known* known = nullptr;
    std::string kind;
    std::optional<std::int64_t> count;
    for (std::string key = take_key(); !key.empty(); key = take_key()) {
      if (key == "id" && known == nullptr) {
        known = &take_trigger();
      } else if (key == "count" && !count) {
        count = take_integer("the count", 0);
      } else if (kind.empty() && (key == "oneshot" || key == "multishot" || key == "barrier")) {
        kind = key;
      } else {
        refuse(fmt::format("'{}' is out of place; {}", text::shown(key), kAdvice));
      }
    }
    if (known == nullptr || kind.empty() || (kind == "barrier" && count.value_or(0) == 0)) {
      refuse(fmt::format("the trigger lacks its id, kind or count; {}", kAdvice));
    }
    if (std::exchange(known->is_defined, true)) {
      refuse(fmt::format("line {} defines this trigger too; remove one", known->line));
    }
    known->line = line_;
    list_.triggers[known->place] = {kind == "barrier" ? *count : 1, kind == "multishot"};
  }

  FlowListing& listing_;
  const DataFile& file_;
  FlowList& list_;
  int line_ = 0;
  std::string_view rest_;
  /// The keys of the present connection.
  std::vector<std::string> given_;
  /// By id.
  std::map<std::int64_t, Known> triggers_;
  std::map<std::string, Count> counts_;
};

}  // namespace

bool read_htsim_flows(FlowListing& listing) {
  if (std::ranges::none_of(listing.file.lines(), is_connection)) return false;
  MatrixReader{listing}.read();
  return true;
}

}  // namespace weft::experiment
