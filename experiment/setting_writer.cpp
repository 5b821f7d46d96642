#include "experiment/setting_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cctype>

#include "experiment/spelling.h"

namespace weft::experiment {
namespace {

/// Whether Weft or another reader of YAML could take the bare text for something else.
bool needs_quotes(std::string_view text) {
  constexpr std::array kWords{"auto", "true", "false", "yes", "no", "on", "off", "y", "n", "null"};
  return text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) == 0 ||
         std::ranges::any_of(kWords, [&](const char* word) { return same_name(word, text); });
}

constexpr std::size_t kLongList = 1000;

struct NodeWriter {
  [[nodiscard]] Document write(const SettingView& view) const {
    return std::visit(*this, view.shape);
  }

  template <class Number>
  Document operator()(Number* number) const {
    return Document::scalar(number_text(*number));
  }
  Document operator()(bool* flag) const { return Document::scalar(*flag ? "true" : "false"); }
  Document operator()(std::string* text) const {
    return needs_quotes(*text) ? Document::quoted(*text) : Document::scalar(*text);
  }

  Document operator()(Document* written) const { return *written; }

  Document operator()(RawSettings* raw) const {
    std::vector<Document::Entry> entries;
    for (const auto& [key, value] : *raw) entries.push_back({key, value});
    return Document::map(std::move(entries));
  }

  Document operator()(const EnumView& view) const {
    const auto named = std::ranges::find(view.names, view.value, &Named<std::int64_t>::value);
    assert(named != view.names.end());
    return Document::scalar(std::string{named->name});
  }

  Document operator()(const OptionalView& view) const {
    return view.has_value ? write(view.engage(view.object))
                          : Document::scalar(std::string{kAutoWord});
  }

  Document operator()(const ListView& view) const {
    std::vector<Document> items;
    for (std::size_t i = 0; i < view.size; ++i) items.push_back(write(view.item(view.object, i)));
    if (items.size() > kLongList) drop_defaults(view, items);
    return Document::list(std::move(items));
  }

  /// With them, the file of a large listed fabric or workload would be past the limits.
  void drop_defaults(const ListView& view, std::vector<Document>& items) const {
    view.reset(view.object, 1);
    const SettingView sample = view.item(view.object, 0);
    // By kind, if the items have one, and then by key.
    std::map<std::string, RawSettings> defaults;
    const auto add = [&](std::string_view kind, const GroupView& group) {
      for (const DeclaredSetting& member : group.members()) {
        if (!member.required) defaults[std::string{kind}][member.key] = write(member.view);
      }
    };
    if (const auto* group = std::get_if<GroupView>(&sample.shape)) add("", *group);
    const auto* const variant = std::get_if<VariantView>(&sample.shape);
    if (variant != nullptr) {
      for (const auto& kind : variant->kinds) add(kind.name, kind.select(variant->object));
    }
    for (Document& item : items) {
      if (!item.is_map()) continue;
      const RawSettings& usual =
          defaults[variant != nullptr ? item.find(kKindKey)->value.text() : ""];
      std::vector entries(item.entries().begin(), item.entries().end());
      std::erase_if(entries, [&](const Document::Entry& entry) {
        const auto found = usual.find(entry.key);
        return found != usual.end() && found->second == entry.value &&
               found->second.is_quoted() == entry.value.is_quoted();
      });
      item = Document::map(std::move(entries));
    }
  }

  Document operator()(const GroupView& group, std::vector<Document::Entry> entries = {}) const {
    for (const DeclaredSetting& member : group.members()) {
      entries.push_back({member.key, write(member.view)});
    }
    if (group.others != nullptr) {
      if (group.others->empty() && entries.size() == 1) return entries.front().value;
      for (const auto& [key, value] : *group.others) entries.push_back({key, value});
    }
    return Document::map(std::move(entries));
  }

  Document operator()(const VariantView& view) const {
    const VariantView::Kind& kind = view.kinds[view.index];
    return (*this)(kind.select(view.object),
                   {{std::string{kKindKey}, Document::scalar(std::string{kind.name})}});
  }
};

struct LimitsWriter {
  std::string operator()(std::monostate /*none*/) const { return {}; }
  template <class Number>
  std::string operator()(const Limits<Number>& limits) const {
    return fmt::format("{} to {}", number_text(limits.low), number_text(limits.high));
  }
};

using Rows = std::vector<SettingHelp>;

void describe_members(const GroupView& group, const std::string& prefix, Rows& rows);

void describe_kinds(const VariantView& view, const std::string& key, Rows& rows) {
  std::vector<Rows> by_kind(view.kinds.size());
  // The present kind goes first, since selecting another loses its values.
  for (std::size_t turn = 0; turn < view.kinds.size(); ++turn) {
    const std::size_t index = (view.index + turn) % view.kinds.size();
    const VariantView::Kind& kind = view.kinds[index];
    describe_members(kind.select(view.object), fmt::format("{}[{}]", key, kind.name),
                     by_kind[index]);
  }
  for (const Rows& more : by_kind) rows.insert(rows.end(), more.begin(), more.end());
}

/// Completes the last row, which is the setting's own, and adds those of what lies inside it.
void describe_inside(const SettingView& view, const std::string& key, Rows& rows) {
  if (const auto* choice = std::get_if<EnumView>(&view.shape)) {
    rows.back().limits = fmt::format("{}", fmt::join(choices_of(*choice), ", "));
  } else if (const auto* optional = std::get_if<OptionalView>(&view.shape)) {
    describe_inside(optional->engage(optional->object), key, rows);
  } else if (const auto* list = std::get_if<ListView>(&view.shape)) {
    list->reset(list->object, 1);
    const SettingView item = list->item(list->object, 0);
    describe_inside(item, std::holds_alternative<VariantView>(item.shape) ? key : key + "[]", rows);
  } else if (const auto* group = std::get_if<GroupView>(&view.shape)) {
    describe_members(*group, key, rows);
  } else if (const auto* variant = std::get_if<VariantView>(&view.shape)) {
    rows.back().limits = fmt::format("{}", fmt::join(choices_of(*variant), ", "));
    describe_kinds(*variant, key, rows);
  }
}

void describe_members(const GroupView& group, const std::string& prefix, Rows& rows) {
  for (const DeclaredSetting& member : group.members()) {
    const std::string key = dotted(prefix, member.key);
    rows.push_back({.key = key,
                    .default_value = member.required ? "required" : default_text(member.view),
                    .limits = limits_text(member.limits),
                    .help = member.help});
    describe_inside(member.view, key, rows);
  }
}

}  // namespace

std::string default_text(const SettingView& view) {
  if (const auto* variant = std::get_if<VariantView>(&view.shape)) {
    return std::string{variant->kinds[variant->index].name};
  }
  if (const auto* group = std::get_if<GroupView>(&view.shape)) {
    for (const DeclaredSetting& member : group->members()) {
      if (member.key == group->shorthand && !member.required) return default_text(member.view);
    }
    return {};
  }
  return to_yaml_line(NodeWriter{}.write(view));
}

std::string limits_text(const AnyLimits& limits) { return std::visit(LimitsWriter{}, limits); }

Document write_group(const GroupView& group) { return NodeWriter{}(group); }

std::vector<SettingHelp> describe_group(const GroupView& group) {
  Rows rows;
  describe_members(group, "", rows);
  return rows;
}

}  // namespace weft::experiment
