/// The output of `ibnetdiscover`: a record for each node with a line for each of its links, or with
/// `--ports` a row for each port.
#include <fmt/core.h>

#include <algorithm>

#include "core/quantity.h"
#include "topologies/import/format.h"
#include "topologies/import/infiniband.h"

namespace weft::topologies::imports {
namespace {

constexpr std::size_t kAbsent = std::string_view::npos;

std::optional<IbKind> kind_called(std::string_view word) {
  const std::string name = lower_case(word);
  if (name == "switch" || name == "sw") return IbKind::kSwitch;
  if (name == "ca" || name == "hca") return IbKind::kAdapter;
  if (name == "rt" || name == "router") return IbKind::kRouter;
  return std::nullopt;
}

IbKind kind_of_id(std::string_view id) {
  const std::string prefix = lower_case(id.substr(0, 2));
  if (prefix == "s-") return IbKind::kSwitch;
  return prefix == "r-" ? IbKind::kRouter : IbKind::kAdapter;
}

/// `Switch 36 "S-0002c9..." # "description" ...`
bool is_record(const Line& line) {
  const auto words = words_of(line.text, 3);
  return words.size() == 3 && natural(words[1]) && words[2][0] == '"' && kind_called(words[0]);
}

/// `[1](guid) "S-0002c9..."[17] # ... "description" lid 73 4xNDR`
bool is_record_link(const Line& line) {
  const std::string_view text = trimmed(line.text);
  return text.starts_with('[') && natural(text.substr(1, 1));
}

/// `CA 134 1 0x7cfe... 4x EDR - SW 1719 10 0x7cfe... ( 'description' - 'description' )`
bool is_port_row(const Line& line) {
  const auto words = words_of(line.text, 4);
  return words.size() >= 3 && words[0].size() == 2 && natural(words[1]) && natural(words[2]) &&
         kind_called(words[0]);
}

/// The GUIDs above a record, the headings of `--grouping`, and warnings from stderr.
bool says_nothing_of_links(const Line& line) {
  const std::string word = lower_case(words_of(line.text, 1)[0]);
  return has(word, "id=") || word == "chassis" || word == "non-chassis" || word == "hostname:" ||
         word == "ibwarn:" || has(word, ".c:");
}

/// A description may hold quotes of its own.
std::string_view between_outer(std::string_view text, char quote) {
  const std::size_t open = text.find(quote);
  const std::size_t close = text.rfind(quote);
  return open == close ? "" : text.substr(open + 1, close - open - 1);
}

class DiscoveryReader {
 public:
  DiscoveryReader(const Source& source, Sketch& sketch)
      : source_(source), sketch_(sketch), subnet_(sketch) {}

  void read() {
    const auto body = source_.body([](const Line& line) {
      return is_record(line) || is_record_link(line) || is_port_row(line) ||
             says_nothing_of_links(line);
    });
    for (const Line& line : body) {
      line_ = line;
      rest_ = trimmed(line.text);
      if (is_record_link(line)) {
        read_record_link();
      } else if (is_record(line)) {
        read_record();
      } else if (is_port_row(line)) {
        read_port_row();
      } else if (!says_nothing_of_links(line)) {
        refuse_line();
      }
    }
    subnet_.draw();
    sketch_.skip_outside(body.front().number, body.back().number);
  }

 private:
  [[noreturn]] void refuse_line() const {
    source_.refuse(line_.number,
                   fmt::format("cannot read '{}'; give ibnetdiscover's lines whole and unwrapped, "
                               "as `ibnetdiscover > FILE` saves them",
                               shown(trimmed(line_.text))));
  }

  /// Moves past the next `close`.
  std::string_view take_between(char open, char close) {
    const std::size_t start = rest_.find(open);
    const std::size_t end = start == kAbsent ? kAbsent : rest_.find(close, start + 1);
    if (end == kAbsent) refuse_line();
    const std::string_view inside = rest_.substr(start + 1, end - start - 1);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  [[nodiscard]] std::int64_t port_number(std::string_view word) const {
    return source_.integer(line_.number, word, "a port's number", 0, 255);
  }

  void read_record() {
    const IbKind kind = *kind_called(take_word(rest_));
    const std::string_view id = take_between('"', '"');
    record_ = subnet_.node(line_.number, id, kind, between_outer(rest_, '"'), true);
  }

  void read_record_link() {
    if (!record_) {
      source_.refuse(line_.number, "this link belongs to no node; add its Switch or Ca line above");
    }
    const auto port = port_number(take_between('[', ']'));
    const std::string_view id = take_between('"', '"');
    const auto peer_port = port_number(take_between('[', ']'));
    const auto peer =
        subnet_.node(line_.number, id, kind_of_id(id), between_outer(rest_, '"'), false);
    rest_.remove_prefix(rest_.find_last_of("\"#") + 1);
    const auto words = words_of(rest_, 8);
    const auto speed = std::ranges::find_if(words, [](std::string_view word) {
      return natural(word.substr(0, 1)) && word.find_first_of("xX") != kAbsent;
    });
    subnet_.link(line_.number, {*record_, port}, {peer, peer_port},
                 speed == words.end() ? "" : *speed);
  }

  void read_port_row() {
    const auto words = words_of(rest_.substr(0, rest_.find('\'')), 12);
    const std::string_view names = between_outer(rest_, '\'');
    if (words.size() < 6 || lower_case(words[3].substr(0, 2)) != "0x") refuse_line();
    const auto end_at = [&](std::size_t word, std::string_view name) {
      const auto kind = kind_called(words[word]);
      if (!kind) refuse_line();
      return Subnet::Port{subnet_.node(line_.number, words[word + 3], *kind, name, true),
                          port_number(words[word + 2])};
    };
    const std::size_t dash = std::ranges::find(words, "-") - words.begin();
    if (dash == words.size()) {
      if (!rest_.ends_with('\'')) refuse_line();
      end_at(0, names);
      return;
    }
    constexpr std::string_view kBetweenNames = "' - '";
    const std::size_t middle = names.find(kBetweenNames);
    if (dash != 6 || words.size() != 12 || middle == kAbsent) refuse_line();
    const auto from = end_at(0, names.substr(0, middle));
    const auto to = end_at(7, names.substr(middle + kBetweenNames.size()));
    subnet_.link(line_.number, from, to, std::string{words[4]}.append(words[5]));
  }

  const Source& source_;
  Sketch& sketch_;
  Subnet subnet_;
  Line line_;
  std::string_view rest_;
  std::optional<std::size_t> record_;
};

bool is_discovery(std::span<const Line> head) {
  return std::ranges::any_of(head,
                             [](const Line& line) { return is_record(line) || is_port_row(line); });
}

}  // namespace

const Format kIbnetdiscover{"ibnetdiscover", is_discovery,
                            [](const Source& source, Sketch& sketch) {
                              DiscoveryReader{source, sketch}.read();
                            }};

}  // namespace weft::topologies::imports
