#include "experiment/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/errors.h"
#include "experiment/spelling.h"

namespace weft::experiment {

std::string Place::text() const {
  if (!source) return {};
  return line == 0 ? *source : fmt::format("{}:{}", *source, line);
}

void Place::refuse(std::string_view message) const {
  throw InputError(source ? fmt::format("{}: {}", text(), message) : std::string{message});
}

Document Document::null(Place place) {
  Document node;
  node.place_ = std::move(place);
  return node;
}

Document Document::scalar(std::string text, Place place) {
  Document node = null(std::move(place));
  node.content_ = std::move(text);
  return node;
}

Document Document::quoted(std::string text, Place place) {
  Document node = scalar(std::move(text), std::move(place));
  node.quoted_ = true;
  return node;
}

Document Document::list(std::vector<Document> items, Place place) {
  Document node = null(std::move(place));
  node.content_ = std::make_shared<const std::vector<Document>>(std::move(items));
  return node;
}

Document Document::map(std::vector<Entry> entries, Place place) {
  Document node = null(std::move(place));
  node.content_ = std::make_shared<const std::vector<Entry>>(std::move(entries));
  return node;
}

const std::string& Document::text() const {
  static const std::string kNoText;
  return is_scalar() ? std::get<std::string>(content_) : kNoText;
}

std::span<const Document> Document::items() const {
  if (!is_list()) return {};
  return *std::get<Items>(content_);
}

std::span<const Document::Entry> Document::entries() const {
  if (!is_map()) return {};
  return *std::get<Entries>(content_);
}

const Document::Entry* Document::find(std::string_view key) const {
  const Entry* alike = nullptr;
  for (const Entry& entry : entries()) {
    if (entry.key == key) return &entry;
    if (alike == nullptr && same_name(entry.key, key)) alike = &entry;
  }
  return alike;
}

bool Document::operator==(const Document& other) const {
  return kind() == other.kind() && text() == other.text() &&
         std::ranges::equal(items(), other.items()) &&
         std::ranges::equal(entries(), other.entries(), [](const Entry& a, const Entry& b) {
           return a.key == b.key && a.value == b.value;
         });
}

}  // namespace weft::experiment
