/// The commands of `weft`, with their arguments parsed. Each returns the exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::runtime {
class Ranks;
}

namespace weft::cli {

enum ExitStatus { kDone = 0, kUnfinished = 1, kBadInput = 2, kEmulatorFailed = 3 };

/// What every command that takes FILE takes.
struct FileArguments {
  std::string source;
  std::vector<std::string> assignments;
  bool json = false;
};

/// What every command that runs something takes.
struct RunArguments {
  FileArguments file;
  std::string runtime = "sim";
  std::optional<std::string> out;
  /// Of the standing fabric.
  std::optional<std::string> name;
  /// Puts a run on a standing fabric on the paced clock, in place of lockstep.
  std::optional<double> slowdown;
  /// How many seeds to run, from the experiment's upwards.
  std::optional<int> repeat;
  /// Those that a sweep or a repeated run shows. Empty for the usual ones.
  std::vector<std::string> metrics;
  /// A collective that falls back is an error.
  bool no_fallback = false;
  /// Of a simulation, on each rank.
  std::uint32_t threads = 1;
  /// Those that share each simulation, if there are several.
  runtime::Ranks* ranks = nullptr;
};

struct SweepArguments {
  RunArguments run;
  /// Each `KEY=VALUES`.
  std::vector<std::string> variations;
  /// Each `NAME={KEY: VALUE, ...}`.
  std::vector<std::string> cases;
  /// Runs at once. Nothing for one on each core, or on each rank.
  std::optional<unsigned> jobs;
};

struct BenchArguments {
  RunArguments run;
  std::string operation;
  std::string min_bytes = "8";
  std::string max_bytes = "64M";
  double step_factor = 2;
  std::optional<std::string> step_bytes;
  std::string type = "float";
  std::string op = "sum";
  std::string root = "0";
  bool check = true;
  std::vector<std::string> algorithms{"ring", "sharp"};
};

/// What every command on a standing fabric takes.
struct FabricArguments {
  /// Nothing for the only one.
  std::optional<std::string> name;
  bool json = false;
};

/// What the commands that describe a new standing fabric take.
struct NewFabricArguments {
  FileArguments file;
  std::string name = "weft";
  std::optional<double> slowdown;
  /// ADDRESS:PORT or "none". Nothing for the default.
  std::optional<std::string> metrics;
};

struct CaptureArguments {
  std::string node;
  /// "-" is standard output.
  std::string path = "-";
  std::optional<double> seconds;
};

struct TopArguments {
  std::optional<std::string> node;
  double interval_s = 1;
  /// Of frames. Nothing to go on until interrupted.
  std::optional<int> count;
};

/// Parses a command line, and runs its command.
int dispatch(int argc, char** argv);

ExitStatus run(const RunArguments& arguments, const std::vector<std::string>& captured_nodes);
ExitStatus bench(const BenchArguments& arguments);
/// `ranks` share the runs out, unless it is null. All but the first call `serve_sweep`.
ExitStatus sweep(const SweepArguments& arguments, runtime::Ranks* ranks);
void serve_sweep(const SweepArguments& arguments, runtime::Ranks& ranks);
ExitStatus topo_show(const FileArguments& arguments);
/// `out` is a path, or "-" for standard output.
ExitStatus topo_draw(const FileArguments& arguments, const std::string& out);
ExitStatus topo_matrix(const FileArguments& arguments, std::int64_t server);
ExitStatus topo_list(bool json);
/// "-" is standard input.
ExitStatus topo_import(const std::string& path, bool json);
ExitStatus topo_export(const FileArguments& arguments, const std::string& format);
ExitStatus list_settings(bool json);
ExitStatus print_settings_reference();
ExitStatus print_schema();
ExitStatus doctor(bool json);

ExitStatus compose(const NewFabricArguments& arguments);
ExitStatus up(const NewFabricArguments& arguments, bool on_docker);
ExitStatus down(const FabricArguments& fabric);
ExitStatus status(const FabricArguments& fabric);
/// Returns the exit status of `command`.
int exec(const FabricArguments& fabric, const std::string& node,
         const std::vector<std::string>& command);
ExitStatus link(const FabricArguments& fabric, const std::string& a, const std::string& b,
                const std::vector<std::string>& changes);
/// `words` are assignments, perhaps after a node.
ExitStatus set(const FabricArguments& fabric, std::vector<std::string> words, bool reset);
ExitStatus counters(const FabricArguments& fabric, const std::optional<std::string>& node,
                    bool clear);
ExitStatus capture(const FabricArguments& fabric, const CaptureArguments& arguments);
ExitStatus top(const FabricArguments& fabric, const TopArguments& arguments);

/// With `spawn` it starts the daemons too, in namespaces.
[[noreturn]] void serve(const NewFabricArguments& arguments, bool spawn);
ExitStatus attach(const FabricArguments& fabric);

}  // namespace weft::cli
