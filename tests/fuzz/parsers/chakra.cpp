/// The target for one rank's file of a Chakra trace.
#include <cassert>

#include "core/errors.h"
#include "experiment/training/chakra_trace.h"
#include "tests/fuzz/parsers/targets.h"

namespace weft::fuzz {
namespace {

std::string varint(std::uint64_t value) {
  if (value < 128) return {static_cast<char>(value)};
  return static_cast<char>(value | 128) + varint(value >> 7);
}

std::string delimited(const std::string& bytes) { return varint(bytes.size()) + bytes; }
/// The tags are those of chakra.proto.
std::string field(std::uint64_t tag, std::uint64_t value) {
  return varint(tag << 3) + varint(value);
}
std::string field(std::uint64_t tag, const std::string& bytes) {
  return varint(tag << 3 | 2) + delimited(bytes);
}

std::string attribute(const std::string& name, std::uint64_t value) {
  return field(10, field(1, name) + field(9, value));
}

std::string trace_node(std::uint64_t id, std::uint64_t type, const std::string& more) {
  return delimited(field(1, id) + field(2, "op") + field(3, type) + more);
}

}  // namespace

void fuzz_chakra(std::string_view bytes) {
  const auto read = [&](std::span<char> piece) {
    const std::size_t count = bytes.copy(piece.data(), piece.size());
    bytes.remove_prefix(count);
    return count;
  };
  try {
    const experiment::Trace trace = experiment::read_trace("in", {Bytes{}, read}, 100);
    for (std::size_t place = 0; place < trace.nodes.size(); ++place) {
      for (const std::uint32_t earlier : trace.nodes[place].after) assert(earlier < place);
    }
  } catch (const InputError& error) {
    assert(std::string_view{error.what()}.starts_with("in: "));
  }
}

Seeds chakra_seeds() {
  const std::string groups = R"(['[{"pg_name": "0", "ranks": [0, 1], "group_size": 2}]'])";
  const std::string nodes =
      trace_node(1, 1, field(8, field(1, groups))) +
      trace_node(2, 4, field(7, 30) + attribute("stream", 7) + attribute("num_ops", 9)) +
      trace_node(3, 7,
                 field(5, 4) + attribute("comm_type", 0) + attribute("comm_size", 64) +
                     attribute("pg_name", 0)) +
      trace_node(4, 4, field(4, 2) + attribute("is_cpu_op", 1) + attribute("tid", 3)) +
      trace_node(5, 5, field(5, 3) + attribute("comm_dst", 1) + attribute("comm_size", 8));
  return {delimited(field(1, "0.0.4")) + nodes, delimited(field(2, field(1, "schema"))) + nodes};
}

}  // namespace weft::fuzz
