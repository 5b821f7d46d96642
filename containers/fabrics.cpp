#include "containers/fabrics.h"

#include <fmt/format.h>

#include "containers/docker.h"
#include "containers/fabric_folder.h"
#include "containers/standing_netns.h"
#include "core/quantity.h"
#include "experiment/spelling.h"

namespace weft::containers {
namespace {

/// Leaves room in a socket's path, of 107 bytes, for what lies in the folder.
constexpr std::size_t kLongestName = 40;

std::string listing(std::span<const FoundFabric> fabrics) {
  std::vector<std::string> names;
  for (const FoundFabric& fabric : fabrics) {
    names.push_back(fabric.on_docker ? fabric.name + " (on Docker)" : fabric.name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

FabricClient FoundFabric::connect() const {
  return on_docker ? docker::connect(name) : FabricClient{connect_in_folder(name)};
}

void FoundFabric::remove() const { on_docker ? docker::down(name) : netns::down(name); }

int FoundFabric::exec(const std::string& node, std::span<const std::string> command) const {
  if (!on_docker) return netns::exec(name, node, command);
  const FabricStatus status = connect().status();
  return docker::exec(name, status.nodes[number(find_node(status, node))].name, command);
}

void check_fabric_name(const std::string& name) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '-' || c == '_'; };
  if (!name.empty() && name.size() <= kLongestName && is_plain(name.front()) &&
      is_plain(name.back()) && std::ranges::all_of(name, is_allowed)) {
    return;
  }
  throw InputError(fmt::format(
      "--name '{}' cannot name a fabric; use up to {} lower-case letters and digits, with '-' or "
      "'_' between them",
      experiment::excerpt(name), kLongestName));
}

std::vector<FoundFabric> list_fabrics() {
  std::vector<FoundFabric> fabrics;
  for (std::string& name : fabric_folders()) fabrics.push_back({std::move(name), false});
  for (std::string& name : docker::list()) fabrics.push_back({std::move(name), true});
  return fabrics;
}

FoundFabric find_fabric(const std::optional<std::string>& name) {
  if (name) {
    check_fabric_name(*name);
    // Spares the question to Docker.
    if (supervisor_of(*name)) return {*name, false};
  }
  const std::vector<FoundFabric> fabrics = list_fabrics();
  if (fabrics.empty()) throw NoSuchFabric("no fabric is up; start one with `weft up leaf-spine`");
  if (!name) {
    if (fabrics.size() == 1) return fabrics.front();
    throw InputError(
        fmt::format("there are several fabrics: {}; pick one with --name", listing(fabrics)));
  }
  // From the back, since a folder without a supervisor yields to containers.
  const auto found = std::ranges::find(fabrics.rbegin(), fabrics.rend(), *name, &FoundFabric::name);
  if (found != fabrics.rend()) return *found;
  throw NoSuchFabric(
      fmt::format("no fabric is called {}; this machine has {}", *name, listing(fabrics)));
}

NodeId find_node(const FabricStatus& fabric, const std::string& name) {
  std::vector<std::string> names;
  for (const NodeStatus& node : fabric.nodes) {
    if (lower_case(node.name) == lower_case(name)) return static_cast<NodeId>(names.size());
    names.push_back(node.name);
  }
  throw InputError(fmt::format("fabric {} has no node '{}'; {}", fabric.name,
                               experiment::excerpt(name), experiment::suggestion(name, names)));
}

}  // namespace weft::containers
