/// The flows and triggers that a file lists, in any of the formats that Weft reads.
#pragma once

#include <functional>

#include "core/ids.h"
#include "experiment/data_file.h"

namespace weft::experiment {

struct ListedFlow {
  int line = 0;
  NodeId from{};
  NodeId to{};
  std::optional<std::uint8_t> priority;
  Bytes size;
  Time start;
};

/// Places in the list of triggers: the one that starts a flow, and those that its end activates at
/// its sender and at its receiver.
struct ListedChain {
  std::optional<std::uint32_t> trigger;
  std::optional<std::uint32_t> when_sent;
  std::optional<std::uint32_t> when_received;
};

struct ListedTrigger {
  /// The activation at which it starts all of its flows.
  std::int64_t count = 1;
  /// In place of that, each activation starts its next flow.
  bool one_by_one = false;
};

struct FlowList {
  std::vector<ListedFlow> flows;
  std::vector<ListedTrigger> triggers;
  /// By flow. Empty for a format without triggers.
  std::vector<ListedChain> chains;
  /// The time that, by the format's custom, stands for the start of the run.
  Time origin;
  /// Rows of a result that are not among `flows`, since they never started in its run.
  std::vector<int> unstarted_lines;

  [[nodiscard]] ListedChain chain(std::size_t flow) const {
    return chains.empty() ? ListedChain{} : chains[flow];
  }
};

/// Takes a name, or a host's number. Throws an `InputError` without a place.
using FindHost = std::function<NodeId(std::string_view)>;

/// Recognises the format from the content. There is at least one flow, each with a size and start
/// in range, and each can start. Throws an `InputError` with file, line and fix.
FlowList read_flow_list(const DataFile& file, const FindHost& find_host);

/// What the reader of a format fills.
struct FlowListing {
  const DataFile& file;
  const FindHost& find_host;
  FlowList list;

  /// Gives the flow these ends. Refuses what is out of range, or is one flow too many.
  void add(std::string_view from, std::string_view to, ListedFlow flow);
};

/// Each is false for a file of another format.
bool read_htsim_flows(FlowListing& listing);
bool read_hpcc_flows(FlowListing& listing);
bool read_csv_flows(FlowListing& listing);

}  // namespace weft::experiment
