/// The `chakra` workload: the ranks' traces, checked against each other.
#include <fmt/format.h>

#include <cmath>

#include "core/errors.h"
#include "core/quantity.h"
#include "experiment/diagnosis/findings.h"
#include "experiment/planner.h"
#include "experiment/training/chakra_files.h"
#include "experiment/training/chakra_trace.h"
#include "experiment/training/graph_builder.h"
#include "experiment/training/packed_file.h"
#include "topologies/import/source.h"

namespace weft::experiment {
namespace {

std::string message_text(const Message& message) {
  return fmt::format("{} of {} bytes",
                     message.operation ? spelt_out(*message.operation) : "transfer",
                     message.size.count());
}

/// How many ranks ran, if PyTorch recorded a group of all.
std::optional<std::int64_t> recorded_ranks(const Trace& trace) {
  for (const auto& [name, group] : trace.groups) {
    if (group.ranks.empty() && group.size > 0) return group.size;
  }
  return std::nullopt;
}

class TraceJoiner {
 public:
  /// Keeps its arguments by reference. A lone trace serves all ranks.
  TraceJoiner(GraphBuilder& graph, const std::vector<Trace>& traces, std::optional<double> tflops)
      : graph_(graph), traces_(traces), tflops_(tflops), ranks_(std::ssize(graph.job().ranks)) {}

  void join() {
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      graph_.begin_rank();
      channels_.clear();
      for (const TraceNode& node : trace_of(rank).nodes) add_node(rank, node);
    }
    for (Exchange& exchange : graph_.job().exchanges) {
      if (exchange.message.operation) {
        check_members(exchange);
        if (exchange.message.operation == Operation::kAllGather) widen(exchange);
      } else if (exchange.members.size() == 1) {
        refuse_unmatched(exchange.members.front());
      }
    }
    if (untimed_ == 0) return;
    graph_.job().assumptions.push_back(
        fmt::format("In {}, {} had num_ops but no duration, and took no time. Set `tflops`.",
                    graph_.job().name, count_of(untimed_, "node")));
  }

 private:
  [[nodiscard]] const Trace& trace_of(std::int64_t rank) const {
    return traces_[traces_.size() == 1 ? 0 : rank];
  }
  [[noreturn]] void refuse(GraphPlace place, std::string_view cause) const {
    trace_of(place.rank).refuse(trace_of(place.rank).nodes[place.node], cause);
  }

  void add_node(std::uint32_t rank, const TraceNode& node) {
    using enum TraceNode::Kind;
    using Work = hostagent::GraphNode::Kind;
    if (node.kind == kNothing) {
      graph_.add_work(Work::kGpu, Time{}, node.after);
    } else if (node.kind == kGpu || node.kind == kCpu) {
      graph_.add_work(node.kind == kGpu ? Work::kGpu : Work::kCpu, duration_of(rank, node),
                      node.after,
                      fmt::format("{} {}", node.kind == kGpu ? "GPU" : "CPU", node.stream));
    } else if (node.kind == kCollective) {
      const Message message{.operation = node.operation, .size = node.size};
      graph_.add_collective(channel_of(rank, node), message, node.after);
      check_joined(rank, node, message);
    } else {
      add_transfer(rank, node);
    }
  }

  Time duration_of(std::uint32_t rank, const TraceNode& node) {
    if (node.duration > Time{} || node.operations == 0) return node.duration;
    if (!tflops_) ++untimed_;
    const double picoseconds = tflops_ ? static_cast<double>(node.operations) / *tflops_ : 0;
    if (picoseconds > static_cast<double>(seconds(3600).count())) {
      trace_of(rank).refuse(node, "would last over an hour; raise `tflops`");
    }
    return Time{std::llround(picoseconds)};
  }

  void add_transfer(std::uint32_t rank, const TraceNode& node) {
    if (traces_.size() == 1) {
      trace_of(rank).refuse(node, "needs its peer's trace; put each rank's file beside this one");
    }
    if (node.peer < 0 || node.peer >= ranks_ || node.peer == rank) {
      trace_of(rank).refuse(node, fmt::format("has rank {} as its peer, which is none of the {} "
                                              "others; is a file missing?",
                                              node.peer, ranks_ - 1));
    }
    const auto peer = static_cast<std::uint32_t>(node.peer);
    const Message message{.size = node.size};
    const auto channel = [&](std::uint32_t from, std::uint32_t to) {
      return fmt::format("rank {} to rank {} with tag {}", from, to, node.tag);
    };
    if (node.kind == TraceNode::Kind::kSend) {
      graph_.add_send(channel(rank, peer), peer, message, node.after);
    } else {
      graph_.add_receive(channel(peer, rank), message, node.after);
    }
    check_joined(rank, node, message);
  }

