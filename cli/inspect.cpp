/// `weft topo show` and `weft topo list`.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/fabric_survey.h"
#include "cli/result_json.h"
#include "experiment/experiment_file.h"
#include "topologies/presets.h"

namespace weft::cli {
namespace {

Json survey_json(const topologies::Survey& fabric) {
  return {{"hosts", fabric.hosts},
          {"servers", fabric.servers},
          {"switches", fabric.switches},
          {"scale_up_switches", fabric.scale_up_switches},
          {"links", fabric.links},
          {"diameter", fabric.diameter},
          {"oversubscription", fabric.oversubscription},
          {"bisection_gbps", fabric.bisection_gbps},
          {"transceivers", fabric.transceivers},
          {"cost_usd", fabric.cost_usd},
          {"chassis", fabric.chassis},
          {"switch_ports", fabric.switch_ports},
          {"nics", fabric.nics},
          {"storage", fabric.storage},
          {"scale_out_gbps_per_host", fabric.scale_out_gbps_per_host},
          {"scale_out_bisection_gbps", fabric.scale_out_bisection_gbps},
          {"scale_up_domains", fabric.scale_up_domains},
          {"scale_up_hosts", fabric.scale_up_hosts},
          {"scale_up_links", fabric.scale_up_links},
          {"scale_up_gbps_per_host", fabric.scale_up_gbps_per_host},
          {"scale_up_bisection_gbps", fabric.scale_up_bisection_gbps}};
}

}  // namespace

ExitStatus topo_show(const FileArguments& arguments) {
  const auto file = experiment::ExperimentFile::open(arguments.source, arguments.assignments);
  const Json document = survey_json(survey_of(file));
  if (arguments.json) {
    fmt::print("{}", json_text(document));
    return kDone;
  }
  for (const auto& field : document.items()) {
    fmt::print("{:<25} {:.12g}\n", field.key(), field.value().get<double>());
  }
  return kDone;
}

ExitStatus topo_list(bool json) {
  Json rows = Json::array();
  std::size_t width = 0;
  for (const auto& preset : topologies::presets()) width = std::max(width, preset.name.size());
  for (const topologies::Preset& preset : topologies::presets()) {
    rows.push_back({{"name", preset.name}, {"summary", preset.summary()}});
    if (!json) fmt::print("{:<{}}  {}\n", preset.name, width, preset.summary());
  }
  if (json) fmt::print("{}", json_text(rows));
  return kDone;
}

}  // namespace weft::cli
