#include "runtime/daemon.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "runtime/channels.h"
#include "runtime/dpdk.h"
#include "runtime/lockstep.h"

namespace weft::runtime {
namespace {

constexpr int kBadUsage = 2;
constexpr int kEmulatorFailed = 3;
/// A daemon's only channel.
constexpr std::size_t kWeft = 0;

[[noreturn]] void serve(Channels& channels, const DaemonKind& kind) {
  DaemonSetup setup;
  decode(channels.receive(kWeft), setup);
  Board board{Descriptor{setup.board_descriptor}};
  const Dpdk dpdk{setup.ports};
  spdlog::debug("{} ports are up", setup.ports.size());
  channels.send(kWeft, encode(Reply{Ready{}}));

  for (;;) {
    const Assignment run = kind.read_assignment(channels.receive(kWeft));
    if (run.plan->links.size() != setup.ports.size()) reject_message("the plan has other ports");
    const Reply report = run_in_lockstep({.plan = run.plan.get(),
                                          .factory = run.factory,
                                          .capture = run.capture ? &*run.capture : nullptr,
                                          .ports = dpdk.ports()},
                                         board);
    spdlog::debug("the run has ended; {} frames sent", std::get<NodeReport>(report).frames_sent);
    channels.send(kWeft, encode(report));
  }
}

/// Nothing if `weft` has closed the channel.
std::optional<Failure> serve_until_failure(Channels& channels, const DaemonKind& kind) {
  try {
    serve(channels, kind);
  } catch (const ChannelClosed&) {
    return std::nullopt;
  } catch (const InputError& error) {
    return Failure{.bad_input = true, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return Failure{.message = "out of memory; use smaller sizes, or `payload: none`"};
  } catch (const std::exception& error) {
    return Failure{.message = error.what()};
  }
}

}  // namespace

int run_daemon(int argc, char** argv, const DaemonKind& kind) {
  CLI::App app{kind.summary, kind.program};
  app.footer(
      "weft starts one for each such node, and sends it its plan: use `weft run FILE --on netns`.\n"
      "With SPDLOG_LEVEL=debug in weft's environment, each logs its steps and DPDK's messages.");
  int control = -1;
  std::string name;
  app.add_option("--control-fd", control, "An inherited stream socket that leads to weft")
      ->required();
  app.add_option("--node", name, "The node's name, for the log and for ps")->required();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  spdlog::cfg::load_env_levels();

  try {
    Channels channels;
    channels.add(Descriptor{control});
    const std::optional<Failure> failure = serve_until_failure(channels, kind);
    if (!failure) return 0;
    spdlog::debug("failed: {}", failure->message);
    channels.send(kWeft, encode(Reply{*failure}));
  } catch (const std::exception& error) {
    spdlog::error("cannot talk to weft on descriptor {}: {}", control, error.what());
  }
  return kEmulatorFailed;
}

}  // namespace weft::runtime
