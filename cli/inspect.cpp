/// The commands that describe and run nothing: `weft topo` and `weft settings`.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/result_json.h"
#include "experiment/experiment_file.h"
#include "experiment/setting_writer.h"
#include "topologies/presets.h"

namespace weft::cli {

ExitStatus topo_show(const FileArguments& arguments) {
  const auto file = experiment::ExperimentFile::open(arguments.source, arguments.assignments);
  const topologies::Survey fabric = file.located([&] {
    return survey(topologies::build(file.experiment().topology), file.experiment().prices);
  });
  // With no scale-up network, each host is a server of its own.
  const Json document{{"hosts", fabric.hosts},
                      {"servers", fabric.hosts},
                      {"switches", fabric.switches},
                      {"scale_up_switches", 0},
                      {"links", fabric.links},
                      {"diameter", fabric.diameter},
                      {"oversubscription", fabric.oversubscription},
                      {"bisection_gbps", fabric.bisection_gbps},
                      {"transceivers", fabric.transceivers},
                      {"cost_usd", fabric.cost_usd}};
  if (arguments.json) {
    fmt::print("{}", json_text(document));
    return kDone;
  }
  for (const auto& field : document.items()) {
    fmt::print("{:<18} {:.12g}\n", field.key(), field.value().get<double>());
  }
  return kDone;
}

ExitStatus topo_list(bool json) {
  Json rows = Json::array();
  for (const topologies::Preset& preset : topologies::presets()) {
    rows.push_back({{"name", preset.name}, {"summary", preset.summary()}});
    if (!json) fmt::print("{:<12} {}\n", preset.name, preset.summary());
  }
  if (json) fmt::print("{}", json_text(rows));
  return kDone;
}

ExitStatus list_settings(bool json) {
  Json rows = Json::array();
  for (const auto& setting : describe_settings(experiment::Experiment{})) {
    rows.push_back({{"key", setting.key},
                    {"default", setting.default_value},
                    {"limits", setting.limits},
                    {"help", setting.help}});
    if (json) continue;
    fmt::print("{}{}{}\n    {}\n", setting.key,
               setting.default_value.empty() ? "" : ": " + setting.default_value,
               setting.limits.empty() ? "" : "  (" + setting.limits + ")", setting.help);
  }
  if (json) fmt::print("{}", json_text(rows));
  return kDone;
}

}  // namespace weft::cli
