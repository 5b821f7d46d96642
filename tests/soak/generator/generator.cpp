#include "tests/soak/generator/generator.h"

#include "experiment/experiment_file.h"
#include "tests/soak/generator/draft.h"

namespace weft::soak {
namespace {

std::string section_of(std::string_view key, const Words& items) {
  return items.empty() ? "" : fmt::format("{}:\n  - {}\n", key, fmt::join(items, "\n  - "));
}

}  // namespace

std::string generate(std::uint64_t seed) {
  Draft draft{Dice{seed}};
  std::string text = fmt::format("topology: {}\n", draw_topology(draft.dice));
  try {
    const experiment::ExperimentFile file{experiment::parse_document(text, "soak.yaml")};
    draft.graph = topologies::build(file.experiment().topology);
  } catch (const InputError&) {
    return text;  // Whoever runs it counts the refusal.
  }
  draft.graph.apply_scale_up_efficiency();

  Keys file = draft.keys();
  file.set("seed", draft.dice.between(0, 1'000'000))
      .maybe(2, "data_seed", draft.dice.between(0, 1'000'000))
      .maybe_pick(3, "data", {"wide", "special"});
  draw_settings(draft, file);
  text += fmt::format("{}\n", fmt::join(file.entries(), "\n"));
  text += section_of("workload", draw_workload(draft));
  return text + section_of("faults", draw_faults(draft));
}

}  // namespace weft::soak
