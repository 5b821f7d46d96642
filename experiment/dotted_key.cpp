/// Follows keys such as `workload.0.size` through a document, to find a place or to set a value.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <optional>

#include "experiment/document.h"
#include "experiment/spelling.h"

namespace weft::experiment {
namespace {

/// Turns `workload[0].size` into `workload.0.size`.
std::string without_brackets(std::string_view key) {
  std::string dotted{key};
  std::erase(dotted, ']');
  std::ranges::replace(dotted, '[', '.');
  return dotted;
}

std::optional<std::size_t> as_index(std::string_view part) {
  std::size_t index = 0;
  const auto [rest, error] = std::from_chars(part.data(), part.data() + part.size(), index);
  if (error != std::errc{} || rest != part.data() + part.size()) return std::nullopt;
  return index;
}

struct Step {
  std::string_view part;
  std::string_view rest;
  const Document::Entry* entry = nullptr;
};

/// Splits at the first dot, or at a later one if `node` has a key, such as a host's name, with
/// dots.
Step first_step(const Document& node, std::string_view key) {
  const auto split_at = [&](std::size_t end) {
    const std::string_view part = key.substr(0, end);
    return Step{part, end < key.size() ? key.substr(end + 1) : "", node.find(part)};
  };
  for (std::size_t end = key.find('.');; end = key.find('.', end + 1)) {
    if (const Step step = split_at(end); step.entry != nullptr) return step;
    if (end == std::string_view::npos) return split_at(key.find('.'));
  }
}

struct Assignment {
  std::string key;
  Document value;
  Place place;

  /// A copy of `node` with the value at `rest`, which is the end of `key` that lies below it.
  [[nodiscard]] Document applied(const Document& node, std::string_view rest) const {
    if (rest.empty()) return value;
    const Step step = first_step(node, rest);
    const bool is_root = rest.size() == key.size();
    if (node.is_list() || (!node.is_map() && !is_root && as_index(step.part))) {
      const std::size_t above = is_root ? 0 : key.size() - rest.size() - 1;
      return applied_to_list(node, step, is_root ? "the file" : excerpt(key.substr(0, above)));
    }
    return applied_to_map(node, step);
  }

  [[nodiscard]] Document applied_to_list(const Document& node, const Step& step,
                                         std::string_view name) const {
    std::vector<Document> items(node.items().begin(), node.items().end());
    if (node.is_scalar()) items.push_back(node);
    const std::optional<std::size_t> index = as_index(step.part);
    if (!index) {
      place.refuse(fmt::format("{} is a list; put an item's index, from 0, before '{}'", name,
                               excerpt(step.part)));
    }
    if (*index > items.size()) {
      place.refuse(fmt::format("{0} has {1} item{2}, counted from 0; index {1} adds one", name,
                               items.size(), items.size() == 1 ? "" : "s"));
    }
    if (*index == items.size()) items.emplace_back();
    items[*index] = applied(items[*index], step.rest);
    return Document::list(std::move(items), node.is_null() ? place : node.place());
  }

  [[nodiscard]] Document applied_to_map(const Document& node, const Step& step) const {
    std::vector<Document::Entry> entries(node.entries().begin(), node.entries().end());
    if (node.is_scalar()) entries.push_back({std::string{kShorthandKey}, node, node.place()});
    if (step.entry == nullptr) {
      entries.push_back({std::string{step.part}, applied({}, step.rest), place});
    } else {
      Document::Entry& entry = entries[step.entry - node.entries().data()];
      entry.value = applied(entry.value, step.rest);
      if (step.rest.empty()) entry.place = place;
    }
    return Document::map(std::move(entries), node.is_null() ? place : node.place());
  }
};

std::size_t nesting_of(const Document& node) {
  std::size_t below = 0;
  for (const Document& item : node.items()) below = std::max(below, nesting_of(item));
  for (const auto& entry : node.entries()) below = std::max(below, nesting_of(entry.value));
  return node.is_list() || node.is_map() ? below + 1 : 0;
}

}  // namespace

void apply_assignment(Document& root, std::string_view assignment) {
  const Place place = Place::of("--set " + excerpt(assignment));
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    place.refuse("there is no '='; write it like --set switch.buffer=2MiB");
  }
  const std::string key = boost::trim_copy(without_brackets(assignment.substr(0, equals)));
  if (("." + key + ".").find("..") != std::string::npos) {
    place.refuse("a part of the key is empty; write it like --set switch.buffer=2MiB");
  }
  const Document value = parse_argument(assignment.substr(equals + 1), place);
  if (std::ranges::count(key, '.') + 1 + nesting_of(value) > kMaxNesting) {
    place.refuse(fmt::format("this nests deeper than the limit of {}; check the key", kMaxNesting));
  }
  root = Assignment{key, value, place}.applied(root, key);
}

std::string place_of(const Document& root, std::string_view dotted_key) {
  const std::string key = without_brackets(dotted_key);
  const Document* node = &root;
  const Place* place = &root.place();
  for (std::string_view rest = key; !rest.empty();) {
    const Step step = first_step(*node, rest);
    if (step.entry != nullptr) {
      node = &step.entry->value;
      place = &step.entry->place;
    } else if (const auto index = as_index(step.part); index && *index < node->items().size()) {
      node = &node->items()[*index];
      place = &node->place();
    } else {
      break;
    }
    rest = step.rest;
  }
  return place->text();
}

}  // namespace weft::experiment
