/// `weft settings --schema`: a JSON Schema that follows from the settings' declarations.
///
/// It has the usual spelling of each key and word. Rules between keys, and the limits of what has a
/// unit, are checked by Weft alone.
#include <fmt/core.h>

#include "cli/result_json.h"
#include "experiment/setting_writer.h"

namespace weft::cli {
namespace {

/// A schema of more characters is given once, however many keys have it.
constexpr std::size_t kLongestInlineSchema = 400;

Json either(Json first, Json second) {
  return {{"anyOf", Json::array({std::move(first), std::move(second)})}};
}

Json types(std::initializer_list<std::string> names) { return {{"type", std::vector(names)}}; }

Json definition(const std::string& name) { return {{"$ref", "#/$defs/" + name}}; }

/// As `NodeReader` reads each shape.
struct SchemaWriter {
  Json& definitions;
  experiment::AnyLimits limits;
  /// Whether a variant has no kind to fall back on.
  bool needs_kind = false;

  [[nodiscard]] Json write(const experiment::SettingView& view) const {
    return std::visit(*this, view.shape);
  }

  /// YAML leaves `1e6` and `5%` as text.
  template <class Number>
  Json operator()(Number* /*setting*/) const {
    Json schema = types({std::is_integral_v<Number> ? "integer" : "number", "string"});
    schema["pattern"] = "^[-+]?[.]?[0-9]";
    if (const auto* range = std::get_if<Limits<Number>>(&limits)) {
      schema["minimum"] = range->low;
      schema["maximum"] = range->high;
    }
    return schema;
  }
  Json operator()(Time* /*setting*/) const { return definition("time"); }
  Json operator()(Bytes* /*setting*/) const { return definition("size"); }
  Json operator()(Rate* /*setting*/) const { return definition("rate"); }
  Json operator()(bool* /*setting*/) const { return definition("flag"); }
  Json operator()(std::string* /*setting*/) const { return types({"string", "number"}); }
  Json operator()(experiment::RawSettings* /*setting*/) const { return types({"object", "null"}); }
  Json operator()(experiment::Document* /*setting*/) const {
    return types({"string", "number", "array"});
  }

  Json operator()(const experiment::EnumView& view) const {
    Json names = Json::array();
    for (const auto& named : view.names) {
      names.push_back(named.name);
      // YAML takes a word such as `false` or `16` for what it is in JSON.
      if (Json::accept(named.name)) names.push_back(Json::parse(named.name));
    }
    return {{"enum", std::move(names)}};
  }

  Json operator()(const experiment::OptionalView& view) const {
    return either(write(view.engage(view.object)), definition("auto"));
  }

  Json operator()(const experiment::ListView& view) const {
    view.reset(view.object, 1);
    const experiment::SettingView item = view.item(view.object, 0);
    Json list = types({"array", "null"});
    list["items"] = SchemaWriter{definitions, limits, true}.write(item);
    const bool has_keys = std::holds_alternative<experiment::GroupView>(item.shape) ||
                          std::holds_alternative<experiment::VariantView>(item.shape);
    // One plain value stands for a list of it.
    return has_keys ? list : either(list, list["items"]);
  }

  [[nodiscard]] Json reference_to(const Json& schema, const std::string& key) const {
    std::string name = key;
    for (int count = 2; definitions.value(name, schema) != schema; ++count)
      name = fmt::format("{}-{}", key, count);
    definitions[name] = schema;
    return definition(name);
  }

  [[nodiscard]] Json schema_of(const experiment::DeclaredSetting& member) const {
    const std::string usual = member.required ? "" : default_text(member.view);
    const std::string range = experiment::limits_text(member.limits);
    Json schema{{"description", member.help + (range.empty() ? "" : " From " + range + ".") +
                                    (usual.empty() ? "" : " By default " + usual + ".")}};
    const Json shape = SchemaWriter{definitions, member.limits, member.required}.write(member.view);
    schema.update(shape.dump().size() > kLongestInlineSchema ? reference_to(shape, member.key)
                                                             : shape);
    return schema;
  }

  [[nodiscard]] Json map_of(const experiment::GroupView& group) const {
    const std::vector<experiment::DeclaredSetting> members = group.members();
    const bool has_server =
        std::ranges::count(members, "server", &experiment::DeclaredSetting::key) > 0;
    Json map = types({"object", "null"});
    map["properties"] = Json::object();
    for (const experiment::DeclaredSetting& member : members) {
      map["properties"][member.key] = schema_of(member);
      const bool may_be_given =
          has_server && std::ranges::count(experiment::kServerKeys, member.key) > 0;
      if (member.required && !may_be_given) map["required"].push_back(member.key);
    }
    map["additionalProperties"] = group.others != nullptr;
    return map;
  }

  Json operator()(const experiment::GroupView& group) const {
    Json map = map_of(group);
    if (group.shorthand.empty()) return map;
    return either(map, map["properties"][std::string{group.shorthand}]);
  }

  Json operator()(const experiment::VariantView& view) const {
    const std::string key{experiment::kKindKey};
    const Json kinds{{"enum", choices_of(view)}};
    Json map = types({"object", "null"});
    map["properties"][key] = kinds;
    if (needs_kind) map["required"].push_back(key);
    // The present kind goes first, since selecting another loses its values.
    for (std::size_t turn = 0; turn < view.kinds.size(); ++turn) {
      const auto& kind = view.kinds[(view.index + turn) % view.kinds.size()];
      Json rule;
      rule["if"]["properties"][key]["const"] = kind.name;
      if (turn > 0 || needs_kind) rule["if"]["required"].push_back(key);
      rule["then"] = map_of(kind.select(view.object));
      rule["then"]["properties"][key] = true;
      map["allOf"].push_back(std::move(rule));
    }
    return either(std::move(map), kinds);
  }
};

Json basic_definitions() {
  const auto quantity = [](const char* pattern, const char* example) {
    Json schema = types({"string", "number"});
    schema.update({{"pattern", pattern}, {"minimum", 0}, {"examples", Json::array({example})}});
    return schema;
  };
  Json all{{"size", quantity("^[.]?[0-9]", "64MiB")},
           {"time", quantity("^[.]?[0-9].*[a-zA-Z]$|^0$", "1us")},
           {"rate", quantity("^[.]?[0-9].*[a-zA-Z]$|^unlimited$", "100Gbps")}};
  // Only a size may go without its unit.
  all["time"]["maximum"] = 0;
  all["rate"]["type"] = "string";
  all["flag"]["enum"] = Json::array({true, false, "on", "off", "yes", "no"});
  all["auto"]["enum"] = Json::array({experiment::kAutoWord, nullptr});
  return all;
}

}  // namespace

ExitStatus print_schema() {
  experiment::Experiment defaults;
  Json schema{{"$schema", "https://json-schema.org/draft/2019-09/schema"},
              {"title", "A Weft experiment"}};
  Json definitions = basic_definitions();
  schema.update(SchemaWriter{definitions}.map_of(experiment::view_of_group(defaults)));
  schema["type"] = "object";
  schema["$defs"] = std::move(definitions);
  fmt::print("{}", json_text(schema));
  return kDone;
}

}  // namespace weft::cli
