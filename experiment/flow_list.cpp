#include "experiment/flow_list.h"

#include <fmt/core.h>

#include "core/quantity.h"
#include "experiment/planner.h"

namespace weft::experiment {
namespace {

void check_listed_flow(const DataFile& file, const ListedFlow& flow) {
  if (flow.size < kFlowSizes.low || flow.size > kFlowSizes.high) {
    file.refuse(flow.line, fmt::format("the size is {} bytes; give {} to {}", flow.size.count(),
                                       to_text(kFlowSizes.low), to_text(kFlowSizes.high)));
  }
  if (flow.start < kInstants.low || flow.start > kInstants.high) {
    file.refuse(flow.line, fmt::format("the start is {}; give 0 to {}", to_text(flow.start),
                                       to_text(kInstants.high)));
  }
}

/// Lets every flow that starts finish, and refuses the first that is then still waiting.
void check_that_all_start(const DataFile& file, const FlowList& list) {
  if (list.triggers.empty()) return;
  std::vector<std::vector<const ListedChain*>> waiting(list.triggers.size());
  std::vector<const ListedChain*> started;
  for (const ListedChain& flow : list.chains) {
    (flow.trigger ? waiting[*flow.trigger] : started).push_back(&flow);
  }
  std::vector<std::int64_t> activations(list.triggers.size());
  for (std::size_t next = 0; next < started.size(); ++next) {
    for (const auto index : {started[next]->when_sent, started[next]->when_received}) {
      if (!index) continue;
      const std::int64_t count = ++activations[*index];
      const auto& flows = waiting[*index];
      if (list.triggers[*index].one_by_one) {
        if (count <= std::ssize(flows)) started.push_back(flows[count - 1]);
      } else if (count == list.triggers[*index].count) {
        started.insert(started.end(), flows.begin(), flows.end());
      }
    }
  }
  std::vector<std::int64_t> turns(list.triggers.size());
  for (const ListedChain& flow : list.chains) {
    if (!flow.trigger) continue;
    const ListedTrigger& trigger = list.triggers[*flow.trigger];
    const std::int64_t needed = trigger.one_by_one ? ++turns[*flow.trigger] : trigger.count;
    if (activations[*flow.trigger] >= needed) continue;
    file.refuse(
        list.flows[&flow - list.chains.data()].line,
        fmt::format("this flow would never start: its trigger gets {} of the {} activations "
                    "that it needs; name it in the send_done_trigger or recv_done_trigger "
                    "of a flow that starts",
                    activations[*flow.trigger], needed));
  }
}

}  // namespace

void FlowListing::add(std::string_view from, std::string_view to, ListedFlow flow) {
  if (list.flows.size() == kMostJobs) {
    file.refuse(flow.line,
                fmt::format("a run holds {} flows at most; split the file here", kMostJobs));
  }
  check_listed_flow(file, flow);
  at_line(file, flow.line, [&] {
    flow.from = find_host(from);
    flow.to = find_host(to);
  });
  list.flows.push_back(flow);
}

FlowList read_flow_list(const DataFile& file, const FindHost& find_host) {
  FlowListing listing{file, find_host};
  FlowList& list = listing.list;
  list.flows.reserve(std::min(file.lines().size(), kMostJobs));
  if (!read_htsim_flows(listing) && !read_hpcc_flows(listing) && !read_csv_flows(listing)) {
    file.refuse(
        0,
        "this is no list of flows; give a CSV with the columns from, to, size and start, an "
        "HPCC flow file, or an htsim connection matrix");
  }
  if (list.flows.empty()) file.refuse(0, "this lists no flows; add some, or remove the item");
  check_that_all_start(file, list);
  return std::move(list);
}

}  // namespace weft::experiment
