#include "switchd/load_balancer.h"

#include "roce/opcode.h"

namespace weft::switchd {
namespace {

/// The first of the best, counting from the one whose turn it is.
PortId least_loaded(Time now, const Frame& frame, std::size_t turn,
                    std::span<const PortId> next_hops, std::span<const SwitchPort> ports) {
  PortId best = next_hops[turn];
  SwitchPort::Prospect least = ports[number(best)].prospect_for(now, frame);
  for (std::size_t step = 1; step < next_hops.size(); ++step) {
    const PortId port = next_hops[(turn + step) % next_hops.size()];
    if (const auto prospect = ports[number(port)].prospect_for(now, frame); prospect < least) {
      least = prospect;
      best = port;
    }
  }
  return best;
}

}  // namespace

void LoadBalancer::configure(const SwitchSettings& settings) {
  routing_ = settings.routing;
  gap_ = settings.flowlet_gap;
  table_size_ = static_cast<std::size_t>(settings.flow_table);
  if (table_.size() != table_size_) table_.clear();
}

bool LoadBalancer::is_reliable_data(const Frame& frame, const roce::Ipv4Location& ip) {
  using roce::Opcode;
  if (frame.icrc_state == IcrcState::kAbsent) return false;
  const auto bth =
      roce::read_header<roce::Bth>(frame.header_bytes(), ip.end() + sizeof(roce::UdpHeader));
  if (!bth) return false;
  const auto opcode = static_cast<Opcode>(bth->opcode);
  return service_of(opcode) == roce::Service::kRc && opcode != Opcode::kAcknowledge &&
         opcode != Opcode::kAtomicAcknowledge;
}

[[gnu::noinline]] PortId LoadBalancer::choose(Time now, const Frame& frame, std::uint64_t flow,
                                              std::span<const PortId> next_hops,
                                              std::span<const SwitchPort> ports) {
  if (table_.empty()) table_.resize(table_size_);
  Entry& entry = table_[flow % table_size_];
  const std::size_t ways = next_hops.size();
  if (routing_ == Routing::kFlowlet) {
    if (now - std::exchange(entry.last_packet, now) > gap_) ++entry.count;
    return next_hops[scale_hash(entry.count == 0 ? flow : hash(flow, entry.count), ways)];
  }
  // A round takes each next hop once. Rounds start at random, or flows whose packets alternate
  // would fall into step, and in a shared entry would each keep to some of the paths.
  const std::uint64_t count = entry.count++;
  const std::size_t turn = (count + scale_hash(hash(flow, count / ways), ways)) % ways;
  return routing_ == Routing::kSpray ? next_hops[turn]
                                     : least_loaded(now, frame, turn, next_hops, ports);
}

}  // namespace weft::switchd
