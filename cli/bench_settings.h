/// What a sweep's speedups depend on, for its heading and its JSON.
#pragma once

#include "cli/bench_sweep.h"
#include "cli/result_json.h"

namespace weft::cli {

/// A few always, and the others where they are not at their defaults.
Json settings_behind_speedup(const experiment::Experiment& experiment, const FileArguments& file);
/// The lines of the heading for those others.
void print_unusual_settings(const experiment::Experiment& experiment, const FileArguments& file);

/// The sweep's flags, by their long names.
Json flags_of(const BenchArguments& arguments, const Sweep& sweep);
/// The same as a command, for the `experiment.yaml` of its folder.
std::string rerun_command(const BenchArguments& arguments, const Sweep& sweep);

}  // namespace weft::cli
