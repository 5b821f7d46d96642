#include "experiment/document_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "experiment/spelling.h"

namespace weft::experiment {
namespace {

constexpr std::string_view kGenerateThem =
    "use fewer, or a kind of topology or workload that generates them";

}  // namespace

void DocumentBuilder::Collection::add_value(Document value) {
  if (value.is_null() && !key->is_quoted() && lacks_space_after_colon(key->text())) {
    key->place().refuse(missing_space_message(key->text()));
  }
  if (key->text() == "<<" && !key->is_quoted()) {
    for (const Document& other :
         value.is_list() ? value.items() : std::span{&std::as_const(value), 1}) {
      if (!other.is_map()) key->place().refuse("'<<' merges maps only; write it like '<<: *name'");
      merged.push_back(other);
    }
  } else {
    entries.push_back({key->text(), std::move(value), key->place()});
  }
  key.reset();
}

void DocumentBuilder::Collection::refuse_repeated_keys() const {
  if (entries.size() < 2) return;
  std::unordered_map<std::string_view, int> lines(entries.size());
  for (const Document::Entry& entry : entries) {
    const auto [first, is_new] = lines.emplace(entry.key, entry.place.line);
    if (is_new) continue;
    entry.place.refuse(
        fmt::format("the key '{}' is given twice{}; keep one", excerpt(entry.key),
                    first->second == 0 ? "" : fmt::format(", first on line {}", first->second)));
  }
}

/// A map's own keys win over merged ones, and an earlier merge over a later.
void DocumentBuilder::Collection::add_merged_entries() {
  if (merged.empty()) return;
  std::unordered_set<std::string> taken;
  for (const Document::Entry& entry : entries) taken.insert(folded_name(entry.key));
  for (const Document& other : merged) {
    for (const Document::Entry& entry : other.entries()) {
      if (!taken.contains(folded_name(entry.key))) entries.push_back(entry);
    }
    for (const Document::Entry& entry : other.entries()) taken.insert(folded_name(entry.key));
  }
}

void DocumentBuilder::add_leaf(Document node, std::string_view anchor) {
  const Extent extent{.nodes = 1, .bytes = node.text().size()};
  count(extent, node.place());
  add(std::move(node), extent, anchor);
}

void DocumentBuilder::add_alias(std::string_view anchor, const Place& place) {
  if (std::ranges::count(open_, anchor, &Collection::anchor) > 0) {
    place.refuse("this alias stands inside its own anchor; move it out");
  }
  const auto found = anchors_.find(std::string{anchor});
  if (found == anchors_.end()) {
    place.refuse(fmt::format(
        "*{} is an alias without an anchor; define it above with &name, or put the value in quotes",
        excerpt(anchor)));
  }
  count(found->second.extent, place);
  add(found->second.node, found->second.extent, {});
}

void DocumentBuilder::open(Document::Kind kind, std::string_view anchor, Place place) {
  const Extent before = total_;
  count({.nodes = 1, .nesting = 1}, place);
  open_.push_back({kind == Document::Kind::kMap, std::move(place), std::string{anchor}, before});
}

void DocumentBuilder::close() {
  Collection done = std::move(open_.back());
  open_.pop_back();
  done.refuse_repeated_keys();
  done.add_merged_entries();
  add(done.is_map ? Document::map(std::move(done.entries), std::move(done.place))
                  : Document::list(std::move(done.items), std::move(done.place)),
      {.nodes = total_.nodes - done.total_before.nodes,
       .bytes = total_.bytes - done.total_before.bytes,
       .nesting = done.nesting_below + 1},
      done.anchor);
}

void DocumentBuilder::count(const Extent& extent, const Place& place) {
  total_.nodes += extent.nodes;
  total_.bytes += extent.bytes;
  if (open_.size() + extent.nesting > kMaxNesting) {
    place.refuse(fmt::format(
        "lists and maps nest deeper than the limit of {}; check the brackets and the indentation",
        kMaxNesting));
  }
  if (total_.nodes > kMaxNodes) {
    place.refuse(fmt::format(
        "there are more than the limit of {} keys and values, with aliases expanded; {}", kMaxNodes,
        kGenerateThem));
  }
  if (total_.bytes > kMaxExpandedBytes) {
    place.refuse(fmt::format("aliases expand the text beyond the limit of {}MiB; use fewer",
                             kMaxExpandedBytes >> 20));
  }
  if (!open_.empty() && open_.back().items.size() + open_.back().entries.size() == kMaxItems) {
    place.refuse(fmt::format("this list or map is past the limit of {} items; {}", kMaxItems,
                             kGenerateThem));
  }
}

void DocumentBuilder::add(Document node, const Extent& extent, std::string_view anchor) {
  if (!anchor.empty()) anchors_[std::string{anchor}] = {node, extent};
  if (anchors_.size() > kMaxAnchors) {
    node.place().refuse(
        fmt::format("this is past the limit of {} anchors; use fewer", kMaxAnchors));
  }
  if (open_.empty()) {
    if (!node.is_null()) root_ = std::move(node);
    return;
  }
  Collection& parent = open_.back();
  parent.nesting_below = std::max(parent.nesting_below, extent.nesting);
  if (!parent.is_map) {
    parent.items.push_back(std::move(node));
  } else if (parent.key) {
    parent.add_value(std::move(node));
  } else if (node.is_scalar()) {
    parent.key = std::move(node);
  } else {
    node.place().refuse("a key is missing, or is not a word; write 'key: value'");
  }
}

}  // namespace weft::experiment
