#include "experiment/importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/quantity.h"
#include "experiment/containerlab.h"
#include "experiment/faults.h"
#include "experiment/setting_writer.h"

namespace weft::experiment {
namespace {

namespace imports = topologies::imports;

/// The table of formats. The first that recognises a file reads it, so the vaguest come last.
constexpr std::array kImportFormats{
    &kContainerlab,   &imports::kIbnetdiscover, &imports::kSlurm, &imports::kNvidiaSmi,
    &imports::kHtsim, &imports::kSimAi,         &imports::kHpcc};

std::string as_comment(std::string_view sentence) {
  constexpr std::size_t kWidth = 100;
  std::string text;
  std::string line = "# -";
  while (!sentence.empty()) {
    const std::string_view word = imports::take_word(sentence);
    if (line.size() + word.size() >= kWidth) text += std::exchange(line, "#  ") + '\n';
    line.append(" ").append(word);
  }
  return text + line + '\n';
}

/// Even at their defaults these are printed, since the file gave them or they were assumed.
constexpr auto kAlwaysPrinted = std::to_array<std::string_view>(
    {"servers", "rails", "link", "rate", "delay", "shape", "generation", "lanes"});

/// The settings without those that say nothing. A list's items have no `defaults`.
Document without_defaults(const Document& settings, const Document& defaults) {
  if (settings.is_list()) {
    std::vector<Document> items;
    for (const Document& item : settings.items()) items.push_back(without_defaults(item, {}));
    return Document::list(std::move(items));
  }
  if (!settings.is_map()) return settings;
  std::vector<Document::Entry> entries;
  for (const auto& [key, value, place] : settings.entries()) {
    const Document::Entry* usual = defaults.find(key);
    const bool is_usual = usual != nullptr && value == usual->value;
    const bool is_unset =
        value.is_list() ? value.items().empty()
                        : !value.is_quoted() && (value.text() == kAutoWord || value.text() == "0");
    if (is_unset || (is_usual && std::ranges::count(kAlwaysPrinted, key) == 0)) continue;
    entries.push_back({key, without_defaults(value, usual != nullptr ? usual->value : Document{})});
  }
  return Document::map(std::move(entries));
}

/// Prints a list with an item on each line, so that each can have a comment.
class ExperimentPrinter {
 public:
  explicit ExperimentPrinter(const imports::Fitted& fabric) : fabric_(fabric) {}

