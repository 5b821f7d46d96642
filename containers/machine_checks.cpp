#include "containers/machine_checks.h"

#include <fmt/format.h>
#include <sched.h>

#include <future>

#include "containers/compose.h"
#include "containers/process.h"
#include "containers/rxe/host.h"
#include "containers/tool.h"
#include "experiment/experiment_file.h"
#include "experiment/planner.h"
#include "experiment/result.h"
#include "experiment/simulated_fabric.h"
#include "runtime/interfaces.h"
#include "runtime/program.h"

namespace weft::containers {
namespace {

using runtime::check_call;

/// On a thread of its own, with which the namespaces end.
void in_new_namespaces(int kinds, const std::function<void()>& work) {
  std::async(std::launch::async, [&] {
    check_call(unshare(kinds), "make a namespace");
    work();
  }).get();
}

std::string try_simulation() {
  const std::vector<std::string> workload{
      "workload=[{kind: allreduce, algorithm: sharp, size: 4KiB}]"};
  const experiment::Plan plan =
      make_plan(experiment::ExperimentFile::open("star", workload).experiment());
  if (!collect(plan, simulate(plan.fabric)).succeeded)
    throw EmulatorError("an all-reduce came out wrong");
  return "an all-reduce gave the right result";
}

std::string try_daemons() {
  for (const char* program : {"weft-switchd", "weft-hostagent"}) {
    Tool{{runtime::find_program(program), "--help"}}.check(fmt::format("run {}", program));
  }
  return "weft-switchd and weft-hostagent start";
}

std::string try_namespaces() {
  in_new_namespaces(CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS, [] {});
  return "made network, PID, mount and UTS namespaces";
}

std::string try_veth() {
  in_new_namespaces(CLONE_NEWNET, [] {
    const Namespace near;
    const Namespace far;
    runtime::make_veth({near.descriptor(), 0}, {far.descriptor(), 0});
  });
  return "made a veth pair";
}

std::string try_tun() {
  in_new_namespaces(CLONE_NEWNET, [] { const runtime::Tap tap{NodeId{}, Bytes{1500}}; });
  return "made a tap interface";
}

/// An engine that hangs must not hang the doctor.
std::optional<std::string> answer_of(Words command) {
  command.insert(command.begin(), {"timeout", "20"});
  Tool tool{std::move(command)};
  if (tool.wait() != 0) return std::nullopt;
  return fmt::format("{}", fmt::join(tool.words(), " "));
}

std::string try_docker() {
  if (!answer_of({"docker", "--version"})) throw EmulatorError("there is no docker command");
  const auto version = answer_of({"docker", "version", "--format", "{{.Server.Version}}"});
  if (!version) throw EmulatorError("the docker command reaches no engine");
  return "engine " + *version;
}

std::string try_compose() {
  if (const auto version = answer_of({"docker", "compose", "version", "--short"}))
    return "docker compose " + *version;
  if (const auto version = answer_of({"docker-compose", "version", "--short"}))
    return "docker-compose " + *version;
  throw EmulatorError("there is neither `docker compose` nor docker-compose");
}

std::string try_image() {
  if (!answer_of({"docker", "image", "inspect", "--format", "{{.Id}}", Image{}.name()})) {
    throw EmulatorError("Docker has no image " + Image{}.name());
  }
  return Image{}.name();
}

MachineCheck check_rxe() {
  MachineCheck check{.name = "rxe", .fix = "run " + rxe::guest_maker()};
  try {
    const rxe::Way way = rxe::try_ways();
    check.ok = true;
    check.way = way.name;
    check.detail = way.reasons;
  } catch (const std::runtime_error& error) {
    check.detail = error.what();
  }
  return check;
}

}  // namespace

std::vector<MachineCheck> check_machine() {
  std::vector<MachineCheck> checks;
  const auto add = [&](const char* name, std::string (*attempt)(), std::string fix) {
    MachineCheck& check = checks.emplace_back(MachineCheck{.name = name, .fix = std::move(fix)});
    try {
      check.detail = attempt();
      check.ok = true;
    } catch (const std::runtime_error& error) {
      check.detail = error.what();
    }
    return check.ok;
  };
  add("sim", try_simulation, "build or install Weft afresh");
  add("daemons", try_daemons, "build or install Weft afresh, and keep its programs in one folder");
  const bool isolates = add("namespaces", try_namespaces, "use sudo; in a container, --privileged");
  add("veth", try_veth, isolates ? "modprobe veth, or use `ports: memif`" : "get namespaces first");
  add("tun", try_tun,
      isolates ? "modprobe tun; in a container, --device /dev/net/tun" : "get namespaces first");
  checks.push_back(check_rxe());
  const bool has_engine =
      add("docker", try_docker,
          "apt-get install docker.io, start it, and join the group docker or use sudo");
  add("compose", try_compose, "apt-get install docker-compose");
  add("image", try_image,
      has_engine ? "`weft up FILE --on docker` builds it from Weft's sources, in some minutes"
                 : "get docker first");
  return checks;
}

std::vector<Ability> abilities(std::span<const MachineCheck> checks) {
  // Each starts with all that it needs. A missing image is built on demand.
  std::vector<Ability> all{{"weft run --on sim", {"sim"}},
                           {"weft run --on netns", {"daemons", "namespaces", "veth"}},
                           {"weft up --on netns", {"daemons", "namespaces", "veth", "tun"}},
                           {"rxe hosts --on netns", {"daemons", "namespaces", "veth", "rxe"}},
                           {"weft run --on docker", {"docker", "compose"}},
                           {"weft up --on docker", {"docker", "compose"}},
                           {"rxe hosts --on docker", {"docker", "compose"}}};
  for (Ability& ability : all) {
    std::erase_if(ability.lacks, [&](const std::string& name) {
      return std::ranges::find(checks, name, &MachineCheck::name)->ok;
    });
  }
  return all;
}

}  // namespace weft::containers
