#include "containers/netns_fabric.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <deque>
#include <filesystem>

#include "containers/process.h"
#include "runtime/board.h"
#include "runtime/channels.h"
#include "runtime/codec.h"
#include "runtime/protocol.h"

namespace weft::containers {
namespace {

using experiment::FabricPlan;
using Clock = std::chrono::steady_clock;
using Nodes = std::vector<const NodePlan*>;
/// By node and port: the other end.
using Wiring = std::vector<std::vector<std::pair<NodeId, PortId>>>;

constexpr std::chrono::milliseconds kProgressPeriod{200};

/// In order of id.
void for_each_plan(const FabricPlan& plan, auto&& visit) {
  for (const auto& host : plan.hosts) visit(host);
  for (const auto& each : plan.switches) visit(each);
}

Nodes nodes_of(const FabricPlan& plan) {
  Nodes nodes;
  for_each_plan(plan, [&](const auto& each) { nodes.push_back(&each.node); });
  return nodes;
}

Wiring wiring_of(const FabricPlan& plan) {
  Wiring wiring;
  for (const NodePlan* node : nodes_of(plan)) {
    auto& ports = wiring.emplace_back();
    for (const LinkPlan& link : node->links) ports.emplace_back(link.peer, link.peer_port);
  }
  return wiring;
}

std::string interface_of(std::size_t port) { return fmt::format("eth{}", port); }

void check_port_counts(const Wiring& wiring, const std::vector<std::string>& names) {
  for (std::size_t node = 0; node < wiring.size(); ++node) {
    if (wiring[node].size() <= runtime::kMostPorts) continue;
    throw EmulatorError(fmt::format(
        "{} has {} ports, and DPDK gives a process at most {}; use smaller switches, or --on sim",
        names[node], wiring[node].size(), runtime::kMostPorts));
  }
}

/// Each node takes two descriptors here, and the usual soft limit is 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<Namespace> make_network(const Wiring& wiring) {
  std::vector<Namespace> spaces(wiring.size());
  for (std::size_t node = 0; node < wiring.size(); ++node) {
    for (std::size_t port = 0; port < wiring[node].size(); ++port) {
      const std::size_t peer = number(wiring[node][port].first);
      const std::size_t peer_port = number(wiring[node][port].second);
      if (std::pair{node, port} > std::pair{peer, peer_port}) continue;
      spaces[node].connect(interface_of(port), spaces[peer], interface_of(peer_port));
    }
  }
  return spaces;
}

std::string find_daemon(std::string_view program) {
  std::string path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(program);
  if (access(path.c_str(), X_OK) != 0) {
    throw EmulatorError(fmt::format("cannot run {}: {}; scripts/build puts it beside weft", path,
                                    std::strerror(errno)));
  }
  return path;
}

}  // namespace

/// Channels and processes are numbered like the nodes.
class NetnsFabric::Daemons {
 public:
  explicit Daemons(const FabricPlan& plan)
      : names_(plan.names),
        wiring_(wiring_of(plan)),
        board_(runtime::Board::create(nodes_of(plan))) {
    check_port_counts(wiring_, names_);
    raise_descriptor_limit();
    channels_.catch_signals();
    spaces_ = make_network(wiring_);
    for (std::size_t node = 0; node < wiring_.size(); ++node) {
      start(node, find_daemon(node < plan.hosts.size() ? "weft-hostagent" : "weft-switchd"));
    }
    for (std::size_t node = 0; node < wiring_.size(); ++node) {
      send(node, runtime::encode(setup_of(node)));
    }
    collect<runtime::Ready>({});
  }

  Daemons(const Daemons&) = delete;
  Daemons& operator=(const Daemons&) = delete;
  ~Daemons() {
    for (const Process& process : processes_) process.kill();
  }

  runtime::Outcome run(const FabricPlan& plan, const runtime::RunOptions& options) {
    if (wiring_of(plan) != wiring_) throw std::invalid_argument("the plan is for other wiring");
    board_.reset(nodes_of(plan));
    for_each_plan(plan, [&](const auto& each) {
      std::optional<runtime::CapturePlan> capture;
      if (options.captures.contains(each.node.id)) capture = options.captures.at(each.node.id);
      send(number(each.node.id), runtime::encode(each, capture));
    });
    std::vector<NodeReport> reports = collect<NodeReport>(options.on_progress);
    return {.end = board_.outlook().last_arrival, .nodes = std::move(reports)};
  }

 private:
  void start(std::size_t node, const std::string& program) {
    const runtime::Descriptor control = channels_.add_pair();
    processes_.emplace_back(
        std::vector<std::string>{program, "--control-fd", std::to_string(control.get()), "--node",
                                 names_[node]},
        spaces_[node], std::array{control.get(), board_.descriptor()});
  }

  [[nodiscard]] runtime::DaemonSetup setup_of(std::size_t node) const {
    runtime::DaemonSetup setup{.board_descriptor = board_.descriptor()};
    for (const auto& [peer, peer_port] : wiring_[node]) {
      setup.ports.push_back({interface_of(setup.ports.size()), names_[number(peer)]});
    }
    return setup;
  }

  [[noreturn]] void report_death(std::size_t node) {
    throw EmulatorError(fmt::format("the daemon of {} {}", names_[node], processes_[node].reap()));
  }

  void send(std::size_t node, const runtime::OutgoingMessage& message) {
    try {
      channels_.send(node, message);
    } catch (const runtime::ChannelClosed&) {
      report_death(node);
    }
  }

  template <class Expected>
  Expected receive(std::size_t node) {
    runtime::Reply reply;
    try {
      runtime::decode(channels_.receive(node), reply);
    } catch (const runtime::ChannelClosed&) {
      report_death(node);
    }
    if (const auto* failure = std::get_if<runtime::Failure>(&reply)) {
      if (failure->bad_input) throw InputError(failure->message);
      throw EmulatorError(fmt::format("{}: {}", names_[node], failure->message));
    }
    if (!std::holds_alternative<Expected>(reply)) runtime::reject_message("it is out of turn");
    return std::get<Expected>(std::move(reply));
  }

  /// A reply from each node, taken as they come, so that the first failure ends the wait.
  template <class Expected>
  std::vector<Expected> collect(const std::function<void(runtime::Progress)>& on_progress) {
    std::vector<Expected> replies(wiring_.size());
    for (std::size_t left = replies.size(); left > 0;) {
      if (const auto node = channels_.wait_for_any(Clock::now() + kProgressPeriod)) {
        replies[*node] = receive<Expected>(*node);
        --left;
      } else if (on_progress) {
        on_progress(board_.progress());
      }
    }
    return replies;
  }

  std::vector<std::string> names_;
  Wiring wiring_;
  /// Before the rest, so that a signal cannot cut their removal short.
  runtime::Channels channels_;
  runtime::Board board_;
  std::vector<Namespace> spaces_;
  std::deque<Process> processes_;
};

NetnsFabric::NetnsFabric(const FabricPlan& plan) : daemons_(std::make_unique<Daemons>(plan)) {}
NetnsFabric::~NetnsFabric() = default;

runtime::Outcome NetnsFabric::run(const FabricPlan& plan, const runtime::RunOptions& options) {
  // Daemons that an exception leaves in the middle of a run are of no more use.
  auto daemons = daemons_ ? std::move(daemons_) : std::make_unique<Daemons>(plan);
  runtime::Outcome outcome = daemons->run(plan, options);
  daemons_ = std::move(daemons);
  return outcome;
}

}  // namespace weft::containers