  /// A group has the ranks that PyTorch lists for it, or else those that use its name.
  const std::string& channel_of(std::uint32_t rank, const TraceNode& node) {
    const auto [entry, is_new] = channels_.try_emplace(node.group);
    std::string& channel = entry->second;
    if (!is_new) return channel;
    const Trace& trace = trace_of(rank);
    const auto declared = trace.groups.find(node.group);
    channel = node.group.empty() ? "the group of all ranks" : "process group " + node.group;
    if (declared == trace.groups.end() && !node.group.empty()) {
      members_[channel].push_back(rank);
    } else if (node.group.empty() || declared->second.ranks.empty() ||
               (traces_.size() == 1 && declared->second.size == recorded_ranks(trace))) {
      for (auto& all = members_[channel]; std::ssize(all) < ranks_;) all.push_back(std::ssize(all));
    } else {
      const std::vector<std::int64_t>& listed = declared->second.ranks;
      if (listed.front() < 0 || listed.back() >= std::ssize(traces_) ||
          !std::ranges::binary_search(listed, std::int64_t{rank})) {
        trace.refuse(node, fmt::format("is in a group of ranks {} to {}, which does not fit this "
                                       "file as rank {} of {}; is a file missing?",
                                       listed.front(), listed.back(), rank, traces_.size()));
      }
      // Groups that are split from one may share a name.
      channel += fmt::format(" of rank {}", listed.front());
      members_.try_emplace(channel, listed);
    }
    return channel;
  }

  [[nodiscard]] std::string place_text(const Exchange& exchange) const {
    return fmt::format("number {} of {}", exchange.ordinal + 1,
                       topologies::imports::shown(graph_.job().channels[exchange.channel]));
  }

  void check_joined(std::uint32_t rank, const TraceNode& node, const Message& message) const {
    const Exchange& exchange = graph_.joined();
    if (exchange.message == message) return;
    const GraphPlace other = *std::ranges::min_element(exchange.members, {}, &GraphPlace::rank);
    trace_of(rank).refuse(
        node,
        fmt::format("does not match {}: {} is here the {}, and there the {} (node {}); use "
                    "the traces of one run",
                    trace_of(other.rank).path, place_text(exchange), message_text(message),
                    message_text(exchange.message), trace_of(other.rank).nodes[other.node].id));
  }

  void check_members(const Exchange& exchange) const {
    const std::vector<std::int64_t>& wanted = members_.at(graph_.job().channels[exchange.channel]);
    const auto [missing, stray] =
        std::ranges::mismatch(wanted, exchange.members, {}, {},
                              [](GraphPlace member) { return std::int64_t{member.rank}; });
    if (stray != exchange.members.end() && (missing == wanted.end() || stray->rank < *missing)) {
      refuse(*stray, "is in a group that other traces list without it; use the traces of one run");
    }
    if (missing == wanted.end()) return;
    const GraphPlace other = exchange.members.front();
    trace_of(*missing).refuse(fmt::format(
        "it lacks {}, the {} that {} has as node {}; it is cut short, or of another run",
        place_text(exchange), message_text(exchange.message), trace_of(other.rank).path,
        trace_of(other.rank).nodes[other.node].id));
  }

  /// From one rank's part to the whole.
  void widen(Exchange& all_gather) const {
    Bytes& size = all_gather.message.size;
    size = size * std::ssize(all_gather.members);
    if (size <= kTensorSizes.high) return;
    refuse(all_gather.members.front(),
           fmt::format("would gather over {}; comm_size is one rank's part",
                       to_text(kTensorSizes.high)));
  }

  [[noreturn]] void refuse_unmatched(GraphPlace end) const {
    const TraceNode& node = trace_of(end.rank).nodes[end.node];
    refuse(end, fmt::format("has no {} with tag {} in {}; that is cut short, or of another run",
                            node.kind == TraceNode::Kind::kSend ? "receive" : "send", node.tag,
                            trace_of(node.peer).path));
  }

