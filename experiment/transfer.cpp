#include "experiment/transfer.h"

#include <fmt/core.h>

#include "core/errors.h"
#include "core/quantity.h"
#include "experiment/node_names.h"
#include "experiment/planner.h"
#include "roce/endpoint.h"

namespace weft::experiment {
namespace {

using hostagent::Receipt;
using hostagent::TransferData;
using hostagent::TransferShape;
using roce::Service;
using roce::Verb;

constexpr Bytes kLargestTransfer = gibibytes(64);
/// The ports on which a host's transfers listen. They end where Linux's ephemeral ports begin.
constexpr std::size_t kFirstCmPort = 20'000;
constexpr std::size_t kLastCmPort = 32'767;

void check_shape(const TransferShape& shape, const Experiment& experiment, const std::string& key) {
  const auto refuse_if = [&](bool wrong, const char* field, const std::string& why) {
    if (wrong) throw SettingError(key + field, why);
  };
  const std::string_view verb = name_of(shape.verb);
  refuse_if(fetches(shape.verb) && shape.service != Service::kRc, ".service",
            fmt::format("{} has no {}; use service rc", name_of(shape.service), verb));
  refuse_if(shape.verb == Verb::kWrite && shape.service == Service::kUd, ".service",
            "ud has no write; use service rc or uc, or verb send");
  refuse_if(fetches(shape.verb) && shape.immediate, ".immediate",
            fmt::format("a {} carries no immediate data; leave the key out", verb));
  refuse_if(is_atomic(shape.verb) && shape.size != roce::kAtomicSize, ".size",
            fmt::format("a {} is 8 bytes; leave the key out, and set count for more", verb));
  refuse_if(is_atomic(shape.verb) && shape.segments > 1, ".segments",
            fmt::format("a {} returns its value in one piece; leave the key out", verb));
  refuse_if(
      shape.service == Service::kUd && shape.size > experiment.nic.mtu, ".size",
      fmt::format("a datagram is one packet; lower it to nic.mtu ({}), and set count for more",
                  experiment.nic.mtu.count()));
  refuse_if(shape.size * shape.count > kLargestTransfer, ".count",
            fmt::format("a transfer is at most {} in all; lower it or the size",
                        to_text(kLargestTransfer)));
  refuse_if(shape.has_end_mark() && experiment.payload == PayloadMode::kNone, ".immediate",
            "under `payload: none` nothing would show that a uc write has arrived; set it to true, "
            "or use real payloads");
}

/// Reads the values in a report's `received` one after another.
class Received {
 public:
  explicit Received(const JobReport& report) : rest_(report.received.bytes()) {}

  /// Shorter if too little is left.
  std::span<const std::byte> next(std::size_t size) {
    const auto part = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(part.size());
    return part;
  }
  bool next_is(const auto& value) {
    return std::ranges::equal(next(sizeof value), std::as_bytes(std::span{&value, 1}));
  }

