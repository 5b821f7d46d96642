#include "hostagent/rxe_shaper.h"

#include "hostagent/rxe_packets.h"
#include "roce/cm_message.h"
#include "roce/ipv4.h"
#include "roce/pacing.h"

namespace weft::hostagent {
namespace {

using roce::Opcode;

/// Reached only if the control priority is paused for long.
constexpr std::size_t kLongestControlQueue = 4096;

/// The ICRC masks the TOS and the TTL, so it stays the kernel's own. A DSCP other than a priority's
/// customary one is a program's choice, and stays.
void set_traffic_class(Frame& frame, const roce::NicSettings& nic, std::uint8_t dscp,
                       roce::Ecn ecn) {
  frame.priority = roce::priority_of(dscp);
  if (dscp == roce::dscp_of(frame.priority)) dscp = nic.dscp_at(frame.priority);
  const auto ip = roce::find_ipv4(frame.header_bytes());
  if (!ip) return;
  roce::rewrite(frame, *ip, [&](roce::Ipv4Header& header) {
    header.tos = roce::tos_of(dscp, ecn);
    if (nic.ttl != roce::kInitialTtl) header.ttl = static_cast<std::uint8_t>(nic.ttl);
  });
}

}  // namespace

RxeShaper::RxeShaper(const HostPlan& plan) : plan_(plan) {
  for_each_connection(plan, [&](const roce::ConnectionPlan& connection) {
    const roce::IpAddress peer = roce::address_of(connection.peer);
    pairing_.plan(peer, connection.qpn, connection.peer_qpn);
    streams_[{peer, connection.peer_qpn}] = {
        .line_rate = connection.line_rate,
        .priority = connection.priority,
        .ledger = &ledgers_.try_emplace(connection.qpn, connection, plan.nic.mtu).first->second};
  });
}

RxeShaper::Stream& RxeShaper::stream_to(const QueuePairKey& remote) {
  if (streams_.size() >= ledgers_.size() + RxePairing::kMostQueuePairs) {
    std::erase_if(streams_, [](const auto& entry) {
      return entry.second.ledger == nullptr && !entry.second.has_turn;
    });
  }
  Stream& stream = streams_[remote];
  if (stream.congestion) return stream;
  if (stream.ledger == nullptr) stream.line_rate = plan_.node.links.front().rate;
  stream.congestion =
      std::visit([&](const auto& cc) { return cc.make({stream.line_rate}); }, plan_.nic.cc);
  return stream;
}

bool RxeShaper::has_room() const { return unreliable_ < kibibytes(256) && queued_ < mebibytes(64); }

void RxeShaper::account(const Queued& queued, int sign) {
  const Bytes size = queued.frame->size() * sign;
  queued_ += size;
  const bool is_unreliable = !is_reliable(queued.opcode) && queued.opcode != Opcode::kCnp;
  if (is_unreliable && queued.ledger == nullptr) unreliable_ += size;
}

void RxeShaper::queue(Time now, FramePtr frame, const roce::Packet& packet) {
  pairing_.handle_outgoing(packet);
  Stream& stream = stream_to({packet.destination, packet.destination_qp});
  if (stream.ledger != nullptr) stream.ledger->on_queued(packet);
  Queued queued{std::move(frame), packet.opcode, packet.psn, stream.ledger};
  account(queued, 1);
  const bool is_ack = packet.opcode == Opcode::kAcknowledge;
  if (is_ack && !stream.has_responded) {
    set_traffic_class(*queued.frame, plan_.nic, roce::dscp_of(roce::kControlPriority),
                      roce::Ecn::kNotCapable);
    control_.push_back(std::move(queued));
    return;
  }
  set_traffic_class(*queued.frame, plan_.nic,
                    packet.dscp != 0 ? packet.dscp : roce::dscp_of(stream.priority),
                    is_ack ? roce::Ecn::kNotCapable : roce::Ecn::kCapable0);
  stream.has_responded = stream.has_responded || is_response(packet.opcode);
  if (is_reliable(packet.opcode) && !is_ack) drop_superseded(stream, packet);
  stream.frames.push_back(std::move(queued));
  give_turn(now, stream);
}

/// When the kernel goes back, hardware would not have made the packets that still wait here.
void RxeShaper::drop_superseded(Stream& stream, const roce::Packet& packet) {
  const auto is_alike = [&](const Queued& queued) {
    return queued.opcode != Opcode::kAcknowledge && is_reliable(queued.opcode) &&
           is_response(queued.opcode) == is_response(packet.opcode);
  };
  for (auto each = stream.frames.end(); each != stream.frames.begin();) {
    if (!is_alike(*--each)) continue;
    if (each->psn - packet.psn < 0) return;
    account(*each, -1);
    each = stream.frames.erase(each);
  }
}

void RxeShaper::give_turn(Time now, Stream& stream) {
  if (stream.frames.empty() || std::exchange(stream.has_turn, true)) return;
  turns_[number(stream.frames.front().frame->priority)].emplace(std::max(now, stream.paced_until),
                                                                &stream);
}

void RxeShaper::handle_arrival(Time now, const roce::Packet& packet) {
  const bool is_cnp = packet.opcode == Opcode::kCnp;
  if (!is_cnp) pairing_.handle_incoming(packet);
  const auto remote = pairing_.remote_of(packet.source, packet.destination_qp);
  if (!remote || packet.destination_qp == roce::kManagementQpn) return;
  Stream& stream = stream_to({packet.source, *remote});
  if (is_cnp) return stream.congestion->on_cnp(now);
  if (stream.ledger != nullptr) stream.ledger->on_arrival(packet);
  const bool marked = packet.ecn == roce::Ecn::kCongested || stream.congestion->owes_cnp();
  if (!marked || control_.size() >= kLongestControlQueue) return;
  if (!stream.congestion->on_marked_packet(now)) return;
  control_.push_back({roce::build_frame({.source = packet.destination,
                                         .destination = packet.source,
                                         .source_port = packet.source_port,
                                         .opcode = Opcode::kCnp,
                                         .destination_qp = *remote}),
                      Opcode::kCnp, roce::Psn{}, stream.ledger});
  set_traffic_class(*control_.back().frame, plan_.nic, roce::dscp_of(roce::kControlPriority),
                    roce::Ecn::kNotCapable);
  account(control_.back(), 1);
}

PrioritySet RxeShaper::waiting() const {
  PrioritySet waiting;
  if (!control_.empty()) waiting.insert(roce::kControlPriority);
  for (std::size_t priority = 0; priority < kPriorities; ++priority) {
    if (!turns_[priority].empty()) waiting.insert(static_cast<Priority>(priority));
  }
  return waiting;
}

Time RxeShaper::ready_at(Priority priority) const {
  if (priority == roce::kControlPriority && !control_.empty()) return Time{};
  return turns_[number(priority)].begin()->first;
}

FramePtr RxeShaper::poll_frame(Time now, Priority priority) {
  const auto pop = [](std::deque<Queued>& queue) {
    Queued first = std::move(queue.front());
    queue.pop_front();
    return first;
  };
  if (priority == roce::kControlPriority && !control_.empty()) return release(pop(control_));
  auto& turns = turns_[number(priority)];
  while (!turns.empty() && turns.begin()->first <= now) {
    Stream& stream = *turns.extract(turns.begin()).mapped();
    stream.has_turn = false;
    FramePtr frame;
    // The frame that earned the turn may have been superseded by one of another class.
    if (stream.frames.front().frame->priority == priority) {
      frame = release(pop(stream.frames));
      stream.paced_until = roce::pace(*stream.congestion, stream.line_rate, stream.paced_until, now,
                                      frame->wire_size());
    }
    give_turn(now, stream);
    if (frame) return frame;
  }
  return nullptr;
}

FramePtr RxeShaper::release(Queued queued) {
  account(queued, -1);
  if (queued.opcode == Opcode::kCnp) ++cnps_;
  if (queued.ledger != nullptr) {
    queued.ledger->on_sent(queued.opcode, queued.psn, queued.frame->wire_size());
  }
  return std::move(queued.frame);
}

Bytes RxeShaper::delivered() const {
  Bytes total;
  for (const auto& [qpn, ledger] : ledgers_) total += ledger.counters().delivered_bytes;
  return total;
}

void RxeShaper::report(roce::Qpn local, JobReport& job) const {
  job.transport += ledgers_.at(local).counters();
}

}  // namespace weft::hostagent
