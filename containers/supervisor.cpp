#include "containers/supervisor.h"

#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <boost/hana/functional/overload.hpp>
#include <future>
#include <thread>

#include "containers/fabric_client.h"
#include "containers/process.h"
#include "containers/rank_server.h"
#include "containers/standing_fabric.h"
#include "runtime/local_socket.h"
#include "runtime/restart.h"

namespace weft::containers {
namespace {

using runtime::Descriptor;

/// The one channel of each `Channels` here.
constexpr std::size_t kPeer = 0;

}  // namespace

class Supervisor::State {
 public:
  explicit State(const SupervisorOptions& options)
      : fabric(options),
        joins_(runtime::listen_at(fabric_folder(options.name) / runtime::kJoinSocket)),
        commands_(runtime::listen_at(fabric_folder(options.name) / kCommandSocket)),
        ranks_(runtime::listen_at(fabric_folder(options.name) / libweft::kSocket)),
        rank_server_(fabric),
        members_(fabric.graph().size()) {}

  [[noreturn]] void serve() {
    for (;;) {
      std::array watched{pollfd{joins_.get(), POLLIN}, pollfd{commands_.get(), POLLIN},
                         pollfd{ranks_.get(), POLLIN}};
      constexpr int kWhileStartingMs = 20;
      if (poll(watched.data(), watched.size(), start_.valid() ? kWhileStartingMs : -1) < 0)
        continue;
      if (start_.valid() && start_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
        start_.get();
      }
      if (watched[0].revents != 0) admit(accept_from(joins_));
      if (watched[1].revents != 0) {
        std::thread{[this](Descriptor socket) { converse(std::move(socket)); },
                    accept_from(commands_)}
            .detach();
      }
      if (watched[2].revents != 0) admit_rank();
    }
  }

  FabricStatus status() {
    FabricStatus status = fabric.status();
    const std::scoped_lock lock{metrics_mutex};
    status.metrics = metrics;
    return status;
  }

  StandingFabric fabric;
  std::mutex metrics_mutex;
  std::string metrics;

 private:
  void admit(Descriptor socket) {
    std::vector<Descriptor> given = runtime::receive_descriptors(socket.get());
    std::string name;
    try {
      runtime::Channels channel;
      channel.add(Descriptor{fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)});
      runtime::decode(channel.receive(kPeer), name);
    } catch (const EmulatorError&) {
      return;  // It died as it joined, and its successor will come.
    }
    const auto node = fabric.graph().find(name);
    if (!node || given.size() != 2) return;
    if (joined_ == fabric.graph().size()) runtime::restart_process();

    Member& member = members_[number(*node)];
    if (member.orders.get() < 0) ++joined_;
    const int process = peer_process(socket);
    member = {std::move(socket), std::move(given[1]), std::move(given[0]), process};
    if (joined_ < fabric.graph().size()) return;
    // Guests take a while to boot, and `weft status` is answered meanwhile.
    start_ = std::async(std::launch::async, [this] { fabric.start(std::move(members_)); });
  }

  void admit_rank() {
    try {
      std::thread{[this](const Descriptor& socket) { rank_server_.serve(socket); },
                  accept_from(ranks_)}
          .detach();
    } catch (const std::runtime_error&) {
      // Out of threads or descriptors, until some program ends.
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }

  /// All that a command may send during its run is a `StopRequest`, which is left for `converse`.
  RunAnswer run_for(runtime::Channels& channel, const RunRequest& request) {
    const auto send_progress = [&](runtime::Progress progress) {
      channel.send(kPeer, runtime::encode(Answer{progress}));
    };
    const auto has_message = [&] {
      return channel.wait_for_any(DaemonGroup::Clock::now() + std::chrono::milliseconds{1})
          .has_value();
    };
    return fabric.run(request, {.on_progress = send_progress, .should_stop = has_message});
  }

  /// Serves one command, until it closes its connection.
  void converse(Descriptor socket) {
    const std::int64_t id = conversations_++;
    std::optional<NodeId> captured;
    runtime::Channels channel;
    const auto answer = boost::hana::overload(
        [&](const StatusRequest&) -> Answer { return status(); },
        [&](const CountersRequest& request) -> Answer { return fabric.counters(request); },
        [&](const CaptureRequest& request) -> Answer {
          if (!captured) captured = node_named(fabric.graph(), request.node);
          return fabric.read_capture(*captured, id);
        },
        [&](const RunRequest& request) -> Answer { return run_for(channel, request); },
        [](const StopRequest&) -> Answer { return {}; },
        [&](const auto& change) -> Answer {
          fabric.change(change);
          return runtime::Ready{};
        });
    try {
      channel.add(std::move(socket));
      channel.send(kPeer, runtime::encode(std::string{WEFT_VERSION}));
      for (Request request;;) {
        runtime::decode(channel.receive(kPeer), request);
        if (std::holds_alternative<StopRequest>(request)) continue;
        Answer reply;
        try {
          reply = std::visit(answer, std::as_const(request));
        } catch (const std::exception&) {
          reply = runtime::current_failure();
        }
        channel.send(kPeer, runtime::encode(reply));
      }
    } catch (const std::exception&) {
      // The command has gone, or sent what is no request.
      if (captured) fabric.end_capture(*captured, id);
    }
  }

  Descriptor joins_;
  Descriptor commands_;
  Descriptor ranks_;
  RankServer rank_server_;
  std::vector<Member> members_;
  std::size_t joined_ = 0;
  std::future<void> start_;
  std::atomic<std::int64_t> conversations_;
};

Supervisor::Supervisor(const SupervisorOptions& options)
    : state_(std::make_unique<State>(options)) {
  raise_descriptor_limit();
}

Supervisor::~Supervisor() = default;

void Supervisor::serve() { state_->serve(); }

void Supervisor::set_metrics_address(std::string address) {
  const std::scoped_lock lock{state_->metrics_mutex};
  state_->metrics = std::move(address);
}

FabricStatus Supervisor::status() { return state_->status(); }

FabricCounters Supervisor::counters(CountersRequest request) {
  return state_->fabric.counters(request);
}

}  // namespace weft::containers
