#include "containers/netns_fabric.h"

#include <sys/mount.h>

#include <deque>

#include "containers/daemon_group.h"
#include "containers/process.h"
#include "containers/wiring.h"
#include "runtime/board.h"
#include "runtime/program.h"

namespace weft::containers {

using experiment::FabricPlan;

namespace {

/// A file system that is mounted nowhere, and so ends with its last descriptor.
runtime::Descriptor make_nameless_folder() {
  constexpr const char* kAction = "make a tmpfs for memif's sockets";
  const runtime::Descriptor tmpfs{runtime::check_call(fsopen("tmpfs", FSOPEN_CLOEXEC), kAction)};
  runtime::check_call(fsconfig(tmpfs.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), kAction);
  return runtime::Descriptor{
      runtime::check_call(fsmount(tmpfs.get(), FSMOUNT_CLOEXEC, 0), kAction)};
}

}  // namespace

/// Channels and processes are numbered like the nodes.
class NetnsFabric::Daemons {
 public:
  explicit Daemons(const FabricPlan& plan)
      : wiring_(plan),
        group_(plan.names, [this](std::size_t node) { return processes_[node].reap(); }),
        board_(runtime::Board::create(nodes_of(plan))) {
    raise_descriptor_limit();
    std::vector<int> spaces(group_.size());
    for (int& space : spaces) space = spaces_.emplace_back().descriptor();
    wiring_.make_links(plan.ports, spaces);
    std::vector inherited{board_.descriptor()};
    runtime::Descriptor sockets;
    runtime::DaemonSetup setup{.board_descriptor = board_.descriptor(), .kind = plan.ports};
    if (plan.ports == runtime::PortKind::kMemif) {
      sockets = make_nameless_folder();
      inherited.push_back(sockets.get());
      setup.folder = "/proc/self/fd/" + std::to_string(sockets.get());
    }
    for (std::size_t node = 0; node < group_.size(); ++node) {
      start(node,
            runtime::find_program(node < plan.hosts.size() ? "weft-hostagent" : "weft-switchd"),
            inherited);
    }
    for (std::size_t node = 0; node < group_.size(); ++node) {
      setup.ports = wiring_.ports_of(node);
      group_.send(node, runtime::encode(setup));
    }
    group_.collect<runtime::Ready>();
  }

  Daemons(const Daemons&) = delete;
  Daemons& operator=(const Daemons&) = delete;
  ~Daemons() {
    for (const Process& process : processes_) process.kill();
  }

  runtime::Outcome run(const FabricPlan& plan, const runtime::RunOptions& options) {
    if (Wiring{plan} != wiring_) throw std::invalid_argument("the plan is for other wiring");
    board_.reset(nodes_of(plan));
    for_each_plan(plan, [&](const auto& each) {
      std::optional<runtime::CapturePlan> capture;
      if (options.captures.contains(each.node.id)) capture = options.captures.at(each.node.id);
      group_.send(number(each.node.id), runtime::encode(each, capture));
    });
    auto reports = group_.collect<runtime::RunReport>([&] {
      if (options.on_progress) options.on_progress(board_.progress());
      if (options.stops()) board_.stop();
    });
    runtime::Outcome outcome = board_.outcome();
    for (runtime::RunReport& report : reports) outcome.nodes.push_back(std::move(report.node));
    return outcome;
  }

 private:
  void start(std::size_t node, const std::string& program, std::vector<int> inherited) {
    const runtime::Descriptor control = group_.channels().add_pair();
    inherited.push_back(control.get());
    processes_.emplace_back(
        std::vector<std::string>{program, "--control-fd", std::to_string(control.get()), "--node",
                                 wiring_.names()[node]},
        spaces_[node], inherited);
  }

  Wiring wiring_;
  DaemonGroup group_;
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
