/// Groups of options that commands share. A header, since CLI11 is slow to compile more than once.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/bench_sweep.h"
#include "cli/command_help.h"
#include "cli/commands.h"
#include "containers/supervisor.h"
#include "core/errors.h"
#include "experiment/spelling.h"

namespace weft::cli {

inline void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON document and nothing else");
}

inline CLI::Option* add_file_options(CLI::App& command, FileArguments& arguments) {
  CLI::Option* file = command.add_option("FILE", arguments.source,
                                         "An experiment file, or a preset of `weft topo list`");
  command.add_option("--set", arguments.assignments, "Change a key of FILE; repeatable")
      ->type_name("KEY=YAML")
      ->allow_extra_args(false);
  return file->required();
}

inline void add_name_option(CLI::App& command, std::optional<std::string>& name) {
  command.add_option("--name", name, "The standing fabric, if several are up")->type_name("NAME");
}

inline void add_metrics_option(CLI::App& command, std::optional<std::string>& metrics) {
  command
      .add_option("--metrics", metrics,
                  "Where to serve Prometheus metrics, or `none`; by default on loopback")
      ->type_name("ADDRESS:PORT");
}

/// Unlike `CLI::Range` it refuses NaN, and prints its limits as people write them.
inline CLI::Validator within(Limits<double> limits) {
  const auto check = [limits](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    if (value >= limits.low && value <= limits.high) return std::string{};
    return fmt::format("give a number from {} to {}, not {}", limits.low, limits.high, text);
  };
  return {check, ""};
}

inline void add_repeat_option(CLI::App& command, std::optional<int>& repeat) {
  command
      .add_option("--repeat", repeat,
                  "Run N seeds, from the file's upwards, for means with 95% intervals")
      ->type_name("N")
      ->check(within({1, 1000}));
}

inline void add_slowdown_option(CLI::App& command, std::optional<double>& slowdown,
                                const std::string& help) {
  command.add_option("--slowdown", slowdown, help)
      ->type_name("X")
      ->check(within(containers::kSlowdowns));
}

inline void add_no_fallback_flag(CLI::App& command, bool& no_fallback) {
  command.add_flag("--no-fallback", no_fallback,
                   "Make it an error if a collective cannot run as the algorithm that it asks for");
}

inline CLI::Option* add_metric_names_option(CLI::App& command, std::vector<std::string>& names) {
  return command
      .add_option("--metrics,--metric", names,
                  "What to show, such as fct_p99,slowdown_mean,goodput_min,busbw,drops; or all")
      ->type_name("NAMES")
      ->delimiter(',')
      ->allow_extra_args(false);
}

inline void add_run_options(CLI::App& command, RunArguments& arguments,
                            const std::string& out_names) {
  add_file_options(command, arguments.file);
  add_json_flag(command, arguments.file.json);
  command
      .add_option("--on", arguments.runtime,
                  "Simulate; make a fabric of real processes in namespaces (needs root) or on "
                  "Docker; or use the one that is up")
      ->transform(CLI::IsMember({"sim", "netns", "docker", "standing"}, CLI::ignore_case))
      ->capture_default_str();
  command
      .add_option("--threads", arguments.threads,
                  "Simulate on N threads; the result is the same. `mpirun -n N weft ...` does so "
                  "on processes")
      ->type_name("N")
      ->check(within({1, 256}));
  add_name_option(command, arguments.name);
  add_slowdown_option(
      command, arguments.slowdown,
      "With --on standing: run beside ordinary traffic, X times slower than the wall "
      "clock, in place of lockstep. With rxe hosts: in place of the measured slowdown");
  command
      .add_option(out_names, arguments.out,
                  "Write the result, its tables and the resolved experiment here")
      ->type_name("DIR");
  add_repeat_option(command, arguments.repeat);
  add_no_fallback_flag(command, arguments.no_fallback);
}

inline void add_sweep_options(CLI::App& command, SweepArguments& arguments) {
  add_file_options(command, arguments.run.file);
  add_json_flag(command, arguments.run.file.json);
  command
      .add_option("--vary", arguments.variations,
                  "A key and its values: a,b,c in YAML, or a range such as 1..4, 0..10us:2us or "
                  "1KiB..1MiB:x4; repeatable")
      ->type_name("KEY=VALUES")
      ->allow_extra_args(false);
  command
      .add_option("--case", arguments.cases,
                  "Settings under one name, like 'lossy={switch.pfc: false, nic.cc: none}'; a name "
                  "alone changes nothing; repeatable")
      ->type_name("NAME=MAP")
      ->allow_extra_args(false);
  add_metric_names_option(command, arguments.run.metrics);
  add_repeat_option(command, arguments.run.repeat);
  add_no_fallback_flag(command, arguments.run.no_fallback);
  command
      .add_option("-j,--jobs", arguments.jobs,
                  "Runs at once; by default one for each core. Under mpirun, on each rank, and by "
                  "default one")
      ->type_name("N")
      ->check(within({1, 256}));
  command
      .add_option("-o,--out", arguments.run.out,
                  "Write the comparison and every run here, and do only the runs that it lacks")
      ->type_name("DIR");
}