  GraphBuilder& graph_;
  const std::vector<Trace>& traces_;
  std::optional<double> tflops_;
  std::int64_t ranks_;
  /// By the present rank's name for a group.
  std::map<std::string, std::string> channels_;
  /// By channel, in order.
  std::map<std::string, std::vector<std::int64_t>> members_;
  std::int64_t untimed_ = 0;
};

/// Calls `visit` with each rank, its file's name, and the `PackedFile` that stands at it.
void for_each_file(const TraceFiles& files, auto visit) {
  if (files.archive.empty()) {
    for (std::size_t rank = 0; rank < files.paths.size(); ++rank) {
      PackedFile file{files.paths[rank]};
      file.next_member();
      visit(rank, files.paths[rank], file);
    }
    return;
  }
  std::map<std::string, std::size_t> ranks;
  for (const std::string& path : files.paths) ranks.emplace(path, ranks.size());
  PackedFile archive{files.archive};
  while (const auto member = archive.next_member()) {
    if (const auto found = ranks.find(*member); found != ranks.end()) {
      visit(found->second,
            fmt::format("{} in {}", topologies::imports::shown(*member), files.archive), archive);
    }
  }
}

std::vector<Trace> read_traces(const TraceFiles& files) {
  const std::int64_t count = std::ssize(files.paths);
  std::vector<Trace> traces(count);
  std::int64_t room = kMostGraphNodes;
  for_each_file(files, [&](std::size_t rank, const std::string& path, PackedFile& file) {
    const TraceBytes bytes{file.least_size(), std::bind_front(&PackedFile::read, &file)};
    const Trace& trace = traces[rank] = read_trace(path, bytes, room);
    room -= std::ssize(trace.nodes);
    if (count > 1 && recorded_ranks(trace).value_or(count) != count) {
      trace.refuse(fmt::format("it is of a job with {} ranks, but there are {} files; use them all",
                               *recorded_ranks(trace), count));
    }
  });
  return traces;
}

/// The collectives that have GPU work after them in the file, and no node that depends on them.
std::int64_t unawaited_collectives(const Trace& trace) {
  std::vector<bool> is_awaited(trace.nodes.size());
  bool work_follows = false;
  std::int64_t count = 0;
  for (std::size_t place = trace.nodes.size(); place-- > 0;) {
    const TraceNode& node = trace.nodes[place];
    for (const std::uint32_t earlier : node.after) is_awaited[earlier] = true;
    if (node.kind == TraceNode::Kind::kGpu) work_follows = true;
    if (node.kind == TraceNode::Kind::kCollective && work_follows && !is_awaited[place]) ++count;
  }
  return count;
}

}  // namespace

void ChakraReplay::plan(Planner& planner, const std::string& key) const {
  const TraceFiles files = find_trace_files(path, key + ".path");
  const std::vector<Trace> traces = read_traces(files);
  const bool is_lone = traces.size() == 1;
  const auto recorded = recorded_ranks(traces.front());
  Placement wanted = placement;
  if (!is_lone) wanted.count = std::ssize(traces);
  if (is_lone && !ranks) wanted.count = recorded;
  const std::vector<NodeId> hosts = planner.hosts().place(ranks, wanted, key);

  GraphBuilder graph{files.name, hosts, key};
  if (is_lone && hosts.size() > 1) {
    graph.job().assumptions.push_back(fmt::format(
        "{} has one rank's trace, so all {} ranks replayed that, as in data-parallel training. {} "
        "`ranks` chooses the hosts.",
        files.name, hosts.size(),
        recorded ? fmt::format("It was recorded on {}.", *recorded)
                 : "It does not say on how many it was recorded."));
  }
  if (const std::int64_t count = unawaited_collectives(traces.front()); count > 0) {
    graph.job().assumptions.push_back(fmt::format(
        "In {}, no node of rank 0 depends on {} that compute follows, so the compute did not wait. "
        "If the real job's does, as an optimizer waits for its gradients, its exposed "
        "communication and speedup are larger than these.",
        files.name, count_of(count, "collective")));
  }
  TraceJoiner{graph, traces, tflops}.join();
  std::move(graph).plan(planner, *this, {});
}

}  // namespace weft::experiment
