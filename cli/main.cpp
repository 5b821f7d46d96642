/// `weft`: parses the command line, and turns errors into exit statuses.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "core/errors.h"

namespace weft::cli {
namespace {

void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON document and nothing else");
}

void add_file_options(CLI::App& command, FileArguments& arguments) {
  command
      .add_option("FILE", arguments.source, "An experiment file, or a preset of `weft topo list`")
      ->required();
  command.add_option("--set", arguments.assignments, "Change a key of FILE; repeatable")
      ->type_name("KEY=YAML")
      ->allow_extra_args(false);
  add_json_flag(command, arguments.json);
}

void add_run_options(CLI::App& command, RunArguments& arguments, const std::string& out_names) {
  add_file_options(command, arguments.file);
  command
      .add_option("--on", arguments.runtime,
                  "Simulate, or run real processes on DPDK ports (needs root)")
      ->transform(CLI::IsMember({"sim", "netns"}, CLI::ignore_case))
      ->capture_default_str();
  command
      .add_option(out_names, arguments.out,
                  "Write the result, its tables and the resolved experiment here")
      ->type_name("DIR");
}

void add_bench_options(CLI::App& command, BenchArguments& arguments) {
  command.option_defaults()->always_capture_default();
  command.add_option("OPERATION", arguments.operation, "allreduce")->required();
  add_run_options(command, arguments.run, "--out");
  command.add_option("-b,--minbytes", arguments.min_bytes,
                     "The first size; K, M and G are powers of two");
  command.add_option("-e,--maxbytes", arguments.max_bytes, "The last size");
  auto* factor =
      command.add_option("-f,--stepfactor", arguments.step_factor, "The factor between sizes");
  command
      .add_option("-i,--stepbytes", arguments.step_bytes, "A fixed step, in place of the factor")
      ->excludes(factor);
  command.add_option("-d,--datatype", arguments.type,
                     "float, double, half, bfloat16, int32 or int64");
  command.add_option("-o,--op", arguments.op, "sum, min or max");
  command.add_option("-c,--check", arguments.check,
                     "0 moves lengths alone, as `payload: none` does");
  command.add_option("--algorithms", arguments.algorithms, "The speedup is over the first")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("-n,--iters", "Ignored, since a run repeats exactly");
  command.add_option("-w,--warmup_iters", "Ignored likewise");
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Weft emulates AI-cluster fabrics: RoCEv2, PFC, ECN and in-network reduction.",
               "weft"};
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.footer("Try: weft bench allreduce leaf-spine -b 16 -e 64M -f 4");
  app.require_subcommand(0, 1);

  RunArguments run_arguments;
  std::vector<std::string> captured_nodes;
  CLI::App& run_command = *app.add_subcommand("run", "Run an experiment's workload");
  add_run_options(run_command, run_arguments, "-o,--out");
  run_command
      .add_option("--pcap", captured_nodes, "Write NODE.pcapng to DIR, or else here; repeatable")
      ->type_name("NODE")
      ->delimiter(',')
      ->allow_extra_args(false);

  BenchArguments bench_arguments;
  CLI::App& bench_command =
      *app.add_subcommand("bench", "Sweep a collective's size, with algorithms side by side");
  add_bench_options(bench_command, bench_arguments);

  FileArguments file;
  CLI::App& topo = *app.add_subcommand("topo", "Look at topologies")->require_subcommand(1);
  CLI::App& list = *topo.add_subcommand("list", "List the presets");
  add_json_flag(list, file.json);
  CLI::App& show = *topo.add_subcommand("show", "Show a fabric's counts, capacity and cost");
  add_file_options(show, file);

  CLI::App& settings = *app.add_subcommand("settings", "List every key of an experiment file");
  add_json_flag(settings, file.json);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  if (run_command.parsed()) return run(run_arguments, captured_nodes);
  if (bench_command.parsed()) return bench(bench_arguments);
  if (list.parsed()) return topo_list(file.json);
  if (show.parsed()) return topo_show(file);
  if (settings.parsed()) return list_settings(file.json);
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

int fail(int status, const char* message) {
  std::fprintf(stderr, "%s\n", message);
  return status;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  using weft::cli::fail;
  try {
    const int status = weft::cli::dispatch(argc, argv);
    if (std::fflush(stdout) == 0) return status;
    return fail(weft::cli::kEmulatorFailed, "weft: cannot write to standard output");
  } catch (const weft::InputError& error) {
    return fail(weft::cli::kBadInput, error.what());
  } catch (const weft::Interrupted& error) {
    return fail(128 + error.signal(), "weft: interrupted");
  } catch (const std::bad_alloc&) {
    return fail(weft::cli::kEmulatorFailed, "weft: out of memory; try --set payload=none");
  } catch (const std::exception& error) {
    std::fputs("weft: ", stderr);
    return fail(weft::cli::kEmulatorFailed, error.what());
  }
}
