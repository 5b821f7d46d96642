/// Collects findings, and words what they have in common.
#pragma once

#include <map>

#include "experiment/result.h"

namespace weft::experiment {

class Findings {
 public:
  void add(const std::string& kind, std::string message);
  [[nodiscard]] bool has(const std::string& kind) const { return counts_.contains(kind); }
  /// Of each kind only the first few are spelt out, and the rest counted.
  [[nodiscard]] std::vector<Finding> list() const;

 private:
  std::vector<Finding> findings_;
  std::map<std::string, std::size_t> counts_;
};

/// The first few, and a count of the rest.
std::string list_of(std::span<const std::string> items);

/// Such as "leaf0 to h0".
inline std::string label_of(const PortResult& port) { return port.node + " to " + port.peer; }
inline std::string label_of(const FlowResult& flow) { return flow.from + " to " + flow.to; }

/// To three figures.
std::string about(Time time);
std::string about(Bytes size);
/// Such as "1 port" and "2 ports". `ending` makes the plural.
std::string count_of(std::int64_t count, std::string_view noun, std::string_view ending = "s");

}  // namespace weft::experiment
