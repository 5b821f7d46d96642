/// What `--help` knows of the commands, from which the manual page and the completions follow.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace weft::cli {

struct OptionHelp {
  /// With their dashes.
  std::vector<std::string> names;
  std::string text;
  bool is_positional = false;
  /// Such as "DIR". Empty for a flag.
  std::string value;
  std::string default_value;
  std::vector<std::string> choices;
};

struct CommandHelp {
  std::string name;
  std::string text;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

/// As roff.
ExitStatus print_manual(const CommandHelp& weft);
/// One on each line. `words` follow the program's name, and the last is the one being typed. If a
/// path would do too, the first line is empty.
ExitStatus print_completions(const CommandHelp& weft, std::span<const std::string> words);

}  // namespace weft::cli
