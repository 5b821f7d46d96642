/// The targets for what people write.
#include <cassert>

#include "cli/sweep_values.h"
#include "core/quantity.h"
#include "experiment/experiment_file.h"
#include "experiment/flow_list.h"
#include "experiment/importer.h"
#include "experiment/size_distribution.h"
#include "tests/fuzz/parsers/targets.h"

namespace weft::fuzz {
namespace {

using experiment::Document;
using experiment::ExperimentFile;
namespace imports = topologies::imports;

/// Nothing if `read` refuses, which it must do in words that start with `place`.
auto unless_refused(std::string_view place, auto read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const InputError& error) {
    assert(std::string_view{error.what()}.starts_with(place));
    return std::nullopt;
  }
}

void check_quantity(auto parse, std::string_view text) {
  const auto value = unless_refused("", [&] { return parse(text); });
  assert(!value || parse(to_text(*value)) == *value);
}

experiment::DataFile data_file_of(std::string_view bytes) {
  return {"in", experiment::plain_text(std::string{bytes}, experiment::Place::of("in"))};
}

}  // namespace

void fuzz_quantity(std::string_view bytes) {
  check_quantity(parse_time, bytes);
  check_quantity(parse_bytes, bytes);
  check_quantity(parse_rate, bytes);
  unless_refused("", [&] { return parse_integer(bytes); });
  unless_refused("", [&] { return parse_real(bytes); });
}

void fuzz_experiment(std::string_view bytes) {
  const auto document =
      unless_refused("in:", [&] { return experiment::parse_document(bytes, "in"); });
  if (!document) return;
  const std::string printed = to_yaml(*document);
  assert(to_yaml(experiment::parse_document(printed, "printed")) == printed);
  const auto file = unless_refused("", [&] { return ExperimentFile{*document}; });
  if (!file) return;
  // A result's experiment.yaml must load.
  const ExperimentFile again{
      experiment::parse_document(resolved_yaml(file->experiment()), "resolved")};
}

/// Each line is that of a `--set`.
void fuzz_assignments(std::string_view bytes) {
  std::vector<std::string> assignments;
  while (!bytes.empty()) assignments.emplace_back(imports::take_line(bytes));
  unless_refused("", [&] { return ExperimentFile::open("rail-only", assignments); });
}

void fuzz_sweep_values(std::string_view bytes) {
  const auto values = unless_refused("", [&] { return cli::values_of(bytes); });
  assert(!values || (!values->empty() && values->size() <= cli::kMostSweepRuns + bytes.size()));
}

void fuzz_flow_list(std::string_view bytes) {
  const auto list = unless_refused("in:", [&] {
    return read_flow_list(data_file_of(bytes), [](std::string_view /*name*/) { return NodeId{}; });
  });
  if (!list) return;
  for (const experiment::ListedFlow& flow : list->flows) {
    assert(flow.size > Bytes{} && flow.start >= Time{} && flow.priority.value_or(0) < 8);
  }
  for (const experiment::ListedChain& chain : list->chains) {
    assert(!chain.trigger || *chain.trigger < list->triggers.size());
  }
}

void fuzz_sizes(std::string_view bytes) {
  const auto sizes = unless_refused(
      "in:", [&] { return experiment::SizeDistribution::read(data_file_of(bytes)); });
  if (!sizes) return;
  Random random{1};
  const Bytes size = sizes->draw(random);
  assert(sizes->mean() >= 1 && size > Bytes{} && size <= experiment::kFlowSizes.high);
}

void fuzz_import(std::string_view bytes) {
  // A few bytes can stand for a fabric that takes minutes to print under the sanitizers.
  constexpr std::size_t kMostParts = 64;
  const auto parts = unless_refused("in:", [&] {
    const imports::Source source{
        "in", experiment::plain_text(std::string{bytes}, experiment::Place::of("in"))};
    imports::Sketch sketch{source};
    experiment::format_of(source).read(source, sketch);
    return sketch.nodes().size() + sketch.cables().size();
  });
  if (!parts || *parts > kMostParts) return;
  const auto imported =
      unless_refused("in:", [&] { return experiment::import_topology(std::string{bytes}, "in"); });
  if (!imported) return;
  const ExperimentFile file{experiment::parse_document(imported->text, "imported")};
  assert(topologies::build(file.experiment().topology).hosts() == imported->hosts);
}

}  // namespace weft::fuzz
