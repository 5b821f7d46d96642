#include "experiment/file_workload.h"

#include <fmt/core.h>

#include "core/quantity.h"
#include "experiment/node_names.h"
#include "experiment/planner.h"
#include "experiment/trigger_planner.h"

namespace weft::experiment {
namespace {

/// The number n is host `hn`, as `weft topo import` names it. Where no host has such a name, it is
/// the host in place n.
class ListedHosts {
 public:
  explicit ListedHosts(const topologies::Graph& graph)
      : graph_(graph),
        by_place_(std::ranges::none_of(graph.names().first(graph.hosts()), [](const auto& name) {
          return (name.starts_with('h') || name.starts_with('H')) &&
                 topologies::imports::natural(std::string_view{name}.substr(1));
        })) {}

  NodeId operator()(std::string_view word) const {
    const auto node = graph_.find(word);
    if (node && graph_.is_endpoint(*node)) return *node;
    const auto id = node ? std::nullopt : number_in(word);
    if (id && by_place_ && std::cmp_less(*id, graph_.hosts())) return topologies::node_id(*id);
    return find_endpoint(graph_, id && !by_place_ ? "h" + std::to_string(*id) : std::string{word},
                         "");
  }

 private:
  /// A script that holds its table as floats writes host 4 as 4.0 or 4.0e+00.
  static std::optional<std::int64_t> number_in(std::string_view word) {
    if (const auto id = topologies::imports::natural(word)) return id;
    if (!topologies::imports::natural(word.substr(0, 1)) || std::ranges::count(word, '.') > 1 ||
        word.find_first_not_of("0123456789.eE+") != std::string_view::npos) {
      return std::nullopt;
    }
    return parse_integer(topologies::imports::shown(word));
  }

  const topologies::Graph& graph_;
  bool by_place_;
};

void check_listed_flows(const DataFile& file, const FlowList& list, const topologies::Graph& graph,
                        Time zero, const std::string& key) {
  for (std::size_t index = 0; index < list.flows.size(); ++index) {
    const ListedFlow& flow = list.flows[index];
    if (flow.from == flow.to) {
      file.refuse(flow.line,
                  fmt::format("{} would send to itself; name another host", graph.name(flow.from)));
    }
    if (!list.chain(index).trigger && flow.start < zero) {
      file.refuse(flow.line, fmt::format("this starts at {}, before {}.origin ({}); lower that",
                                         to_text(flow.start), key, to_text(zero)));
    }
  }
}

}  // namespace

void FileWorkload::plan(Planner& planner, const std::string& key) const {
  const DataFile file = read_data_file(path, key + ".path");
  const FlowList list = read_flow_list(file, ListedHosts{planner.graph()});
  const Time zero = origin.value_or(list.origin);
  check_listed_flows(file, list, planner.graph(), zero, key);
  if (const auto& lines = list.unstarted_lines; !lines.empty()) {
    fmt::print(
        stderr,
        "{}:{}: this flow never started, so it is left out{}; fill in `start_ns` to run it\n", path,
        lines[0], lines.size() == 1 ? "" : fmt::format(", as are {} more", lines.size() - 1));
  }
  planner.check_room_for(list.flows.size() * 2 * planner.experiment().nic.qps);
  TriggerPlanner triggers{planner, list};
  for (std::size_t index = 0; index < list.flows.size(); ++index) {
    const ListedFlow& flow = list.flows[index];
    Schedule own = schedule;
    if (!list.chain(index).trigger) own.start += flow.start - zero;
    if (flow.priority) own.priority = *flow.priority;
    add_flow(planner, flow.from, flow.to, {.size = flow.size}, own, key, triggers.chain(index));
  }
  triggers.finish();
}

}  // namespace weft::experiment
