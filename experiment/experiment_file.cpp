#include "experiment/experiment_file.h"

#include <fmt/core.h>

#include "core/quantity.h"
#include "experiment/setting_reader.h"
#include "experiment/setting_writer.h"
#include "experiment/size_distribution.h"
#include "experiment/spelling.h"
#include "topologies/presets.h"

namespace weft::experiment {
namespace {

/// A preset's own servers would hide those that an assignment names, so they make way.
Document without_replaced_server(const Document& preset, std::span<const std::string> assignments) {
  const auto names_server = [](std::string_view assignment) {
    return same_name(assignment.substr(0, assignment.find('=')), "topology.server");
  };
  const Document& topology = preset.find("topology")->value;
  if (topology.find("rails") == nullptr || std::ranges::none_of(assignments, names_server)) {
    return preset;
  }
  std::vector kept(topology.entries().begin(), topology.entries().end());
  std::erase_if(kept, [](const Document::Entry& entry) {
    return std::ranges::count(kServerKeys, entry.key) > 0;
  });
  std::vector entries(preset.entries().begin(), preset.entries().end());
  std::ranges::find(entries, "topology", &Document::Entry::key)->value =
      Document::map(std::move(kept), topology.place());
  return Document::map(std::move(entries), preset.place());
}

Document read_source(const std::string& source, std::span<const std::string> assignments) {
  std::error_code ignored;
  const auto status = std::filesystem::status(source, ignored);
  // A folder of results is often named after the preset that it came from.
  if (exists(status) && !is_directory(status)) return read_document(source);
  std::vector<std::string> names;
  for (const topologies::Preset& preset : topologies::presets()) {
    if (preset.name == lower_case(source)) {
      return without_replaced_server(parse_document(preset.yaml, "preset " + source), assignments);
    }
    names.emplace_back(preset.name);
  }
  if (is_directory(status)) return read_document(source);
  throw InputError(fmt::format("{}: no such file or preset; check the path, or {}", source,
                               suggestion(source, names)));
}

Document with_hardware_of(const Document& fabric, const Document& document) {
  if (fabric.is_null() || !document.is_map()) return document;
  std::vector entries(document.entries().begin(), document.entries().end());
  for (const char* key : {"topology", "switch", "overrides", "nic", "sharp", "nvls", "collectives",
                          "hosts", "ports"}) {
    if (document.find(key) == nullptr && fabric.find(key) != nullptr)
      entries.push_back(*fabric.find(key));
  }
  return Document::map(std::move(entries), document.place());
}

/// The entries of `upper`, and those of `lower` that it lacks, at every depth. Lists do not mix.
Document merged(const Document& upper, const Document& lower) {
  if (!upper.is_map() || !lower.is_map()) return upper;
  std::vector entries(upper.entries().begin(), upper.entries().end());
  for (Document::Entry& entry : entries) {
    const Document::Entry* below = lower.find(entry.key);
    if (below == nullptr) continue;
    // A key with nothing after it says nothing.
    entry.value = entry.value.is_null() ? below->value : merged(entry.value, below->value);
  }
  for (const Document::Entry& entry : lower.entries()) {
    if (upper.find(entry.key) == nullptr) entries.push_back(entry);
  }
  return Document::map(std::move(entries), upper.place());
}

using KeyPath = std::vector<std::string_view>;

/// Null if it is not there.
Document value_at(Document node, const KeyPath& path) {
  for (const std::string_view key : path) {
    const Document::Entry* entry = node.find(key);
    node = entry == nullptr ? Document{} : Document{entry->value};
  }
  return node;
}

/// A document that holds only what `node` has at `path`.
Document only(const Document& node, const KeyPath& path) {
  if (path.empty()) return node;
  const Document::Entry* entry = node.find(path.front());
  if (entry == nullptr) return Document::map({});
  return Document::map(
      {{entry->key, only(entry->value, KeyPath(path.begin() + 1, path.end())), entry->place}});
}

Document with_server(const Document& document);

/// The preset that `topology.server` names, or null.
Document server_preset(const Document& document) {
  const Document name = value_at(document, {"topology", "server"});
  if (!name.is_scalar() || (same_name(name.text(), kAutoWord) && !name.is_quoted())) return {};
  const auto if_it_has_servers = [](const topologies::Preset& preset) {
    const Document source = parse_document(preset.yaml, fmt::format("preset {}", preset.name));
    return value_at(source, {"topology", "servers"}).is_null() ? Document{} : source;
  };
  for (const topologies::Preset& preset : topologies::presets()) {
    if (!same_name(preset.name, name.text())) continue;
    if (const Document source = if_it_has_servers(preset); source.is_map())
      return with_server(source);
  }
  std::vector<std::string> servers;
  for (const topologies::Preset& preset : topologies::presets()) {
    if (if_it_has_servers(preset).is_map()) servers.emplace_back(preset.name);
  }
  name.place().refuse(fmt::format("topology.server: '{}' is no preset with servers; {}",
                                  excerpt(name.text()), suggestion(name.text(), servers)));
}

/// Puts the insides of the server that the document names under what it says itself.
Document with_server(const Document& document) {
  const Document preset = server_preset(document);
  if (preset.is_null()) return document;
  Document result = document;
  for (const std::string_view key : kServerKeys) {
    result = merged(result, only(preset, {"topology", key}));
  }
  return result;
}

/// An assignment to an item of one of the server's lists needs that list to be there. All else of
/// the server comes after the assignments, since one of them may name another server.
Document with_list_for(std::string_view assignment, const Document& document) {
  KeyPath path;
  std::string_view rest = assignment.substr(0, assignment.find('='));
  // The lists are three keys deep, as `topology.pcie.tree` is.
  while (path.size() < 3) {
    const std::size_t end = rest.find_first_of(".[");
    if (end == std::string_view::npos) return document;
    path.push_back(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  const Document whole = with_server(document);
  return value_at(whole, path).is_list() ? merged(document, only(whole, path)) : document;
}

/// Before any other key, since a newer format may have keys that this one lacks.
void check_version(const Document& document) {
  const Document::Entry* entry = document.find("version");
  if (entry == nullptr || !entry->value.is_scalar()) return;
  const std::string& text = entry->value.text();
  if (std::strtod(text.c_str(), nullptr) <= kFormatVersion) return;
  entry->value.place().refuse(
      fmt::format("version {} is newer than this Weft, which reads {}; upgrade Weft", excerpt(text),
                  kFormatVersion));
}

/// Whether a map on the way lacks the key. An item of a list or an override is still the place to
/// mend what it leaves out, so this is false inside them.
bool is_left_out(const Document& node, std::string_view key) {
  const std::string_view part = key.substr(0, key.find_first_of(".["));
  if (part.empty() || part == "overrides" || node.is_list() ||
      part.find_first_not_of("0123456789") == std::string_view::npos) {
    return false;
  }
  const Document::Entry* entry = node.find(part);
  return entry == nullptr ||
         is_left_out(entry->value, key.substr(std::min(key.size(), part.size() + 1)));
}

/// Empty for a preset or a pipe.
std::filesystem::path folder_of(const std::string& source) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(source, ignored)) return {};
  return std::filesystem::canonical(source, ignored).parent_path();
}

}  // namespace

ExperimentFile ExperimentFile::open(const std::string& source,
                                    std::span<const std::string> assignments,
                                    const Document& fabric) {
  Document document = with_hardware_of(fabric, read_source(source, assignments));
  for (const std::string& assignment : assignments) {
    document = with_list_for(assignment, document);
    apply_assignment(document, assignment);
  }
  return ExperimentFile{std::move(document), folder_of(source)};
}

ExperimentFile::ExperimentFile(Document document, const std::filesystem::path& folder)
    : document_(std::move(document)) {
  if (document_.is_scalar()) {
    document_.place().refuse(
        "an experiment starts with keys, like `topology: {kind: leaf-spine}`; for another tool's "
        "file, use `weft topo import`");
  }
  check_version(document_);
  document_ = with_server(document_);
  read_settings(document_, experiment_);
  // So that the experiment runs from any folder.
  const auto anchored = [&](const std::filesystem::path& path) {
    std::error_code ignored;
    return (folder.empty() ? std::filesystem::current_path(ignored) : folder) / path;
  };
  for (WorkloadItem& item : experiment_.workload) change_path(item, anchored);
}

void ExperimentFile::refuse(const SettingError& error) const {
  if (is_left_out(document_, error.key())) {
    Place{document_.place().source}.refuse(
        fmt::format("{} (not set, so the default): {}", error.key(), error.what()));
  }
  throw InputError(
      fmt::format("{}: {}: {}", place_of(document_, error.key()), error.key(), error.what()));
}

void change_path(WorkloadItem& item, const PathChange& change) {
  if (auto* file = std::get_if<FileWorkload>(&item)) file->path = change(file->path);
  if (auto* trace = std::get_if<ChakraReplay>(&item)) trace->path = change(trace->path);
  auto* poisson = std::get_if<Poisson>(&item);
  if (poisson != nullptr && SizeDistribution::is_path(poisson->sizes)) {
    poisson->sizes = Document::quoted(change(poisson->sizes.text()), poisson->sizes.place());
  }
}

std::string resolved_yaml(const Experiment& experiment) {
  return to_yaml(write_settings(experiment));
}

}  // namespace weft::experiment
