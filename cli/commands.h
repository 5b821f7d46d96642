/// The commands of `weft`, with their arguments parsed. Each returns the exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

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
  bool check = true;
  std::vector<std::string> algorithms{"ring", "sharp"};
};

ExitStatus run(const RunArguments& arguments, const std::vector<std::string>& captured_nodes);
ExitStatus bench(const BenchArguments& arguments);
ExitStatus topo_show(const FileArguments& arguments);
ExitStatus topo_list(bool json);
ExitStatus list_settings(bool json);

}  // namespace weft::cli
