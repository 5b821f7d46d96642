#include "topologies/import/sketch.h"

#include <fmt/core.h>

#include <utility>

#include "core/quantity.h"
#include "topologies/graph.h"

namespace weft::topologies::imports {

void Sketch::check_nodes(std::size_t count, int line) const {
  if (std::cmp_less_equal(count, kMostSketchNodes)) return;
  source_.refuse(line,
                 fmt::format("this is past the limit of {} nodes; import a part of the fabric",
                             kMostSketchNodes));
}

void Sketch::check_cables(std::size_t count, int line) const {
  if (std::cmp_less_equal(count, kMostSketchCables)) return;
  source_.refuse(line,
                 fmt::format("this is past the limit of {} links; import a part of the fabric",
                             kMostSketchCables));
}

std::size_t Sketch::add(SketchNode node) {
  check_nodes(nodes_.size() + 1, node.line);
  nodes_.push_back(std::move(node));
  return nodes_.size() - 1;
}

void Sketch::connect(const Cable& cable) {
  check_cables(cables_.size() + 1, cable.line);
  const auto check = [&](std::string_view what, auto value, auto limits) {
    if (!value || (*value >= limits.low && *value <= limits.high)) return;
    source_.refuse(cable.line,
                   fmt::format("the {} {} is out of range; give one from {} to {}", what,
                               to_text(*value), to_text(limits.low), to_text(limits.high)));
  };
  check("rate", cable.rate, kLinkRates);
  check("delay", cable.delay, kLinkDelays);
  cables_.push_back(cable);
}

void Sketch::assume_of(std::string_view what, std::span<const std::string> items) {
  assume_of(what, items, items.size());
}

void Sketch::assume_of(std::string_view what, std::span<const std::string> first, std::size_t all) {
  if (all == 0) return;
  std::string sentence = fmt::format("{} ({}): ", what, all);
  for (std::size_t i = 0; i < std::min(all, kExamples); ++i) {
    sentence += (i == 0 ? "" : ", ") + shown(first[i]);
  }
  if (all > kExamples) sentence += fmt::format(" and {} more", all - kExamples);
  assume(sentence + ".");
}

void Sketch::skip_outside(int first, int last) {
  std::vector<std::string> examples;
  std::size_t skipped = 0;
  for (const Line& line : source_.lines()) {
    if (line.number >= first && line.number <= last) continue;
    if (++skipped <= kExamples) examples.push_back(std::to_string(line.number));
  }
  assume_of("Lines above or below the topology were skipped", examples, skipped);
}

}  // namespace weft::topologies::imports
