/// Finds the standing fabrics of this machine, on namespaces and on Docker alike.
#pragma once

#include "containers/fabric_client.h"

namespace weft::containers {

class NoSuchFabric : public InputError {
 public:
  using InputError::InputError;
};

/// A fabric of which anything is left, running or not.
struct FoundFabric {
  std::string name;
  /// False inside its containers, where it is found through its folder.
  bool on_docker = false;

  /// Throws an `EmulatorError` if it does not answer.
  [[nodiscard]] FabricClient connect() const;
  void remove() const;
  [[nodiscard]] int exec(const std::string& node, std::span<const std::string> command) const;
};

/// Throws an `InputError` unless the name can be that of a folder and of a Compose project.
void check_fabric_name(const std::string& name);

std::vector<FoundFabric> list_fabrics();

/// The fabric of that name, or without a name the only one. Throws `NoSuchFabric` if there is none,
/// and another `InputError` if there are several.
FoundFabric find_fabric(const std::optional<std::string>& name);

inline FabricClient connect_to_fabric(const std::optional<std::string>& name) {
  return find_fabric(name).connect();
}

/// In any case of letters. Throws an `InputError` that suggests the nearest name.
NodeId find_node(const FabricStatus& fabric, const std::string& name);

}  // namespace weft::containers
