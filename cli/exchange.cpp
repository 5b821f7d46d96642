/// `weft topo import` and `weft topo export`: fabrics in other tools' formats.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/result_json.h"
#include "experiment/experiment_file.h"
#include "experiment/importer.h"
#include "topologies/export.h"

namespace weft::cli {

ExitStatus topo_import(const std::string& path, bool json) {
  const std::string name{path == "-" ? experiment::kStandardInput : path};
  const auto imported =
      experiment::import_topology(path == "-" ? read_standard_input(experiment::kImportSize)
                                              : read_file(path, experiment::kImportSize),
                                  name);
  // The output usually goes to a file, where this loss could pass unseen.
  if (const std::size_t lost = imported.fabric.hosts_left_out; lost > 0) {
    fmt::print(stderr, "{}: left out {} of {} hosts, for lack of a path to the rest\n", name, lost,
               lost + imported.hosts);
  }
  if (!json) {
    fmt::print("{}", imported.text);
    return kDone;
  }
  Json renamed = Json::array();
  for (const auto& [now, was] : imported.fabric.old_names) {
    renamed.push_back({{"name", now}, {"was", was}});
  }
  fmt::print("{}", json_text({{"format", imported.format},
                              {"hosts", imported.hosts},
                              {"switches", imported.switches},
                              {"links", imported.links},
                              {"assumptions", imported.assumptions},
                              {"renamed", renamed},
                              {"experiment", imported.text}}));
  return kDone;
}

ExitStatus topo_export(const FileArguments& arguments, const std::string& format) {
  const auto file = experiment::ExperimentFile::open(arguments.source, arguments.assignments);
  const topologies::Exported exported = file.located([&] {
    topologies::Graph graph = topologies::build(file.experiment().topology);
    experiment::plan_faults(file.experiment().faults, graph);
    return format == "hpcc" ? to_hpcc(graph) : to_graphviz(graph);
  });
  for (const std::string& loss : exported.losses) fmt::print(stderr, "{}: {}\n", format, loss);
  fmt::print(
      "{}",
      arguments.json
          ? json_text({{"format", format}, {"text", exported.text}, {"losses", exported.losses}})
          : exported.text);
  return kDone;
}

}  // namespace weft::cli
