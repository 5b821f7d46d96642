/// `weft complete`: what a shell may offer for the word that is being typed.
#include <fmt/core.h>

#include <boost/algorithm/string/split.hpp>
#include <set>

#include "cli/bench_sweep.h"
#include "cli/command_help.h"
#include "experiment/setting_writer.h"
#include "topologies/presets.h"

namespace weft::cli {
namespace {

/// An empty one stands for any path.
using Offers = std::set<std::string>;

void offer_each(Offers& offers, const std::string& prefix, const std::string& list) {
  std::vector<std::string> words;
  boost::split(words, list, [](char each) { return each == ',' || each == ' '; });
  for (const std::string& word : words) {
    if (!word.empty()) offers.insert(prefix + word);
  }
}

/// The keys outside lists, or after an `=` the choices of one.
Offers settings_for(const std::string& word) {
  Offers offers;
  for (const auto& setting : describe_settings(experiment::Experiment{})) {
    std::string key = setting.key;
    if (key.starts_with("workload[") || key.find("[]") != std::string::npos) continue;
    for (std::size_t at = 0; (at = key.find('[')) != std::string::npos;) {
      key.erase(at, key.find(']', at) - at + 1);
    }
    if (word.find('=') == std::string::npos) {
      offers.insert(key);
    } else if (setting.limits.find(" to ") == std::string::npos) {
      offer_each(offers, key + "=", setting.limits);
    }
  }
  return offers;
}

Offers offers_for(const OptionHelp& option, const std::string& word) {
  const std::string& name = option.names.back();
  if (name == "--set" || name == "--vary") return settings_for(word);
  Offers offers{option.choices.begin(), option.choices.end()};
  if (name == "OPERATION") offer_each(offers, "", listed_names(experiment::Operation{}));
  if (name == "--datatype") offer_each(offers, "", listed_names(sharp::DataType{}));
  if (name == "--op") offer_each(offers, "", listed_names(sharp::Operator{}));
  if (name == "--algorithms") {
    offer_each(offers, word.substr(0, word.rfind(',') + 1), listed_names(experiment::Algorithm{}));
  }
  if (name == "FILE") {
    for (const topologies::Preset& preset : topologies::presets()) offers.emplace(preset.name);
  }
  if (name == "FILE" || name == "PATH" || name == "--out" || name == "--write") offers.insert("");
  return offers;
}

const OptionHelp* option_named(const CommandHelp& command, const std::string& name) {
  const auto found = std::ranges::find_if(command.options, [&](const OptionHelp& option) {
    return !option.is_positional && std::ranges::count(option.names, name) > 0;
  });
  return found == command.options.end() ? nullptr : &*found;
}

/// It takes `--option=` off the front of `word`.
Offers offers_of(const CommandHelp& command, std::span<const std::string> before,
                 std::string& word) {
  const OptionHelp* awaited = nullptr;
  std::size_t positionals = 0;
  for (const std::string& earlier : before) {
    if (std::exchange(awaited, nullptr) != nullptr) continue;
    const OptionHelp* const option = option_named(command, earlier);
    if (option != nullptr && !option->value.empty()) awaited = option;
    if (!earlier.starts_with('-')) ++positionals;
  }
  if (const std::size_t sign = word.find('='); awaited == nullptr && sign != std::string::npos) {
    awaited = option_named(command, word.substr(0, sign));
    word.erase(0, sign + 1);
  }
  if (awaited != nullptr) return offers_for(*awaited, word);

  Offers offers;
  for (const CommandHelp& inner : command.commands) offers.insert(inner.name);
  for (std::size_t place = 0; const OptionHelp& option : command.options) {
    if (word.starts_with('-')) {
      offers.insert(option.names.back());
    } else if (option.is_positional && place++ == positionals) {
      return offers_for(option, word);
    }
  }
  return offers;
}

}  // namespace

ExitStatus print_completions(const CommandHelp& weft, std::span<const std::string> words) {
  if (words.empty()) return kDone;
  const CommandHelp* command = &weft;
  for (; words.size() > 1 && !command->commands.empty(); words = words.subspan(1)) {
    const auto inner = std::ranges::find(command->commands, words.front(), &CommandHelp::name);
    if (inner == command->commands.end()) return kDone;
    command = &*inner;
  }
  std::string word = words.back();
  for (const std::string& offer : offers_of(*command, words.first(words.size() - 1), word)) {
    if (offer.empty() || offer.starts_with(word)) fmt::print("{}\n", offer);
  }
  return kDone;
}

}  // namespace weft::cli