  void print_entries(const Document& map, const std::string& margin) {
    for (const auto& [key, value, place] : map.entries()) {
      const bool is_flat =
          !value.is_list() &&
          std::ranges::all_of(value.entries(), &Document::is_scalar, &Document::Entry::value);
      nodes_ += is_flat ? 1 : 2;
      // A node's name may be a key.
      text_ += fmt::format("{}{}:{}\n", margin, to_yaml_line(Document::scalar(key)),
                           is_flat ? " " + line_of(value) : "");
      if (is_flat) continue;
      print_entries(value, margin + "  ");
      for (const Document& item : value.items()) {
        const auto old = fabric_.old_names.find(item.text());
        text_ += fmt::format("{}  - {}{}\n", margin, line_of(item),
                             old == fabric_.old_names.end() ? "" : "  # was " + old->second);
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Keys, values and collections, as the parser counts them.
  [[nodiscard]] std::size_t nodes() const { return nodes_; }

 private:
  std::string line_of(const Document& value) {
    count(value);
    return to_yaml_line(value);
  }

  void count(const Document& value) {
    nodes_ += 1 + value.entries().size();
    for (const Document& item : value.items()) count(item);
    for (const Document::Entry& entry : value.entries()) count(entry.value);
  }

  const imports::Fitted& fabric_;
  std::string text_;
  std::size_t nodes_ = 1;
};

template <class Kind>
Document topology_document(const Kind& kind) {
  const Document said = without_defaults(write_settings(kind), write_settings(Kind{}));
  std::vector<Document::Entry> entries{
      {std::string{kKindKey}, Document::scalar(std::string{Kind::kKind})}};
  entries.insert(entries.end(), said.entries().begin(), said.entries().end());
  return Document::map(std::move(entries));
}

Document experiment_document(const imports::Fitted& fabric) {
  std::vector<Document::Entry> sections{
      {"version", Document::scalar("1")},
      {"topology",
       std::visit([](const auto& kind) { return topology_document(kind); }, fabric.topology)}};
  std::vector<Document::Entry> overrides;
  overrides.reserve(fabric.latencies.size());
  for (const auto& [name, latency] : fabric.latencies) {
    overrides.push_back({name, Document::map({{"latency", Document::scalar(to_text(latency))}})});
  }
  if (!overrides.empty()) sections.push_back({"overrides", Document::map(std::move(overrides))});
  std::vector<Document> faults;
  for (const auto& [ends, loss] : fabric.losses) {
    const Fault fault{.link = {ends.first, ends.second}, .loss = loss};
    faults.push_back(without_defaults(write_settings(fault), {}));
  }
  if (!faults.empty()) sections.push_back({"faults", Document::list(std::move(faults))});
  return Document::map(std::move(sections));
}

void count_parts(const topologies::Graph& graph, Imported& imported) {
  imported.hosts = graph.hosts();
  for (std::size_t index = 0; index < graph.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    imported.switches += graph.role(node) == topologies::Role::kSwitch ? 1 : 0;
    imported.links += std::ranges::count_if(graph.links(node), is_cable, &LinkPlan::protocol);
  }
  imported.links /= 2;
}

/// Of their YAML. `{ends: [a, b]}` is five, and each setting a key and a value.
std::size_t least_nodes_of_links(const imports::Fitted& fabric) {
  const auto* custom = std::get_if<topologies::Custom>(&fabric.topology);
  if (custom == nullptr) return 0;
  std::size_t nodes = 0;
  for (const topologies::CustomLink& link : custom->links) {
    nodes += 5 + (link.settings.rate ? 2 : 0) + (link.settings.delay ? 2 : 0);
  }
  return nodes;
}

void check_printed_size(const Place& file, std::size_t nodes, std::size_t bytes) {
  if (nodes <= kMaxNodes && bytes <= kMaxDocumentBytes) return;
  file.refuse(
      fmt::format("the experiment file would be past its limits of {}MiB and {} keys and "
                  "values; import a part of the fabric",
                  kMaxDocumentBytes >> 20, kMaxNodes));
}

std::string heading_of(const Imported& imported) {
  std::string text =
      fmt::format("# Imported from {}: {} hosts, {} switches, {} links.\n# Assumed:\n",
                  imported.format, imported.hosts, imported.switches, imported.links);
  for (const std::string& sentence : imported.assumptions) text += as_comment(sentence);
  return text;
}

}  // namespace

const imports::Format& format_of(const imports::Source& source) {
  if (source.lines().empty())
    source.refuse(0, "this is empty, or all comments; give a topology file");
  const auto* format = std::ranges::find_if(kImportFormats, [&](const imports::Format* known) {
    return known->recognises(source.head());
  });
  if (format == kImportFormats.end()) {
    source.refuse(source.lines().front().number,
                  "this is in no format that can be imported; give the output of ibnetdiscover or "
                  "`nvidia-smi topo -m`, Slurm's "
                  "topology.conf, or a topology file of containerlab, HPCC, ASTRA-sim's ns-3, "
                  "htsim or SimAI");
  }
  return **format;
}

Imported import_topology(std::string bytes, const std::string& file_name) {
  const Place file = Place::of(file_name);
  const imports::Source source{file_name, plain_text(std::move(bytes), file)};
  const imports::Format& format = format_of(source);
  imports::Sketch sketch{source};
  format.read(source, sketch);
  Imported imported{.format = format.name, .fabric = fit(sketch)};
  sketch.assume(
      "Buffers, congestion control and NICs have Weft's defaults, and there is no workload.");
  imported.assumptions = sketch.assumptions();
  count_parts(imported.fabric.graph, imported);
  // Printing takes far longer than all before it.
  check_printed_size(file, least_nodes_of_links(imported.fabric), 0);
  ExperimentPrinter printer{imported.fabric};
  printer.print_entries(experiment_document(imported.fabric), "");
  imported.text = heading_of(imported) + printer.text();
  check_printed_size(file, printer.nodes(), imported.text.size());
  return imported;
}

}  // namespace weft::experiment