inline void check_runtime(const RunArguments& arguments) {
  if ((arguments.runtime != "standing" && arguments.name) ||
      (arguments.runtime == "sim" && arguments.slowdown)) {
    throw InputError(fmt::format("{} is for a standing fabric; add --on standing, or leave it out",
                                 arguments.name ? "--name" : "--slowdown"));
  }
  if (arguments.runtime != "sim" && (arguments.threads > 1 || arguments.ranks != nullptr)) {
    throw InputError(fmt::format(
        "{} is for a simulation, and --on {} has a process for each node; leave one of them out",
        arguments.threads > 1 ? "--threads" : "mpirun", arguments.runtime));
  }
}

inline void add_bench_options(CLI::App& command, BenchArguments& arguments) {
  command.option_defaults()->always_capture_default();
  command
      .add_option("OPERATION", arguments.operation,
                  "One of " + listed_names(experiment::Operation{}))
      ->required();
  add_run_options(command, arguments.run, "--out");
  // With one word, only `check_positionals` can tell which is missing.
  command.get_option("FILE")->required(false);
  command.add_option("-b,--minbytes", arguments.min_bytes,
                     "The first size; K, M and G are powers of two");
  command.add_option("-e,--maxbytes", arguments.max_bytes, "The last size");
  auto* factor =
      command.add_option("-f,--stepfactor", arguments.step_factor, "The factor between sizes");
  command
      .add_option("-i,--stepbytes", arguments.step_bytes, "A fixed step, in place of the factor")
      ->excludes(factor);
  command.add_option("-d,--datatype", arguments.type,
                     "One of " + listed_names(sharp::DataType{}) + ", or nccl-tests' name for it");
  command.add_option("-o,--op", arguments.op, "One of " + listed_names(sharp::Operator{}));
  command.add_option("-r,--root", arguments.root, "The rank at the root of a reduce or broadcast");
  command.add_option("-c,--check", arguments.check,
                     "0 moves lengths alone, as `payload: none` does");
  command
      .add_option(
          "--algorithms", arguments.algorithms,
          "Any of " + listed_names(experiment::Algorithm{}) + "; the speedup is over the first")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("-n,--iters", "Ignored, since a run repeats exactly; see --repeat");
  command.add_option("-w,--warmup_iters", "Ignored likewise");
  command.add_option("-g,--ngpus", "Ignored, since every host is a rank");
}

inline OptionHelp help_of(const CLI::Option& option) {
  OptionHelp help{.text = option.get_description(), .is_positional = option.get_positional()};
  if (help.is_positional) help.names.push_back(option.get_name());
  for (const std::string& name : option.get_snames()) help.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) help.names.push_back("--" + name);
  if (option.get_expected_max() == 0) return help;
  // Such as "TEXT:{sim,netns}".
  const std::string type = option.get_type_name();
  const std::size_t brace = type.find(":{");
  help.value = type.substr(0, type.find(':'));
  if (help.value.empty()) help.value = "N";
  help.default_value = option.get_default_str();
  if (brace != std::string::npos) {
    help.choices = CLI::detail::split(type.substr(brace + 2, type.find('}') - brace - 2), ',');
  }
  return help;
}

/// Without the commands that `--help` hides.
inline CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) help.options.push_back(help_of(*option));
  for (const CLI::App* inner : command.get_subcommands({})) {
    if (!inner->get_group().empty()) help.commands.push_back(help_of(*inner));
  }
  return help;
}

inline void check_positionals(const BenchArguments& arguments) {
  if (!arguments.run.file.source.empty()) return;
  if (operation_named(arguments.operation)) {
    throw InputError("FILE is missing; write it like: weft bench allreduce leaf-spine");
  }
  throw InputError(fmt::format("the operation is missing; write it like: weft bench allreduce {}",
                               experiment::excerpt(arguments.operation)));
}

}  // namespace weft::cli
