/// The commands that describe, start, check, enter and remove a standing fabric.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/fabric_views.h"
#include "cli/stop_signals.h"
#include "containers/docker.h"
#include "containers/docker_engine.h"
#include "containers/fabric_folder.h"
#include "containers/fabrics.h"
#include "containers/metrics.h"
#include "containers/service.h"
#include "containers/standing_netns.h"
#include "experiment/experiment_file.h"
#include "experiment/planner.h"

namespace weft::cli {
namespace {

using containers::FoundFabric;
using containers::SupervisorOptions;
using experiment::ExperimentFile;
namespace docker = containers::docker;

constexpr const char* kExperimentVariable = "WEFT_EXPERIMENT";

ExperimentFile open_experiment(const FileArguments& file) {
  if (!file.source.empty()) return ExperimentFile::open(file.source, file.assignments);
  const char* text = std::getenv(kExperimentVariable);
  if (text == nullptr) {
    throw InputError(
        fmt::format("FILE is missing; give it, or put its text in {}", kExperimentVariable));
  }
  experiment::Document document = experiment::parse_document(text, kExperimentVariable);
  for (const std::string& assignment : file.assignments) apply_assignment(document, assignment);
  return ExperimentFile{std::move(document)};
}

/// Planned here first, where an error can still be given its file and line.
SupervisorOptions checked_options(const NewFabricArguments& arguments) {
  containers::check_fabric_name(arguments.name);
  const ExperimentFile file = open_experiment(arguments.file);
  file.located([&] {
    experiment::Experiment idle = file.experiment();
    idle.workload.clear();
    make_plan(idle);
    containers::plan_standing_fabric(file.text());
  });
  return {arguments.name, file.text(), arguments.slowdown};
}

StatusView read_status(const FoundFabric& fabric) {
  containers::FabricClient client = fabric.connect();
  StatusView view{client.status(), fabric.on_docker};
  if (view.fabric.is_ready()) {
    view.lateness = rows_of(view.fabric, client.counters({})).lateness;
  }
  if (fabric.on_docker) view.fabric.metrics = docker::metrics_address(fabric.name).value_or("");
  return view;
}

/// The compose file takes the port from this variable.
void choose_published_port(const std::string& metrics) {
  const auto address = containers::MetricsAddress::parse(metrics);
  if (!address || address->host != containers::MetricsAddress{}.host) {
    throw InputError(fmt::format(
        "--metrics {}: on Docker metrics are published on loopback, so give 127.0.0.1:PORT, or "
        "change `ports` in the file that `weft compose` prints",
        metrics));
  }
  setenv("WEFT_METRICS_PORT", address->port == 0 ? "" : std::to_string(address->port).c_str(), 1);
}

void up_on_docker(const SupervisorOptions& fabric) {
  // Without an engine there is nothing to remove, and trying to would hide the cause.
  docker::prepare_engine(fabric.experiment);
  try {
    docker::up(fabric);
    end_if_stopped();
    docker::wait_until_ready(fabric.name);
  } catch (...) {
    docker::down(fabric.name);
    // Ctrl-C reaches Compose too, whose failure is then no news.
    end_if_stopped();
    throw;
  }
}

void check_name_is_free(const std::string& name, bool on_docker) {
  for (const FoundFabric& fabric : containers::list_fabrics()) {
    // On namespaces the folder's lock decides, and remains are replaced.
    if (fabric.name != name || (!fabric.on_docker && !on_docker)) continue;
    throw InputError(
        fmt::format("fabric {0} exists already, on {1}; remove it with `weft down --name {0}`, or "
                    "give another --name",
                    name, fabric.on_docker ? "Docker" : "namespaces"));
  }
}

}  // namespace

ExitStatus compose(const NewFabricArguments& arguments) {
  fmt::print("{}", containers::compose_file(checked_options(arguments)));
  return kDone;
}

ExitStatus up(const NewFabricArguments& arguments, bool on_docker) {
  const SupervisorOptions fabric = checked_options(arguments);
  if (arguments.metrics) containers::MetricsAddress::parse(*arguments.metrics);
  if (arguments.metrics && on_docker) choose_published_port(*arguments.metrics);
  check_name_is_free(fabric.name, on_docker);
  note_stop_signals();
  if (on_docker) {
    up_on_docker(fabric);
  } else {
    containers::netns::up(fabric, arguments.metrics, end_if_stopped);
  }
  const StatusView view = read_status({fabric.name, on_docker});
  fmt::print("{}", arguments.file.json ? status_json(view) : status_text(view));
  if (!arguments.file.json) {
    const std::string name =
        fabric.name == NewFabricArguments{}.name ? "" : " --name " + fabric.name;
    fmt::print("\nTry `weft exec{0} {1} -- ping {2}`. `weft down{0}` removes it.\n", name,
               view.fabric.nodes.front().name, view.fabric.nodes[1].name);
  }
  return kDone;
}

ExitStatus down(const FabricArguments& fabric) {
  std::optional<FoundFabric> found;
  try {
    found = containers::find_fabric(fabric.name);
  } catch (const containers::NoSuchFabric&) {
    fmt::print(stderr, "There is no fabric{} to remove.\n", fabric.name ? " " + *fabric.name : "");
    if (fabric.json) fmt::print("{}", removal_json(fabric.name, false));
    return kDone;
  }
  found->remove();
  fmt::print("{}", fabric.json ? removal_json(found->name, true)
                               : fmt::format("Fabric {} is down.\n", found->name));
  return kDone;
}

ExitStatus status(const FabricArguments& fabric) {
  const auto unreachable = [&](const std::exception& error) {
    if (fabric.json) fmt::print("{}", unreachable_json(fabric.name, error.what()));
    fmt::print(stderr, "weft: {}\n", error.what());
    return kEmulatorFailed;
  };
  try {
    const StatusView view = read_status(containers::find_fabric(fabric.name));
    fmt::print("{}", fabric.json ? status_json(view) : status_text(view));
    return view.fabric.is_ready() ? kDone : kEmulatorFailed;
  } catch (const containers::NoSuchFabric& error) {
    return unreachable(error);
  } catch (const EmulatorError& error) {
    return unreachable(error);
  }
}

int exec(const FabricArguments& fabric, const std::string& node,
         const std::vector<std::string>& command) {
  if (command.empty()) {
    throw InputError(
        fmt::format("the command is missing; write it like: weft exec {} -- bash", node));
  }
  const FoundFabric found = containers::find_fabric(fabric.name);
  if (!found.on_docker && found.connect().status().activity == "lockstep") {
    fmt::print(stderr,
               "A run in lockstep has the fabric, and keeps ordinary traffic out until it ends.\n");
  }
  return found.exec(node, command);
}

void serve(const NewFabricArguments& arguments, bool spawn) {
  containers::run_service(checked_options(arguments), arguments.metrics, spawn);
}

ExitStatus attach(const FabricArguments& fabric) {
  containers::bridge_standard_streams(
      containers::connect_in_folder(containers::find_fabric(fabric.name).name));
  return kDone;
}

ExitStatus doctor(bool json) {
  const std::vector<containers::MachineCheck> checks = containers::check_machine();
  fmt::print("{}", json ? doctor_json(checks) : doctor_text(checks));
  return kDone;
}

}  // namespace weft::cli
