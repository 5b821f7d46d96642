#include "cli/bench_settings.h"

#include <fmt/format.h>

#include <cstring>

#include "core/quantity.h"
#include "experiment/setting_writer.h"
#include "experiment/spelling.h"

namespace weft::cli {
namespace {

using experiment::Document;

constexpr std::size_t kMostFaultsShown = 4;

/// Adds each value under `key` that is not as in `usual`, which may be null.
void add_differences(Json& settings, const std::string& key, const Document& value,
                     const Document::Entry* usual) {
  if (value.is_scalar() && (usual == nullptr || usual->value != value))
    settings[key] = value.text();
  for (const Document::Entry& entry : value.entries()) {
    add_differences(settings, entry.key == "kind" ? key : key + "." + entry.key, entry.value,
                    usual == nullptr ? nullptr : usual->value.find(entry.key));
  }
}

void add_engine_settings(Json& settings, const experiment::Experiment& experiment) {
  const auto add = [&](const char* key, const auto& own) {
    const Document::Entry usual{.value = experiment::write_settings(std::decay_t<decltype(own)>{})};
    add_differences(settings, key, experiment::write_settings(own), &usual);
  };
  add("sharp", experiment.sharp);
  add("nvls", experiment.nvls);
  // The heading always has these.
  for (const char* key : {"sharp.slots", "sharp.chunk", "sharp.alu_rate"}) settings.erase(key);
  if (experiment.sharp.switches) settings["sharp.switches"] = *experiment.sharp.switches;
}

/// Those that move a speedup, but are worth naming only away from their defaults.
Json unusual_settings(const experiment::Experiment& experiment) {
  const experiment::Experiment usual;
  const auto& hosts = experiment.collectives;
  Json settings = Json::object();
  if (experiment.nic.qps != usual.nic.qps) {
    settings["nic.qps"] = experiment.nic.qps;
    settings["rings"] = hosts.channels * experiment.nic.qps;
  }
  if (hosts.slice) settings["collectives.slice"] = to_text(*hosts.slice);
  const auto add = [&](const char* key, auto value, auto usual_value) {
    if (value != usual_value) settings[key] = to_text(value);
  };
  add("collectives.start_jitter", hosts.start_jitter, usual.collectives.start_jitter);
  if (const auto& late = hosts.stragglers) {
    settings["collectives.stragglers.delay"] = to_text(late->delay);
    if (!late->hosts.empty()) settings["collectives.stragglers.hosts"] = late->hosts;
    if (late->share) settings["collectives.stragglers.share"] = *late->share;
  }
  if (hosts.servers) settings["collectives.servers"] = *hosts.servers;
  add_engine_settings(settings, experiment);
  if (experiment.nic.paths != usual.nic.paths)
    settings["nic.paths"] = name_of(experiment.nic.paths);
  add("nic.mtu", experiment.nic.mtu, usual.nic.mtu);
  add_differences(settings, "nic.cc", experiment::write_settings(experiment.nic).find("cc")->value,
                  experiment::write_settings(usual.nic).find("cc"));
  add("switch.latency", experiment.switches.latency, usual.switches.latency);
  return settings;
}

/// Each as a file would hold it.
std::vector<std::string> faults_of(const experiment::Experiment& experiment) {
  std::vector<std::string> faults;
  faults.reserve(experiment.faults.size());
  for (const experiment::Fault& fault : experiment.faults) faults.push_back(text_of(fault));
  return faults;
}

}  // namespace

Json settings_behind_speedup(const experiment::Experiment& experiment, const FileArguments& file) {
  Json settings{{"collectives.channels", experiment.collectives.channels},
                {"collectives.launch_time", to_text(experiment.collectives.launch_time)},
                {"collectives.reduce_rate", to_text(experiment.collectives.reduce_rate)},
                {"sharp.slots", experiment.sharp.slots},
                {"sharp.chunk", to_text(experiment.sharp.chunk)},
                {"sharp.alu_rate", to_text(experiment.sharp.alu_rate)}};
  settings.update(unusual_settings(experiment));
  if (!experiment.faults.empty()) settings["faults"] = faults_of(experiment);
  if (!file.assignments.empty()) settings["set"] = file.assignments;
  return settings;
}

Json flags_of(const BenchArguments& arguments, const Sweep& sweep) {
  Json flags{{"minbytes", arguments.min_bytes}, {"maxbytes", arguments.max_bytes}};
  if (arguments.step_bytes) {
    flags["stepbytes"] = *arguments.step_bytes;
  } else {
    flags["stepfactor"] = arguments.step_factor;
  }
  flags["datatype"] = arguments.type;
  flags["op"] = arguments.op;
  if (has_root(sweep.operation)) flags["root"] = sweep.root;
  flags["check"] = arguments.check ? 1 : 0;
  std::vector<std::string_view> names;
  names.reserve(sweep.algorithms.size());
  for (const experiment::Algorithm algorithm : sweep.algorithms)
    names.push_back(name_of(algorithm));
  flags["algorithms"] = fmt::format("{}", fmt::join(names, ","));
  if (arguments.run.repeat) flags["repeat"] = *arguments.run.repeat;
  return flags;
}

std::string rerun_command(const BenchArguments& arguments, const Sweep& sweep) {
  std::string command = fmt::format("weft bench {} experiment.yaml", name_of(sweep.operation));
  const Json flags = flags_of(arguments, sweep);
  for (const auto& [flag, value] : flags.items()) {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    // A size may have been typed with a space, and a barrier's is never read.
    std::erase_if(text, [](unsigned char byte) {
      return std::isalnum(byte) == 0 && std::strchr(".,+-_", byte) == nullptr;
    });
    command += fmt::format(" --{} {}", flag, text);
  }
  return command;
}

void print_unusual_settings(const experiment::Experiment& experiment, const FileArguments& file) {
  const Json settings = unusual_settings(experiment);
  std::vector<std::string> words;
  for (const auto& [key, value] : settings.items()) {
    words.push_back(key + " " + (value.is_string() ? value.get<std::string>() : value.dump()));
  }
  if (!words.empty()) fmt::print("# also:     {}\n", fmt::join(words, ", "));
  std::vector<std::string> faults = faults_of(experiment);
  if (faults.size() > kMostFaultsShown) {
    faults.resize(kMostFaultsShown);
    faults.push_back(fmt::format("and {} more", experiment.faults.size() - kMostFaultsShown));
  }
  if (!faults.empty()) fmt::print("# faults:   {}\n", fmt::join(faults, ", "));
  for (const std::string& assignment : file.assignments)
    fmt::print("# set:      {}\n", experiment::excerpt(assignment));
}

}  // namespace weft::cli