 private:
  std::span<const std::byte> rest_;
};

bool atomics_are_right(const TransferShape& shape, const TransferData& data, Received originals,
                       Received target) {
  std::uint64_t word = data.word(0);
  std::int64_t swaps = 0;
  for (std::int64_t index = 0; index < shape.count; ++index) {
    if (!originals.next_is(word)) return false;
    if (shape.verb == Verb::kFetchAdd) {
      word += data.addend(index);
    } else if (index % 3 != 2) {
      word = data.word(++swaps);
    }
  }
  return target.next_is(word);
}

void check_messages(const TransferShape& shape, const TransferData& data, Received& received,
                    TransferVerdict& verdict) {
  std::vector<std::byte> expected(static_cast<std::size_t>(shape.size.count()));
  for (std::int64_t index = 0; index < shape.count; ++index) {
    data.fill(index, expected);
    const auto found = received.next(expected.size());
    if (std::ranges::equal(found, expected)) continue;
    // A UC write that has lost a packet stops there, and leaves the rest of its target untouched.
    const bool cut_short =
        shape.has_end_mark() && std::all_of(std::ranges::mismatch(found, expected).in1, found.end(),
                                            [](std::byte byte) { return byte == std::byte{}; });
    verdict.lost = verdict.lost || cut_short;
    verdict.right = verdict.right && cut_short;
  }
}

bool receipts_are_right(const TransferShape& shape, const TransferData& data, Received& received) {
  for (std::int64_t index = 0; index < shape.receives(); ++index) {
    const Bytes size = shape.has_end_mark() ? Bytes{} : shape.receive_header() + shape.size;
    const std::int64_t immediate = shape.immediate ? data.immediate(index) : Receipt::kNoImmediate;
    if (!received.next_is(Receipt{index, size.count(), immediate})) return false;
  }
  return true;
}

/// A change of route may reorder datagrams. Each must still come once, with its own immediate.
bool datagrams_are_right(const TransferShape& shape, const TransferData& data, Bytes kept,
                         Received received) {
  const auto digest = [](std::span<const std::byte> bytes) {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  std::vector<std::pair<std::size_t, std::int64_t>> sent;
  std::vector<std::pair<std::size_t, std::int64_t>> found;
  std::vector<std::byte> message(static_cast<std::size_t>(kept.count()));
  for (std::int64_t index = 0; index < shape.count; ++index) {
    data.fill(index, message);
    sent.emplace_back(digest(message),
                      shape.immediate ? data.immediate(index) : Receipt::kNoImmediate);
    found.emplace_back(digest(received.next(message.size())), 0);
  }
  for (std::int64_t index = 0; index < shape.count; ++index) {
    Receipt receipt{};
    std::ranges::copy(received.next(sizeof receipt), reinterpret_cast<std::byte*>(&receipt));
    const auto [place, size, immediate] = receipt;
    if (place != index || size != (shape.receive_header() + shape.size).count()) return false;
    found[index].second = immediate;
  }
  std::ranges::sort(sent);
  std::ranges::sort(found);
  return sent == found;
}

}  // namespace

void Transfer::plan(Planner& planner, const std::string& key) const {
  const NodeId requester = find_endpoint(planner.graph(), from, key + ".from");
  const NodeId responder = find_endpoint(planner.graph(), to, key + ".to");
  if (requester == responder) {
    throw SettingError(key + ".to", fmt::format("{} is also the requester; name another host", to));
  }
  const Bytes each = size.value_or(is_atomic(verb) ? roce::kAtomicSize : Bytes{1'000'000});
  const TransferShape shape{verb, service, each, count, immediate, segments};
  check_shape(shape, planner.experiment(), key);

  auto [here, there] = planner.connect(requester, responder, schedule, Planner::Use::kFlow);
  here.service = there.service = service;
  if (connect == Connect::kCm) {
    if (service != Service::kRc) {
      throw SettingError(key + ".connect",
                         "the connection manager connects rc alone; use planned, or service rc");
    }
    const std::size_t port = kFirstCmPort + roce::index_of(there.qpn);
    if (port > kLastCmPort) {
      throw SettingError(key + ".connect",
                         fmt::format("{} has no port left to listen on; use planned", to));
    }
    here.setup = roce::Setup::kActive;
    there.setup = roce::Setup::kPassive;
    here.cm_port = there.cm_port = static_cast<std::uint16_t>(port);
  }

  const JobId job = planner.next_job();
  const Bytes total = each * count;
  planner.add_task(requester,
                   {{job, schedule.start, total, {here}}, hostagent::TransferEnd{true, shape}},
                   total + each);
  planner.add_task(responder,
                   {{job, schedule.start, total, {there}}, hostagent::TransferEnd{false, shape}},
                   total);
  planner.add_job(TransferJob{requester, responder, schedule.start, shape});
}

TransferVerdict check_transfer(const Plan& plan, JobId id, const JobReport& requester,
                               const JobReport& responder) {
  const TransferShape& shape = std::get<TransferJob>(plan.jobs[number(id)]).shape;
  const bool reliable = shape.service == Service::kRc;
  if (!requester.finished) return {};
  if (shape.receives() > 0 && !responder.finished) return {.lost = !reliable};

  TransferVerdict verdict{.finished = reliable ? requester.finished : responder.finished};
  const TransferData data{plan.data_seed, id};
  if (is_atomic(shape.verb)) {
    verdict.right = atomics_are_right(shape, data, Received{requester}, Received{responder});
    return verdict;
  }
  Received received{shape.verb == Verb::kRead ? requester : responder};
  if (shape.service == Service::kUd) {
    const Bytes kept = plan.payload == PayloadMode::kReal ? shape.size : Bytes{};
    verdict.right = datagrams_are_right(shape, data, kept, received);
    return verdict;
  }
  if (plan.payload == PayloadMode::kReal) check_messages(shape, data, received, verdict);
  verdict.right = verdict.right && receipts_are_right(shape, data, received);
  if (verdict.lost) verdict.finished.reset();
  return verdict;
}

}  // namespace weft::experiment
