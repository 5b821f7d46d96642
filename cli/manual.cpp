/// `weft manual`: the page weft(1).
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/command_help.h"
#include "cli/embedded_files.h"

namespace weft::cli {
namespace {

/// The zero-width character keeps a dot or an apostrophe at the start from being a request.
std::string roff_text(const std::string& text) {
  return "\\&" + boost::replace_all_copy(boost::replace_all_copy(text, "\\", "\\e"), "-", "\\-");
}

std::string roff_of(const OptionHelp& option) {
  std::string head =
      fmt::format("\\fB{}\\fR", roff_text(fmt::format("{}", fmt::join(option.names, ", "))));
  if (!option.choices.empty()) {
    head += " " + roff_text(fmt::format("{}", fmt::join(option.choices, "|")));
  } else if (!option.is_positional && !option.value.empty()) {
    head += fmt::format(" \\fI{}\\fR", roff_text(option.value));
  }
  const bool has_default = option.default_value.find_first_not_of("[]{}") != std::string::npos;
  return fmt::format(
      ".TP\n{}\n{}.\n", head,
      roff_text(option.text + (has_default ? "; by default " + option.default_value : "")));
}

std::string roff_of_commands(const CommandHelp& parent, const std::string& path) {
  std::string text;
  for (const CommandHelp& command : parent.commands) {
    std::string line = path + " " + command.name;
    if (!command.commands.empty()) {
      text += roff_of_commands(command, line);
      continue;
    }
    std::string options;
    for (const OptionHelp& option : command.options) {
      if (option.is_positional) line += " " + option.names.front();
      if (option.names.back() != "--help") options += roff_of(option);
    }
    text += fmt::format(".SS \"{}\"\n{}.\n{}", roff_text(line), roff_text(command.text), options);
  }
  return text;
}

}  // namespace

ExitStatus print_manual(const CommandHelp& weft) {
  fmt::print(fmt::runtime(embedded_file("weft.1").value()), fmt::arg("version", WEFT_VERSION),
             fmt::arg("commands", roff_of_commands(weft, weft.name)));
  return kDone;
}

}  // namespace weft::cli
