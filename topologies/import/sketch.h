/// A fabric as another tool's file has it: machines with any number of cables, names as written,
/// and gaps where the file is silent.
#pragma once

#include "topologies/import/source.h"
#include "topologies/servers/rails.h"

namespace weft::topologies::imports {

/// These keep the printed experiment within what Weft can read back.
inline constexpr std::int64_t kMostSketchNodes = 100'000;
inline constexpr std::int64_t kMostSketchCables = 200'000;

struct SketchNode {
  /// Any text, and not always unique.
  std::string name;
  /// A host, a switch or a scale-up switch.
  Role role = Role::kHost;
  int line = 0;
  /// What to call it, if not `name`.
  std::string short_name;
  /// What tells it from others of its name, such as a GUID.
  std::string identity;
  /// The same for the hosts of one server, which are neighbours.
  std::optional<std::int64_t> server;
  /// Of a switch's pipeline.
  Time latency;
};

struct Cable {
  std::size_t a = 0;
  std::size_t b = 0;
  int line = 0;
  std::optional<Rate> rate;
  std::optional<Time> delay;
  double loss = 0;
  Protocol protocol = Protocol::kEthernet;
};

class Sketch {
 public:
  explicit Sketch(const Source& source) : source_(source) {}

  /// Each refuses what is past the limits. Returns the node's index.
  std::size_t add(SketchNode node);
  void connect(const Cable& cable);
  /// The same refusals, for a reader that gathers them before it adds them.
  void check_nodes(std::size_t count, int line) const;
  void check_cables(std::size_t count, int line) const;
  /// For a file that shows the inside of one server, in place of nodes and cables.
  void describe_server(RailOptimized server) { server_ = std::move(server); }

  /// Takes a sentence on what the file does not say, or on what was changed or left out.
  void assume(std::string sentence) { assumptions_.push_back(std::move(sentence)); }
  /// If there are `items`, adds "`what` (7): a, b, c and 4 more."
  void assume_of(std::string_view what, std::span<const std::string> items);
  /// Says which lines were skipped, given the first and last that were read.
  void skip_outside(int first, int last);

  [[nodiscard]] SketchNode& node(std::size_t index) { return nodes_[index]; }
  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] std::span<const SketchNode> nodes() const { return nodes_; }
  [[nodiscard]] std::span<const Cable> cables() const { return cables_; }
  [[nodiscard]] const std::optional<RailOptimized>& server() const { return server_; }
  [[nodiscard]] const std::vector<std::string>& assumptions() const { return assumptions_; }

 private:
  static constexpr std::size_t kExamples = 3;

  void assume_of(std::string_view what, std::span<const std::string> first, std::size_t all);

  const Source& source_;
  std::vector<SketchNode> nodes_;
  std::vector<Cable> cables_;
  std::optional<RailOptimized> server_;
  std::vector<std::string> assumptions_;
};

}  // namespace weft::topologies::imports
