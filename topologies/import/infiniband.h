/// An InfiniBand subnet, gathered from reports that name each link from both of its ends.
#pragma once

#include <map>
#include <unordered_map>

#include "topologies/import/sketch.h"

namespace weft::topologies::imports {

enum class IbKind : std::uint8_t { kAdapter, kSwitch, kRouter };

class Subnet {
 public:
  /// A node's index and a port's number.
  using Port = std::pair<std::size_t, std::int64_t>;

  explicit Subnet(Sketch& sketch) : source_(sketch.source()), sketch_(sketch) {}

  /// The index of the node with this GUID. `is_own` marks the node's own record, whose kind wins.
  std::size_t node(int line, std::string_view guid, IbKind kind, std::string_view description,
                   bool is_own);
  /// `speed` is like `4xNDR`. It may be empty, or have `?` for a part.
  void link(int line, Port from, Port to, std::string_view speed);

  void draw() const;

 private:
  struct Device {
    std::string guid;
    std::string description;
    IbKind kind = IbKind::kAdapter;
    int line = 0;
    bool is_engine = false;
  };
  struct Wire {
    Port from;
    Port to;
    int line = 0;
    std::optional<Rate> rate;
    bool is_confirmed = false;
  };

  [[nodiscard]] std::optional<Rate> rate_of(int line, std::string_view speed) const;

  const Source& source_;
  Sketch& sketch_;
  std::vector<Device> devices_;
  std::unordered_map<std::string, std::size_t> by_guid_;
  std::vector<Wire> wires_;
  std::map<Port, std::size_t> by_port_;
};

}  // namespace weft::topologies::imports
