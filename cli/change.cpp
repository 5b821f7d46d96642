/// The commands that change a standing fabric: `weft link` and `weft set`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/fabric_views.h"
#include "containers/fabrics.h"
#include "core/quantity.h"
#include "experiment/spelling.h"

namespace weft::cli {
namespace {

template <class Value>
void set_once(std::optional<Value>& field, Value value) {
  if (field && *field != value) throw InputError("it contradicts an earlier change; leave one out");
  field = value;
}

void add_change(containers::LinkRequest& request, const std::string& change) {
  const std::string word = lower_case(change);
  const std::string value = change.substr(change.find('=') + 1);
  if (word == "up" || word == "down") {
    set_once(request.up, word == "up");
  } else if (word.starts_with("loss=")) {
    set_once(request.loss, parse_real(value));
  } else if (word.starts_with("rate=")) {
    set_once(request.rate, parse_rate(value));
  } else {
    throw InputError("not a change of a link; use down, up, loss=0.01 or rate=50G");
  }
}

ExitStatus apply(const FabricArguments& fabric, const auto& request) {
  containers::FabricClient client = containers::connect_to_fabric(fabric.name);
  client.change(request);
  const containers::FabricStatus status = client.status();
  const std::vector<std::string> changes = live_changes(status);
  if (fabric.json) {
    fmt::print("{}", changes_json(status));
  } else if (changes.empty()) {
    fmt::print("No changes are in force on fabric {}.\n", status.name);
  } else {
    fmt::print("In force on fabric {}:\n  {}\n", status.name, fmt::join(changes, "\n  "));
  }
  return kDone;
}

}  // namespace

ExitStatus link(const FabricArguments& fabric, const std::string& a, const std::string& b,
                const std::vector<std::string>& changes) {
  containers::LinkRequest request{a, b};
  for (const std::string& change : changes) {
    try {
      add_change(request, change);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", experiment::excerpt(change), error.what()));
    }
  }
  return apply(fabric, request);
}

ExitStatus set(const FabricArguments& fabric, std::vector<std::string> words, bool reset) {
  if (words.empty() && !reset) {
    throw InputError("nothing to set; write it like: weft set [NODE] switch.ecn.kmin=100KB");
  }
  const auto is_assignment = [](const std::string& word) {
    return word.find('=') != std::string::npos;
  };
  containers::SetRequest request{.reset = reset};
  const bool more_follows = words.size() > 1 ? is_assignment(words[1]) : reset;
  if (!words.empty() && !is_assignment(words.front()) && more_follows) {
    request.node = words.front();
    words.erase(words.begin());
  }
  if (const auto odd = std::ranges::find_if_not(words, is_assignment); odd != words.end()) {
    throw InputError(
        fmt::format("{}: not a setting; write it like: weft set [NODE] switch.ecn.kmin=100KB",
                    experiment::excerpt(*odd)));
  }
  request.assignments = std::move(words);
  return apply(fabric, request);
}

}  // namespace weft::cli
