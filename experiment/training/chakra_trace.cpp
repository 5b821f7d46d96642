#include "experiment/training/chakra_trace.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "chakra.pb.h"
#include "core/errors.h"
#include "core/quantity.h"
#include "experiment/document.h"
#include "topologies/import/source.h"

namespace weft::experiment {
namespace {

using sharp::Operation;
using topologies::imports::shown;

enum NodeType { kInvalid = 0, kMetadata = 1, kSend = 5, kReceive = 6, kCollective = 7, kLast = 9 };

/// By `comm_type`. A gather and a scatter have no operation here.
constexpr std::array<std::optional<Operation>, 10> kCommTypes{Operation::kAllReduce,
                                                              Operation::kReduce,
                                                              Operation::kAllGather,
                                                              std::nullopt,
                                                              std::nullopt,
                                                              Operation::kBroadcast,
                                                              Operation::kAllToAll,
                                                              Operation::kReduceScatter,
                                                              Operation::kReduceScatter,
                                                              Operation::kBarrier};

constexpr Bytes kLargestTrace = gibibytes(1);
constexpr Bytes kLargestTraceNode = mebibytes(4);
constexpr Bytes kLargestExchange = gibibytes(64);
constexpr Time kLongestNode = seconds(3600);

const chakra::Attribute* attribute_of(const auto& message, std::string_view name) {
  for (const chakra::Attribute& attribute : message.attributes()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::optional<std::int64_t> integer_of(const chakra::Node& node, std::string_view name) {
  const chakra::Attribute* const found = attribute_of(node, name);
  if (found == nullptr) return std::nullopt;
  switch (found->value_case()) {
    case chakra::Attribute::kAsInt32: return found->as_int32();
    case chakra::Attribute::kAsInt64: return found->as_int64();
    case chakra::Attribute::kAsUint32: return found->as_uint32();
    case chakra::Attribute::kAsUint64: return static_cast<std::int64_t>(found->as_uint64());
    case chakra::Attribute::kAsSint32: return found->as_sint32();
    case chakra::Attribute::kAsSint64: return found->as_sint64();
    case chakra::Attribute::kAsBool: return found->as_bool() ? 1 : 0;
    case chakra::Attribute::kAsText: return topologies::imports::natural(found->as_text());
    default: return std::nullopt;
  }
}

std::string group_of(const chakra::Node& node) {
  if (const auto id = integer_of(node, "pg_name")) return std::to_string(*id);
  const chakra::Attribute* const name = attribute_of(node, "pg_name");
  return name == nullptr ? "" : name->as_text();
}

class TracePieces final : public google::protobuf::io::CopyingInputStream {
 public:
  /// Keeps both by reference.
  TracePieces(const Trace& trace, const TraceBytes& bytes) : trace_(trace), bytes_(bytes) {
    check_size(bytes.least_size);
  }

  int Read(void* piece, int size) override {
    const auto count =
        static_cast<int>(bytes_.read({static_cast<char*>(piece), static_cast<std::size_t>(size)}));
    check_size(taken_ += Bytes{count});
    return count;
  }

 private:
  void check_size(Bytes size) const {
    if (size <= kLargestTrace) return;
    trace_.refuse(fmt::format("it is over {}; record fewer steps", to_text(kLargestTrace)));
  }

  const Trace& trace_;
  const TraceBytes& bytes_;
  Bytes taken_;
};

class TraceReader {
 public:
  /// Keeps `bytes` by reference.
  TraceReader(const std::string& path, const TraceBytes& bytes)
      : trace_{path}, pieces_(trace_, bytes) {}

  Trace read(std::int64_t most_nodes) && {
    if (ahead().empty()) trace_.refuse("it is empty; copy it again");
    read_metadata();
    chakra::Node node;
    while (!ahead().empty()) {
      const int at = in_.CurrentPosition();
      const Taken taken = take_message();
      if (taken == Taken::kPart) {
        trace_.refuse(fmt::format(
            "it is cut short: the node at byte {} runs past its end; copy it again", at));
      }
      if (taken == Taken::kTooLong) {
        trace_.refuse(fmt::format(
            "it is damaged, or the node at byte {} is past the limit of {}; copy it again", at,
            to_text(kLargestTraceNode)));
      }
      if (bytes_.empty() || !node.ParseFromString(bytes_)) {
        trace_.refuse(fmt::format("it is damaged: no node starts at byte {}; copy it again", at));
      }
      if (std::ssize(trace_.nodes) == most_nodes) {
        trace_.refuse(fmt::format(
            "the job's traces may have {} more nodes, and it has more; record fewer steps",
            most_nodes));
      }
      add_node(node);
    }
    if (trace_.nodes.empty()) trace_.refuse("it has no nodes; is it cut short?");
    sort_trace(trace_, dependencies_);
    if (from_pytorch_) add_stream_order(trace_);
    return std::move(trace_);
  }

 private:
  enum class Taken { kWhole, kPart, kTooLong };

  /// Some of the next bytes, which stay to be read. None at the end.
  std::string_view ahead() {
    const void* bytes = nullptr;
    int count = 0;
    if (!in_.GetDirectBufferPointer(&bytes, &count)) return {};
    return {static_cast<const char*>(bytes), static_cast<std::size_t>(count)};
  }

  Taken take_message() {
    std::uint64_t length = 0;
    if (!in_.ReadVarint64(&length)) return Taken::kPart;
    if (std::cmp_greater(length, kLargestTraceNode.count())) return Taken::kTooLong;
    return in_.ReadString(&bytes_, static_cast<int>(length)) ? Taken::kWhole : Taken::kPart;
  }

  void read_metadata() {
    const std::string start{ahead().substr(0, 2)};
    chakra::Metadata metadata;
    if (take_message() != Taken::kWhole || !metadata.ParseFromString(bytes_) ||
        (!bytes_.empty() && metadata.version().empty() && metadata.attributes().empty())) {
      refuse_foreign(start);
    }
    from_pytorch_ = attribute_of(metadata, "schema") != nullptr;
  }

  [[noreturn]] void refuse_foreign(std::string_view start) const {
    if (start == "\x1f\x8b") trace_.refuse("it is compressed; unpack the archive first");
    if (start.starts_with('{') || start.starts_with('[')) {
      trace_.refuse("it is JSON; make a protobuf trace of it with Chakra's converter");
    }
    trace_.refuse(
        "it does not start with a Chakra trace's metadata, so it is another kind of file, or cut "
        "short; name a trace such as run.0.et");
  }

  void add_node(const chakra::Node& from) {
    TraceNode& node = trace_.nodes.emplace_back(TraceNode{from.id(), shown(from.name())});
    auto& ids = dependencies_.emplace_back(from.data_deps().begin(), from.data_deps().end());
    // PyTorch's name a node's caller, which ends after it. Its converter puts the order of
    // execution into the data dependencies.
    if (!from_pytorch_) ids.insert(ids.end(), from.ctrl_deps().begin(), from.ctrl_deps().end());

    if (from.type() < kInvalid || from.type() > kLast) {
      trace_.refuse(node, fmt::format("has the unknown type {}", from.type()));
    }
    if (from.type() == kMetadata) read_groups(node, from.inputs().values());
    if (from.type() <= kMetadata) return;
    const bool on_cpu = integer_of(from, "is_cpu_op").value_or(0) != 0;
    // The call that launches a collective has its type too, and no size.
    if (from.type() < kSend || from.type() > kCollective ||
        (on_cpu && attribute_of(from, "comm_size") == nullptr)) {
      read_work(node, from, on_cpu);
    } else if (from.type() == kCollective) {
      read_collective(node, from);
    } else {
      const bool sends = from.type() == kSend;
      node.kind = sends ? TraceNode::Kind::kSend : TraceNode::Kind::kReceive;
      node.peer = required(node, from, sends ? "comm_dst" : "comm_src");
      node.tag = integer_of(from, "comm_tag").value_or(0);
      node.size = std::max(Bytes{1}, size_of(node, from));
    }
  }

  void read_work(TraceNode& node, const chakra::Node& from, bool on_cpu) const {
    if (std::cmp_greater(from.duration_micros(), kLongestNode / microseconds(1))) {
      trace_.refuse(node, "lasts over an hour; duration_micros is in microseconds");
    }
    node.kind = on_cpu ? TraceNode::Kind::kCpu : TraceNode::Kind::kGpu;
    node.duration = microseconds(static_cast<std::int64_t>(from.duration_micros()));
    node.operations = std::max<std::int64_t>(0, integer_of(from, "num_ops").value_or(0));
    const auto thread = integer_of(from, "tid").value_or(0);
    node.stream = on_cpu ? thread : integer_of(from, "stream").value_or(thread);
  }

  void read_collective(TraceNode& node, const chakra::Node& from) const {
    const std::int64_t type = required(node, from, "comm_type");
    if (type < 0 || type >= std::ssize(kCommTypes) || !kCommTypes[type]) {
      trace_.refuse(node, fmt::format("has comm_type {}, which Weft cannot run; write a gather (3) "
                                      "or a scatter (4) as sends and receives",
                                      type));
    }
    node.kind = TraceNode::Kind::kCollective;
    node.group = group_of(from);
    if (kCommTypes[type] != Operation::kBarrier) node.size = size_of(node, from);
    node.operation = node.size == Bytes{} ? Operation::kBarrier : *kCommTypes[type];
    const chakra::Attribute* const dimensions = attribute_of(from, "involved_dim");
    if (node.group.empty() && dimensions != nullptr &&
        std::ranges::count(dimensions->as_flags().values(), false) > 0) {
      trace_.refuse(node,
                    "names its ranks by involved_dim, which needs ASTRA-sim's network; give it a "
                    "pg_name");
    }
  }

  [[nodiscard]] std::int64_t required(const TraceNode& node, const chakra::Node& from,
                                      std::string_view name) const {
    const auto value = integer_of(from, name);
    if (!value) trace_.refuse(node, fmt::format("has no {}, which a replay needs; add it", name));
    return *value;
  }

  [[nodiscard]] Bytes size_of(const TraceNode& node, const chakra::Node& from) const {
    const Bytes size{required(node, from, "comm_size")};
    if (size < Bytes{} || size > kLargestExchange) {
      trace_.refuse(node, fmt::format("has a comm_size of {} bytes; use 0 to {}", size.count(),
                                      to_text(kLargestExchange)));
    }
    return size;
  }

  /// PyTorch lists them as JSON, inside a Python list.
  void read_groups(const TraceNode& node, std::string_view text) {
    const std::size_t first = text.find("[{");
    const std::size_t last = text.rfind("}]");
    if (text.find("pg_name") == std::string_view::npos || first > last ||
        last == std::string_view::npos) {
      return;
    }
    try {
      const Document list = parse_document(text.substr(first, last + 2 - first), "its JSON");
      for (const Document& entry : list.items()) read_group(entry);
    } catch (const InputError& error) {
      trace_.refuse(node, fmt::format("has a damaged list of process groups ({})", error.what()));
    }
  }

  void read_group(const Document& entry) {
    const Document::Entry* const name = entry.find("pg_name");
    const Document::Entry* const ranks = entry.find("ranks");
    if (name == nullptr || ranks == nullptr || !ranks->value.is_list()) return;
    DeclaredGroup group;
    for (const Document& rank : ranks->value.items()) {
      group.ranks.push_back(parse_integer(rank.text()));
    }
    std::ranges::sort(group.ranks);
    const Document::Entry* const size = entry.find("group_size");
    group.size = size == nullptr ? std::ssize(group.ranks) : parse_integer(size->value.text());
    trace_.groups[name->value.text()] = std::move(group);
  }

  Trace trace_;
  TracePieces pieces_;
  google::protobuf::io::CopyingInputStreamAdaptor stream_{&pieces_};
  google::protobuf::io::CodedInputStream in_{&stream_};
  /// Of the last message.
  std::string bytes_;
  bool from_pytorch_ = false;
  /// By node.
  std::vector<std::vector<std::uint64_t>> dependencies_;
};

}  // namespace

void Trace::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", path, cause));
}

void Trace::refuse(const TraceNode& node, std::string_view cause) const {
  refuse(
      fmt::format("node {}{} {}", node.id, node.name.empty() ? "" : " (" + node.name + ")", cause));
}

Trace read_trace(const std::string& path, const TraceBytes& bytes, std::int64_t most_nodes) {
  return TraceReader{path, bytes}.read(most_nodes);
}

}  // namespace weft::experiment
