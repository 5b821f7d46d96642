#include "tests/soak/wire.h"

namespace weft::soak {
namespace {

/// The table of docs/links.md.
std::int64_t bytes_on(Protocol protocol, const Frame& frame) {
  const std::int64_t payload = frame.payload_size;
  const std::int64_t packets = std::max<std::int64_t>((payload + 255) / 256, 1);
  const std::int64_t in_flits = (payload + 15) / 16 * 16;
  const std::int64_t in_words = (payload + 3) / 4 * 4;
  switch (protocol) {
    case Protocol::kEthernet: return frame.size().count() + 8 + 4 + 12;
    case Protocol::kInfiniband: return frame.size().count() - (14 + 20 + 8) + (8 + 2);
    case Protocol::kScaleUp:
    case Protocol::kC2c: return in_flits + 16 * packets;
    case Protocol::kPcie: return in_words + 24 * packets;
    case Protocol::kPcieFlits: return in_words + 16 * packets;
    case Protocol::kCoherent: return std::max<std::int64_t>(in_flits, 16);
  }
  return 0;
}

bool is_flow_control(const Frame& frame) { return frame.icrc_state == IcrcState::kAbsent; }

}  // namespace

std::uint64_t fingerprint(const Frame& frame) {
  constexpr std::size_t kIpAddresses = 14 + 12;
  std::uint64_t print = hash(frame.size().count(), frame.payload_size,
                             reinterpret_cast<std::uintptr_t>(frame.payload.data()));
  for (std::size_t index = kIpAddresses; index < frame.header_size; ++index) {
    print = print * kGoldenGamma + std::to_integer<std::uint64_t>(frame.header[index]);
  }
  return print;
}

// At the instant of a change, the states before and after it both count.
bool Wire::ever(Time from, Time to, auto&& holds) const {
  LinkChange state;
  for (const LinkChange& next : link_.changes) {
    if (next.at > to) break;
    if (next.at >= from && holds(state)) return true;
    state = next;
  }
  return holds(state);
}

void Wire::on_send(Time now, const Frame& frame, Time arrival) {
  const std::int64_t size = bytes_on(link_.protocol, frame);
  const Time span = arrival - link_.delay - now;
  const bool keeps_rate = ever(now, now, [&](const LinkChange& state) {
    const Int128 rate = state.rate.value_or(link_.rate).count();
    const Int128 picobits = Int128{size} * 8 * 1'000'000'000'000;
    return rate * span.count() >= picobits && rate * (span.count() - 1) < picobits;
  });
  verdict_.note_tested(Invariant::kFramesKeepRate);
  verdict_.expect(Invariant::kFramesKeepRate, keeps_rate, "{} sent {} bytes in {} ps at {} ps",
                  name_, size, span.count(), now.count());
  verdict_.expect(Invariant::kFramesKeepRate, now >= idle_from_,
                  "{} began a frame at {} ps, but was busy until {} ps", name_, now.count(),
                  idle_from_.count());
  idle_from_ = now + span;
  flying_.push_back({now, arrival, Bytes{size}, fingerprint(frame), is_flow_control(frame)});
  ++frames;
  if (is_flow_control(frame)) return;
  ++packets;
  charged += Bytes{size};
  busy += span;
}

void Wire::on_arrival(Time now, const Frame& frame) {
  landed_ = {};
  if (!flying_.empty()) {
    landed_ = flying_.front();
    flying_.pop_front();
  }
  verdict_.note_tested(Invariant::kLinksConserve);
  verdict_.expect(Invariant::kLinksConserve,
                  landed_.arrival == now && landed_.fingerprint == fingerprint(frame),
                  "{} delivered another frame at {} ps than the one that was due at {} ps", name_,
                  now.count(), landed_.arrival.count());
}

void Wire::on_handled(bool survived) {
  const Time start = landed_.start;
  const Time arrival = landed_.arrival;
  if (survived) {
    // The receiver takes a slow frame that spans a rise in rate for a fast one, if that fits.
    Time latest = start;
    for (const LinkChange& state : link_.changes) {
      const Time fast_start =
          arrival - link_.delay - time_to_send(landed_.size, state.rate.value_or(link_.rate));
      if (state.at >= start && fast_start >= state.at) latest.raise_to(fast_start);
    }
    // A state that is replaced at its own instant is never in force.
    bool was_cut = false;
    for (std::size_t index = 0; index < link_.changes.size(); ++index) {
      const LinkChange& state = link_.changes[index];
      const Time until = index + 1 < link_.changes.size() ? link_.changes[index + 1].at : kNever;
      was_cut |= !state.carries() && std::max(state.at, latest) < std::min(until, arrival);
    }
    verdict_.expect(Invariant::kLossHasCause, !was_cut,
                    "{} carried a frame from {} to {} ps, through an outage", name_, start.count(),
                    arrival.count());
    return;
  }
  ++lost;
  verdict_.note_tested(Invariant::kLossHasCause);
  verdict_.expect(
      Invariant::kLossHasCause,
      ever(start, arrival, [](const LinkChange& state) { return !state.carries(); }) ||
          ever(arrival, arrival, [](const LinkChange& state) { return state.loss > 0; }),
      "{} lost a frame that flew from {} to {} ps", name_, start.count(), arrival.count());
}

void Wire::on_end() {
  verdict_.expect(Invariant::kLinksConserve, std::ranges::all_of(flying_, &Flight::is_flow_control),
                  "the run ended with a packet on {}", name_);
}

}  // namespace weft::soak
