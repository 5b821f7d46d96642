#include "runtime/daemon.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "runtime/channels.h"
#include "runtime/dpdk.h"
#include "runtime/lockstep.h"
#include "runtime/standing_daemon.h"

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
  const Dpdk dpdk{setup};
  spdlog::debug("{} ports are up", setup.ports.size());
  channels.send(kWeft, encode(Reply{Ready{}}));

  for (;;) {
    const Assignment run = kind.read_assignment(channels.receive(kWeft));
    if (run.plan->links.size() != setup.ports.size()) reject_message("the plan has other ports");
    const LockstepNode node{run.plan.get(), run.factory, run.capture ? &*run.capture : nullptr,
                            dpdk.ports()};
    channels.send(kWeft, encode(Reply{RunReport{run_in_lockstep(node, board)}}));
    spdlog::debug("the run has ended");
  }
}

/// Nothing if `weft` has closed the channel.
std::optional<Failure> serve_until_failure(Channels& channels, const DaemonKind& kind) {
  try {
    serve(channels, kind);
  } catch (const ChannelClosed&) {
    return std::nullopt;
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace

int run_daemon(int argc, char** argv, const DaemonKind& kind) {
  CLI::App app{kind.summary, kind.program};
  app.set_version_flag("--version", std::string{kind.program} + " " WEFT_VERSION);
  app.footer(
      "weft starts one for each such node, and sends it its plan: use `weft up FILE`, or\n"
      "`weft run FILE --on netns`.\n"
      "With SPDLOG_LEVEL=debug in weft's environment, each logs its steps and DPDK's messages.");
  int control = -1;
  std::string folder;
  std::string name;
  CLI::App& way = *app.add_option_group("Fabric")->require_option(1);
  way.add_option("--control-fd", control, "An inherited stream socket that leads to weft");
  way.add_option("--join", folder, "The folder of a standing fabric's sockets");
  app.add_option("--node", name, "The node's name")->required();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  spdlog::cfg::load_env_levels();

  try {
    if (!folder.empty()) serve_standing(folder, name, kind);
    Channels channels;
    channels.add(Descriptor{control});
    const std::optional<Failure> failure = serve_until_failure(channels, kind);
    if (!failure) return 0;
    spdlog::debug("failed: {}", failure->message);
    channels.send(kWeft, encode(Reply{*failure}));
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  return kEmulatorFailed;
}

}  // namespace weft::runtime
