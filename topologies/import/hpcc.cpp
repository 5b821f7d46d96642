/// The topology text of HPCC's and ASTRA-sim's ns-3, and SimAI's, which has a longer first line:
/// counts, the ids of the switches, then `a b rate delay error_rate` for each link.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/errors.h"
#include "core/quantity.h"
#include "topologies/import/format.h"

namespace weft::topologies::imports {
namespace {

/// The words of a file, which may be spread over lines in any way.
class Words {
 public:
  /// Starts at the first line that opens with two numbers.
  explicit Words(std::span<const Line> lines) : lines_(lines) {
    while (next_line()) {
      const auto words = words_of(rest_, 2);
      if (words.size() == 2 && natural(words[0]) && natural(words[1])) return;
    }
  }

  /// Of the last word taken.
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] std::string_view rest_of_line() const { return rest_; }
  [[nodiscard]] std::span<const Line> later_lines() const { return lines_; }
  /// Moves on if this line is used up. False at the end of the file.
  bool more() { return !rest_.empty() || next_line(); }
  /// Empty at the end of the line.
  std::string_view take() { return take_word(rest_); }
  /// `part` is one of the rest of the line.
  void skip_past(std::string_view part) { rest_ = {part.end(), rest_.end()}; }

 private:
  bool next_line() {
    rest_ = {};
    if (lines_.empty()) return false;
    line_ = lines_[0].number;
    rest_ = trimmed(lines_[0].text.substr(0, lines_[0].text.find('#')));
    lines_ = lines_.subspan(1);
    return true;
  }

  std::span<const Line> lines_;
  std::string_view rest_;
  int line_ = 0;
};

constexpr std::size_t kLongestLinkRow = 1024;

bool looks_like_link(std::string_view text) {
  const auto words = quantities_of(text.substr(0, kLongestLinkRow), 6);
  return words.size() == 5 && natural(words[0]) && natural(words[1]) && !natural(words[2]);
}

bool is_hpcc(std::span<const Line> head) {
  const auto counts = words_of(Words{head}.rest_of_line(), 4);
  return (counts.size() == 3 && natural(counts[2])) ||
         std::ranges::any_of(head, looks_like_link, &Line::text);
}

bool is_simai(std::span<const Line> head) {
  const auto counts = words_of(Words{head}.rest_of_line(), 7);
  // The type of GPU may be a number, but the rows of HPCC's flow files are six numbers too.
  return counts.size() == 6 &&
         (!natural(counts[5]) || std::ranges::any_of(head, looks_like_link, &Line::text)) &&
         std::all_of(counts.begin(), counts.end() - 1,
                     [](std::string_view word) { return natural(word).has_value(); });
}

class LinkListReader {
 public:
  LinkListReader(const Source& source, Sketch& sketch)
      : source_(source), sketch_(sketch), words_(source.lines()), first_line_(words_.line()) {}

  void read_hpcc() {
    if (words_of(words_.rest_of_line(), 4).size() != 3) {
      source_.refuse(first_line_, "the counts are missing; start with `nodes switches links`");
    }
    const auto nodes = integer("the count of nodes", 1, kMostSketchNodes);
    const auto switches = integer("the count of switches", 0, nodes);
    const auto links = integer("the count of links", 1, kMostSketchCables);
    read_nodes(nodes, 0, switches);
    sketch_.assume("Node n of the file is host hn or switch sn.");
    read_links(links);
  }

  void read_simai() {
    const auto nodes = integer("the count of nodes", 1, kMostSketchNodes);
    const auto gpus = integer("the count of GPUs in a server", 0, kMostSketchNodes);
    const auto chips = integer("the count of NVSwitches", 0, nodes);
    const auto switches = integer("the count of switches", 0, nodes - chips);
    const auto links = integer("the count of links", 1, kMostSketchCables);
    sketch_.assume(fmt::format("The type of GPU, {}, plays no part.", shown(words_.take())));
    read_nodes(nodes, chips, switches);
    sketch_.assume("Node n of the file is host hn, NVSwitch nvn or switch sn.");
    std::int64_t gpu = 0;
    for (std::int64_t id = 0; id < nodes && gpus > 0; ++id) {
      if (sketch_.node(id).role == Role::kHost) sketch_.node(id).server = gpu++ / gpus;
    }
    read_links(links);
    if (!std::ranges::all_of(sketch_.cables(), is_cable, &Cable::protocol)) {
      sketch_.assume(
          "Links at an NVSwitch or inside a server have NVLink's framing and credits, where SimAI "
          "has Ethernet's. The NVSwitches only forward, with no NVLS.");
    }
  }

 private:
  std::int64_t integer(std::string_view what, std::int64_t low, std::int64_t high) {
    return source_.integer(words_.line(), words_.take(), what, low, high);
  }

