/// Slurm's `topology.conf`, and the output of `scontrol show topology`: each switch, block or ring
/// with its children.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "core/quantity.h"
#include "topologies/import/format.h"
#include "topologies/import/slurm_wiring.h"

namespace weft::topologies::imports {
namespace {

struct SlurmPlugin {
  /// The key that opens its lines.
  std::string_view key;
  void (*wire)(std::span<const SlurmEntry>, Sketch&);
};

constexpr auto kSlurmPlugins = std::to_array<SlurmPlugin>({{"switchname", wire_slurm_tree},
                                                           {"blockname", wire_slurm_blocks},
                                                           {"ringname", wire_slurm_rings}});

constexpr auto kSlurmKeys = std::to_array<std::string_view>(
    {"switchname", "switches", "nodes", "linkspeed", "level", "blockname", "blockindex",
     "blocksize", "blocksizes", "blocklevels", "aggregatedblock", "ringname", "ringindex",
     "ringsize"});

std::string first_key(std::string_view text) {
  const std::size_t equals = text.find('=');
  return equals == std::string_view::npos ? "" : lower_case(trimmed(text.substr(0, equals)));
}

bool opens_slurm_entry(const Line& line) {
  return std::ranges::count(kSlurmPlugins, first_key(line.text), &SlurmPlugin::key) > 0;
}

bool opens_slurm_yaml(const Line& line) { return trimmed(line.text).starts_with("- topology:"); }

bool is_slurm(std::span<const Line> head) {
  return std::ranges::any_of(
      head, [](const Line& line) { return opens_slurm_entry(line) || opens_slurm_yaml(line); });
}

bool is_include(std::string_view text) {
  const auto words = words_of(text, 3);
  return words.size() == 2 && lower_case(words[0]) == "include";
}

/// Also a line whose first key is misspelt, which must not pass for text below the topology.
bool is_slurm_line(const Line& line) {
  const std::string text = lower_case(line.text.substr(0, line.text.find('#')));
  return std::ranges::count(kSlurmKeys, first_key(text)) > 0 || has(text, "nodes=") ||
         has(text, "switches=") || is_include(text);
}

class SlurmReader {
 public:
  SlurmReader(const Source& source, Sketch& sketch) : source_(source), sketch_(sketch) {}

  void read() {
    const auto entries = source_.body(opens_slurm_entry);
    if (entries.empty()) {
      source_.refuse(source_.body(opens_slurm_yaml).front().number,
                     "Slurm's topology.yaml is not read; give the output of `scontrol show "
                     "topology`");
    }
    plugin_ = *std::ranges::find(kSlurmPlugins, first_key(entries.front().text), &SlurmPlugin::key);
    read_lines();
    plugin_.wire(entries_, sketch_);
  }

 private:
  void read_lines() {
    const auto body = source_.body(is_slurm_line);
    const Line* const end = std::to_address(source_.lines().end());
    int last = 0;
    for (const Line* line = body.data(); line <= &body.back(); ++line) {
      const int first = line->number;
      std::string text;
      for (;; ++line) {
        const std::string_view piece = line->text.substr(0, line->text.find('#'));
        text += text.ends_with(',') ? trimmed(piece) : piece;
        text.erase(text.find_last_not_of(" \t") + 1);
        if (!text.ends_with('\\')) break;
        text.pop_back();
        // A blank line or a comment ends what a backslash continued.
        if (line + 1 == end || line[1].number != line->number + 1) break;
      }
      last = line->number;
      read_entry(first, text);
    }
    sketch_.skip_outside(body.front().number, last);
  }

  void read_entry(int line, std::string_view text) {
    if (is_include(text))
      source_.refuse(line, "Include is not followed; put that file's text here");
    auto values = pairs_of(line, text);
    // Sizes, and groups of blocks that have been listed already.
    const std::string key = first_key(text);
    if (key == "blocksizes" || key == "blocklevels" || key == "aggregatedblock") return;
    SlurmEntry entry{line, values[std::string{plugin_.key}], values["nodes"], values["switches"]};
    if (entry.name.empty()) {
      source_.refuse(line,
                     "this line lacks the name that the others start with; give all of them "
                     "SwitchName=, or all BlockName=, or all RingName=");
    }
    if (has(entry.name, "["))
      source_.refuse(line, "this is a list of names; give each its own line");
    // `scontrol` adds Level, and lists under Nodes all that are below a switch.
    if (values.contains("level") && !entry.switches.empty()) entry.nodes.clear();
    if (!entry.switches.empty() && (!entry.nodes.empty() || plugin_.wire != wire_slurm_tree)) {
      source_.refuse(line, "Slurm allows Switches only on a switch without Nodes; split it in two");
    }
    if (values.contains("linkspeed")) {
      entry.speed = source_.integer(line, values["linkspeed"], "LinkSpeed", 0, UINT32_MAX);
    }
    sketch_.check_nodes(entries_.size() + 1, line);
    const auto [first, is_new] = lines_.emplace(entry.name, line);
    if (!is_new) {
      source_.refuse(line, fmt::format("{} is defined on line {} too; keep one", shown(entry.name),
                                       first->second));
    }
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] std::map<std::string, std::string> pairs_of(int line, std::string_view text) const {
    std::map<std::string, std::string> pairs;
    while (!(text = trimmed(text)).empty()) {
      const std::string key = first_key(text);
      if (std::ranges::count(kSlurmKeys, key) == 0) {
        source_.refuse(line, fmt::format("cannot read '{}'; write SwitchName=, Nodes=, Switches= "
                                         "or LinkSpeed=, with no space inside a list",
                                         shown(text)));
      }
      text = trimmed(text.substr(text.find('=') + 1));
      std::string_view value;
      if (text.starts_with('"')) {
        const std::size_t close = text.find('"', 1);
        if (close == std::string_view::npos) source_.refuse(line, "a quote is open; close it");
        value = text.substr(1, close - 1);
        text.remove_prefix(close + 1);
      } else if (std::ranges::count(kSlurmKeys, first_key(text)) == 0) {
        value = take_word(text);
      }
      if (!pairs.emplace(key, value == "(null)" ? "" : value).second) {
        source_.refuse(line, fmt::format("{}= is given twice; keep one, and give each switch its "
                                         "own line",
                                         key));
      }
    }
    return pairs;
  }

  const Source& source_;
  Sketch& sketch_;
  SlurmPlugin plugin_{};
  std::vector<SlurmEntry> entries_;
  /// By name.
  std::unordered_map<std::string, int> lines_;
};

}  // namespace

const Format kSlurm{"slurm", is_slurm, [](const Source& source, Sketch& sketch) {
                      SlurmReader{source, sketch}.read();
                    }};

}  // namespace weft::topologies::imports
