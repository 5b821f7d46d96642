/// htsim's `.topo`: a fat tree of two or three tiers, given by its radices and speeds.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/quantity.h"
#include "topologies/import/format.h"

namespace weft::topologies::imports {
namespace {

struct TopoKey {
  std::string_view name;
  std::int64_t low;
  std::int64_t high;
  bool in_tier = true;
};

constexpr std::size_t kMostUnknownKeys = 1000;

constexpr std::array kTopoKeys{
    TopoKey{"Nodes", 1, kMostSketchNodes, false},
    TopoKey{"Tiers", 2, 3, false},
    TopoKey{"Podsize", 1, kMostSketchNodes, false},
    TopoKey{"Tier", 0, 2},
    TopoKey{"Downlink_speed_Gbps", 1, 100'000},
    TopoKey{"Downlink_Latency_ns", 0, 1'000'000'000},
    TopoKey{"Switch_Latency_ns", 0, 1'000'000'000},
    TopoKey{"Radix_Down", 1, kMostSketchNodes},
    TopoKey{"Radix_Up", 0, kMostSketchNodes},
    TopoKey{"Oversubscribed", 1, kMostSketchNodes},
    TopoKey{"Bundle", 1, kMostSketchNodes},
    TopoKey{"Queue_Down", 0, std::int64_t{1} << 40},
    TopoKey{"Queue_Up", 0, std::int64_t{1} << 40},
};

const TopoKey* topo_key(const Line& line) {
  std::string_view text = line.text;
  const std::string_view word = take_word(text);
  const auto* key = std::ranges::find_if(kTopoKeys, [&](const TopoKey& known) {
    return known.name.size() == word.size() && lower_case(known.name) == lower_case(word);
  });
  return key == kTopoKeys.end() ? nullptr : key;
}

/// Prose may start with `Nodes` or `Tier` too.
bool is_topo_setting(const Line& line) {
  const TopoKey* key = topo_key(line);
  if (key == nullptr) return false;
  const auto words = words_of(line.text, 3);
  return words.size() < 3 || has(key->name, "_") || natural(words[1]);
}

bool is_htsim(std::span<const Line> head) {
  return std::ranges::count_if(head, is_topo_setting) >= 2;
}

/// The header, or the lines of one tier.
struct TopoBlock {
  int line = 0;
  std::map<std::string_view, std::int64_t> values;

  [[nodiscard]] std::int64_t get(std::string_view key, std::int64_t otherwise) const {
    const auto found = values.find(key);
    return found == values.end() ? otherwise : found->second;
  }
};

class FatTreeReader {
 public:
  FatTreeReader(const Source& source, Sketch& sketch) : source_(source), sketch_(sketch) {}

  void read() {
    read_blocks();
    const auto hosts = need(header_, "Nodes");
    const bool has_core = need(header_, "Tiers") == 3;
    const auto pods = divide(header_, hosts, "Nodes", need(header_, "Podsize"), "Podsize");
    const auto tors_per_pod =
        divide(tier(0), hosts / pods, "Podsize", need(tier(0), "Radix_Down"), "Radix_Down");
    if (tier(0).get("Bundle", 1) != 1) {
      source_.refuse(tier(0).line, "htsim gives a host one link; remove Bundle from tier 0");
    }
    // As in htsim, speeds and oversubscription decide the count of switches, and not Radix_Up.
    const auto tor_uplinks = uplinks(0, hosts);
    const auto aggs_per_pod = divide(tier(1), tor_uplinks, "the count of links from tier 0",
                                     pods * need(tier(1), "Radix_Down"), "pods times Radix_Down");

    add_nodes("h", hosts, Role::kHost, header_);
    const auto tor0 = add_nodes("tor", pods * tors_per_pod, Role::kSwitch, tier(0));
    const auto agg0 = add_nodes("agg", pods * aggs_per_pod, Role::kSwitch, tier(1));
    const auto hosts_per_tor = hosts / pods / tors_per_pod;
    for (std::int64_t host = 0; host < hosts; ++host) join(0, host, tor0 + host / hosts_per_tor);
    const auto reached = has_core ? aggs_per_pod : pods * aggs_per_pod;
    for (std::int64_t tor = 0; tor < pods * tors_per_pod; ++tor) {
      const auto first = agg0 + (has_core ? tor / tors_per_pod * aggs_per_pod : 0);
      for (std::int64_t agg = 0; agg < reached; ++agg) join(1, tor0 + tor, first + agg);
    }
    if (has_core || pods == 1) insist(0, "Radix_Up", aggs_per_pod * tier(1).get("Bundle", 1));
    compare(0, "Radix_Up", reached * tier(1).get("Bundle", 1));
    compare(1, "Radix_Down", (has_core ? 1 : pods) * tors_per_pod * tier(1).get("Bundle", 1));
    if (has_core) add_core(pods, aggs_per_pod, agg0, uplinks(1, tor_uplinks));
  }

 private:
  void read_blocks() {
    const auto body = source_.body(is_topo_setting);
    header_.line = body.front().number;
    TopoBlock* block = &header_;
    std::vector<std::string> unknown;
    std::vector<std::string> queues;
    for (const Line& line : body) {
      const TopoKey* key = topo_key(line);
      if (key == nullptr) {
        if (unknown.size() == kMostUnknownKeys) {
          source_.refuse(line.number, "too many lines have no key of htsim's; remove them");
        }
        unknown.push_back(fmt::format("'{}' on line {}", words_of(line.text, 1)[0], line.number));
        continue;
      }
      const auto value = value_of(line, *key);
      if (key->name == "Tier") {
        block = &tiers_.at(value);
        block->line = line.number;
      } else if (key->in_tier == (block == &header_)) {
        source_.refuse(line.number, fmt::format("{} is out of place; move it {} a Tier line",
                                                key->name, key->in_tier ? "below" : "above"));
      } else if (!block->values.emplace(key->name, value).second) {
        source_.refuse(line.number, fmt::format("{} is given twice; keep one", key->name));
      } else if (key->name.starts_with("Queue")) {
        queues.push_back(fmt::format("line {}", line.number));
      }
    }
    sketch_.assume_of("Unknown keys were skipped, as htsim skips them", unknown);
    sketch_.assume_of("Queue sizes give way to the shared `switch.buffer`", queues);
    sketch_.skip_outside(body.front().number, body.back().number);
  }

  [[nodiscard]] std::int64_t value_of(const Line& line, const TopoKey& key) const {
    std::string_view text = line.text.substr(0, line.text.find('#'));
    take_word(text);
    return source_.integer(line.number, trimmed(text), key.name, key.low, key.high);
  }

  [[nodiscard]] const TopoBlock& tier(int index) const {
    if (tiers_.at(index).line == 0) {
      source_.refuse(header_.line, fmt::format("there is no `Tier {}`; add its block", index));
    }
    return tiers_.at(index);
  }

  [[nodiscard]] std::int64_t need(const TopoBlock& block, std::string_view key) const {
    if (!block.values.contains(key)) {
      source_.refuse(block.line, fmt::format("the block that starts here lacks {}; add it", key));
    }
    return block.values.at(key);
  }

  [[nodiscard]] std::int64_t divide(const TopoBlock& block, std::int64_t whole,
                                    std::string_view whole_name, std::int64_t part,
                                    std::string_view part_name) const {
    if (whole > 0 && whole % part == 0) return whole / part;
    source_.refuse(block.line, fmt::format("{} ({}) is not a multiple of {} ({}); change one",
                                           whole_name, whole, part_name, part));
  }

  [[nodiscard]] std::int64_t uplinks(int index, std::int64_t downlinks) const {
    return divide(
        tier(index), downlinks * need(tier(index), "Downlink_speed_Gbps"),
        "this tier's Gbps from below",
        need(tier(index + 1), "Downlink_speed_Gbps") * tier(index).get("Oversubscribed", 1),
        "an uplink's Gbps times Oversubscribed");
  }

  /// htsim stops at such a contradiction too.
  void insist(int index, std::string_view key, std::int64_t wired) const {
    if (need(tier(index), key) == wired) return;
    source_.refuse(tier(index).line,
                   fmt::format("{} is {}, but the other values give {}; check it, Oversubscribed, "
                               "and the next tier's Radix_Down and Bundle",
                               key, need(tier(index), key), wired));
  }

  void compare(int index, std::string_view key, std::int64_t wired) {
    if (need(tier(index), key) == wired) return;
    sketch_.assume(fmt::format("Tier {} has {} {}, but the other values give {}, which was used.",
                               index, key, need(tier(index), key), wired));
  }

  void add_core(std::int64_t pods, std::int64_t aggs_per_pod, std::int64_t agg0,
                std::int64_t agg_uplinks) {
    const auto bundle = tier(2).get("Bundle", 1);
    const auto cores = divide(tier(2), agg_uplinks, "the count of links from tier 1",
                              need(tier(2), "Radix_Down"), "Radix_Down");
    const auto reached = divide(tier(2), cores, "the count of switches in tier 2", aggs_per_pod,
                                "that of a pod's in tier 1");
    insist(1, "Radix_Up", reached * bundle);
    const auto core0 = add_nodes("core", cores, Role::kSwitch, tier(2));
    for (std::int64_t agg = 0; agg < pods * aggs_per_pod; ++agg) {
      for (std::int64_t step = 0; step < reached; ++step) {
        join(2, agg0 + agg, core0 + agg % aggs_per_pod + step * aggs_per_pod);
      }
    }
    compare(2, "Radix_Down", pods * bundle);
  }

  /// Returns the index of the first.
  std::int64_t add_nodes(std::string_view prefix, std::int64_t count, Role role,
                         const TopoBlock& block) {
    const auto first = std::ssize(sketch_.nodes());
    for (std::int64_t i = 0; i < count; ++i) {
      sketch_.add({.name = fmt::format("{}{}", prefix, i),
                   .role = role,
                   .line = block.line,
                   .latency = nanoseconds(block.get("Switch_Latency_ns", 0))});
    }
    return first;
  }

  void join(int upper_tier, std::size_t lower, std::size_t upper) {
    const TopoBlock& block = tier(upper_tier);
    for (std::int64_t i = 0; i < block.get("Bundle", 1); ++i) {
      sketch_.connect({.a = lower,
                       .b = upper,
                       .line = block.line,
                       .rate = gbps(need(block, "Downlink_speed_Gbps")),
                       .delay = nanoseconds(need(block, "Downlink_Latency_ns"))});
    }
  }

  const Source& source_;
  Sketch& sketch_;
  TopoBlock header_;
  std::array<TopoBlock, 3> tiers_;
};

}  // namespace

const Format kHtsim{"htsim", is_htsim, [](const Source& source, Sketch& sketch) {
                      FatTreeReader{source, sketch}.read();
                    }};

}  // namespace weft::topologies::imports
