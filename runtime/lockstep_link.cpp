#include "runtime/lockstep_link.h"

#include <fmt/core.h>

#include <thread>

#include "roce/wire.h"
#include "runtime/trailer.h"

namespace weft::runtime {
namespace {

constexpr std::chrono::microseconds kPollPeriod{200};

static_assert(Port::kMostInFlight <= 64, "one bit for each frame in flight");

}  // namespace

LockstepLink::LockstepLink(const NodePlan& node, PortId id, Port& port, Board& board)
    : node_(node.id),
      peer_(node.links[number(id)].peer),
      id_(id),
      port_(port),
      board_(board),
      outbox_(port, board.counts(peer_, node.links[number(id)].peer_port)),
      inbound_(board.counts(node_, id)) {}

void LockstepLink::transmit() {
  if (outbox_.can_transmit()) board_.announce(peer_, outbox_.transmit());
  if (outbox_.backlog() > 0) board_.report_backlog(node_, peer_);
}

void LockstepLink::receive(NodeDriver& driver, std::chrono::milliseconds patience) {
  const std::uint32_t sent = inbound_.sent;
  // Negative when frames have come that the peer has yet to count.
  const auto missing = [&] { return static_cast<std::int32_t>(sent - expected_); };
  if (inbound_.received == sent) return;
  // Naps are added up, and no clock read, so that a stopped machine is not taken for a loss.
  std::chrono::microseconds waited{};
  while (missing() > 0) {
    const std::uint32_t before = expected_;
    port_.receive_burst([&](auto bytes) { accept(driver, bytes); });
    if (expected_ != before) continue;
    if (waited >= patience) {
      throw EmulatorError(fmt::format(
          "the kernel lost frame {} on {}. That is not part of the experiment, so the run is void; "
          "check that nothing else changes the fabric's interfaces, and that memory is not short",
          expected_, port_.name()));
    }
    std::this_thread::sleep_for(kPollPeriod);
    waited += kPollPeriod;
  }
  inbound_.received = sent;
}

void LockstepLink::accept(NodeDriver& driver, std::span<const std::byte> bytes) {
  const auto trailer = Trailer::read(bytes);
  if (!trailer || trailer->arrival <= driver.now()) return;
  const std::uint32_t ahead = trailer->sequence - expected_;
  if (ahead >= Port::kMostInFlight || (early_ >> ahead & 1) != 0) return;
  FramePtr frame = roce::read_frame(bytes.first(bytes.size() - Trailer::kSize), port_.lend());
  if (!frame) return;
  driver.inject(id_, std::move(frame), trailer->arrival);
  for (early_ |= std::uint64_t{1} << ahead; (early_ & 1) != 0; early_ >>= 1) ++expected_;
}

}  // namespace weft::runtime