  [[nodiscard]] std::size_t node_id(std::string_view word, std::string_view what) const {
    return source_.integer(words_.line(), word, what, 0, std::ssize(sketch_.nodes()) - 1);
  }

  void expect(std::string_view what, std::int64_t found, std::int64_t wanted, bool is_there) const {
    if (is_there) return;
    source_.refuse(words_.line(),
                   fmt::format("the {} end after {}, but line {} counts {}; add the rest or mend "
                               "the count",
                               what, found, first_line_, wanted));
  }

  /// The ids of the NVSwitches come before those of the other switches.
  void read_nodes(std::int64_t nodes, std::int64_t chips, std::int64_t others) {
    const std::int64_t switches = chips + others;
    for (std::int64_t id = 0; id < nodes; ++id) {
      sketch_.add({.name = fmt::format("h{}", id), .line = first_line_});
    }
    for (std::int64_t i = 0; i < switches; ++i) {
      expect("switch ids", i, switches, words_.more() && !looks_like_link(words_.rest_of_line()));
      const std::size_t id = node_id(words_.take(), "a switch's id");
      const Role role = i < chips ? Role::kScaleUpSwitch : Role::kSwitch;
      if (std::exchange(sketch_.node(id).role, role) != Role::kHost) {
        source_.refuse(words_.line(), fmt::format("switch {} is listed twice; remove one", id));
      }
      sketch_.node(id).name = fmt::format("{}{}", i < chips ? "nv" : "s", id);
    }
    if (!words_.rest_of_line().empty() && !looks_like_link(words_.rest_of_line())) {
      source_.refuse(words_.line(), fmt::format("there are more switch ids than the {} that line "
                                                "{} counts; remove the rest or mend the count",
                                                switches, first_line_));
    }
  }

  void read_links(std::int64_t links) {
    for (std::int64_t i = 0; i < links; ++i) {
      expect("links", i, links, words_.more());
      read_link();
    }
    sketch_.assume_of("Parallel links all carry traffic, where ns-3 routes over only the last",
                      parallel_);
    if (const auto surplus =
            std::ranges::count_if(words_.later_lines(), looks_like_link, &Line::text)) {
      sketch_.assume(
          fmt::format("The count of {} links governs, as in ns-3; further rows were "
                      "left out ({}).",
                      links, surplus));
    }
    sketch_.skip_outside(first_line_, words_.line());
  }

  void read_link() {
    const auto fields = quantities_of(words_.rest_of_line().substr(0, kLongestLinkRow), 6);
    if (fields.size() < 5 || (fields.size() > 5 && !natural(fields[5]))) {
      source_.refuse(words_.line(),
                     fmt::format("'{}' is not a link; write it like `0 4 100Gbps 1000ns 0`, or "
                                 "mend the count on line {}",
                                 shown(trimmed(words_.rest_of_line())), first_line_));
    }
    words_.skip_past(fields[4]);
    Cable cable{.a = node_id(fields[0], "a node's id"),
                .b = node_id(fields[1], "a node's id"),
                .line = words_.line()};
    try {
      cable.rate = parse_rate(with_unit(fields[2], "bps"));
      cable.delay = parse_time(with_unit(fields[3], "s"));
      cable.loss = parse_real(shown(fields[4]));
    } catch (const InputError& error) {
      source_.refuse(cable.line, error.what());
    }
    if (cable.loss < 0 || cable.loss > 1) {
      source_.refuse(cable.line, fmt::format("the error rate {} is out of range; give one from 0 "
                                             "to 1",
                                             cable.loss));
    }
    if (is_scale_up(sketch_.node(cable.a), sketch_.node(cable.b)))
      cable.protocol = Protocol::kScaleUp;
    if (!pairs_.insert(std::minmax(cable.a, cable.b)).second) {
      parallel_.push_back(fmt::format("line {}", cable.line));
    }
    sketch_.connect(cable);
  }

  static bool is_scale_up(const SketchNode& a, const SketchNode& b) {
    return a.role == Role::kScaleUpSwitch || b.role == Role::kScaleUpSwitch ||
           (a.server && a.server == b.server);
  }

  /// ns-3 reads a bare number in the base unit.
  static std::string with_unit(std::string_view word, const char* unit) {
    return shown(word) + (is_digit(word.back()) ? unit : "");
  }

  const Source& source_;
  Sketch& sketch_;
  Words words_;
  int first_line_;
  std::set<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<std::string> parallel_;
};

}  // namespace

const Format kHpcc{"hpcc", is_hpcc, [](const Source& source, Sketch& sketch) {
                     LinkListReader{source, sketch}.read_hpcc();
                   }};
const Format kSimAi{"simai", is_simai, [](const Source& source, Sketch& sketch) {
                      LinkListReader{source, sketch}.read_simai();
                    }};

}  // namespace weft::topologies::imports
