/// The targets for what Weft's processes say to each other.
#include <sys/socket.h>

#include <cassert>

#include "containers/fabric_protocol.h"
#include "containers/rxe/tunnel.h"
#include "containers/rxe/words.h"
#include "experiment/experiment_file.h"
#include "experiment/planner.h"
#include "hostagent/ibverbs/protocol.h"
#include "libweft/wire.h"
#include "runtime/channels.h"
#include "runtime/codec.h"
#include "tests/fuzz/parsers/targets.h"

namespace weft::fuzz {
namespace {

using runtime::Descriptor;

/// A stream on which `bytes` wait to be read.
struct FilledStream {
  explicit FilledStream(std::string_view bytes) {
    std::array<int, 2> ends{};
    runtime::check_call(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a stream");
    reader = Descriptor{ends[0]};
    writer = Descriptor{ends[1]};
    rxe::write_all(writer.get(), bytes);
  }

  Descriptor reader;
  Descriptor writer;
};

runtime::IncomingMessage arrived(const runtime::OutgoingMessage& sent) {
  runtime::IncomingMessage message{sent.body};
  for (const auto attachment : sent.attachments) {
    message.attachments.emplace_back(Bytes{std::ssize(attachment)});
  }
  return message;
}

/// All that any channel carries, so that a message's first number chooses among them.
using AnyMessage =
    std::variant<containers::Request, containers::Answer, runtime::DaemonSetup, runtime::Order,
                 runtime::Query, runtime::Reply, hostagent::HostUpdate, switchd::SwitchUpdate,
                 hostagent::ibverbs::Request, hostagent::ibverbs::Answer>;

void check_message(runtime::IncomingMessage message) {
  AnyMessage value;
  try {
    decode(std::move(message), value);
  } catch (const EmulatorError&) {
    return;
  }
  const runtime::OutgoingMessage sent = runtime::encode(value);
  AnyMessage again;
  decode(arrived(sent), again);
  assert(runtime::encode(again).body == sent.body);
}

/// One of each alternative, at every depth, as it is by default.
template <class Value>
void for_each_kind(const auto& take) {
  if constexpr (kIsA<Value, std::variant>) {
    [&]<class... Kinds>(std::variant<Kinds...>* /*tag*/) {
      (for_each_kind<Kinds>([&](auto kind) { take(Value{std::move(kind)}); }), ...);
    }(static_cast<Value*>(nullptr));
  } else {
    take(Value{});
  }
}

std::string length_of(std::uint64_t length) { return bytes_of(length); }

}  // namespace

void fuzz_channel(std::string_view bytes) {
  runtime::Channels channels;
  channels.add(FilledStream{bytes}.reader);
  for (;;) {
    runtime::IncomingMessage message;
    try {
      message = channels.receive(0);
    } catch (const EmulatorError&) {
      return;
    } catch (const std::bad_alloc&) {
      // An attachment may be longer than this machine can map.
      return;
    }
    check_message(std::move(message));
  }
}

Seeds channel_seeds() {
  const std::string body = runtime::encode(AnyMessage{}).body;
  const std::string framed = length_of(body.size()) + body;
  return {framed + length_of(0) + framed + length_of(2) + length_of(3) + "abc" + length_of(0)};
}

/// The first byte is the number of attachments.
void fuzz_message(std::string_view bytes) {
  if (bytes.empty()) return;
  runtime::IncomingMessage message{std::string{bytes.substr(1)}};
  message.attachments.resize(static_cast<unsigned char>(bytes[0]));
  check_message(std::move(message));
}

Seeds message_seeds() {
  Seeds seeds;
  const auto add = [&](const AnyMessage& value) {
    const runtime::OutgoingMessage sent = runtime::encode(value);
    seeds.push_back(static_cast<char>(sent.attachments.size()) + sent.body);
  };
  for_each_kind<AnyMessage>(add);
  const std::vector<std::string> settings{
      "topology.hosts=2", "workload=[{kind: permutation, size: 8}, {kind: allreduce, size: 8}]"};
  const auto file = experiment::ExperimentFile::open("star", settings);
  add(containers::Request{containers::RunRequest{make_plan(file.experiment()).fabric}});
  return seeds;
}

/// The blocks of a call that passes must lie inside a tensor that is not too large.
void fuzz_libweft_call(std::string_view bytes) {
  const auto call = record_in<libweft::Call>(bytes);
  const libweft::Seat seat{.rank = 1, .ranks = 3, .largest = mebibytes(1)};
  assert(call.algorithm.text().size() <= call.algorithm.letters.size());
  if (!flaw_in(call, seat).empty()) return;
  const libweft::Blocks blocks{call, seat};
  assert(blocks.size >= Bytes{} && blocks.size <= blocks.stride && blocks.whole() <= seat.largest);
  assert(std::max(blocks.given, blocks.owed) <= blocks.all);
}

Seeds libweft_call_seeds() {
  return {bytes_of(libweft::Call{.operation = sharp::Operation::kAllGather,
                                 .count = 100,
                                 .algorithm = libweft::Word::of("ring")})};
}

void fuzz_tunnel(std::string_view bytes) {
  const auto sink = [] { return Descriptor{open("/dev/null", O_WRONLY | O_CLOEXEC)}; };
  FilledStream carrier{bytes};
  FilledStream source{"text"};
  rxe::Tunnel tunnel{std::move(carrier.reader),
                     [&](rxe::Tunnel::Lane lane, std::uint32_t /*detail*/) {
                       tunnel.deliver_to(lane, sink());
                       tunnel.finish(lane);
                     }};
  tunnel.deliver_to(0, sink());
  tunnel.send_from(0, std::move(source.reader));
  try {
    tunnel.advance({});
  } catch (const EmulatorError&) {
    return;
  }
}

Seeds tunnel_seeds() {
  const auto header = [](std::uint32_t kind, std::uint32_t lane, std::uint32_t value) {
    return bytes_of(std::array{kind, lane, value});
  };
  return {header(4, 1, 0) + header(0, 1, 3) + "abc" + header(1, 1, 0) + header(2, 0, 100) +
          header(3, 0, 0)};
}

void fuzz_words(std::string_view bytes) {
  const Descriptor stream = FilledStream{bytes}.reader;
  while (const auto words = rxe::read_words(stream.get())) assert(words->size() <= bytes.size());
}

Seeds words_seeds() { return {bytes_of(std::uint32_t{6}) + std::string{"ls\0-l\0", 6}}; }

}  // namespace weft::fuzz
