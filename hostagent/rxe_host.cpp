/// The node of a host whose kernel speaks RoCE. It stands between that stack and the link, and does
/// what a NIC's hardware would and rdma_rxe does not.
#include "hostagent/buffered_port.h"
#include "hostagent/host.h"
#include "hostagent/host_port.h"
#include "hostagent/rxe_packets.h"
#include "hostagent/rxe_shaper.h"
#include "roce/arp.h"
#include "roce/requester.h"
#include "roce/wire.h"

namespace weft::hostagent {
namespace {

/// On the wire an RNR NAK's wait is in fabric time, but the kernel keeps it by the wall clock.
FramePtr with_wait_in_wall_time(const Frame& nak, roce::Syndrome syndrome, double slowdown) {
  constexpr std::uint8_t kCodes = 32;
  const double wanted = in_nanoseconds(roce::rnr_wait(number(syndrome) % kCodes)) * slowdown;
  // The codes rise from 1 to 31, and 0 is the longest.
  std::uint8_t code = 1;
  while (code < kCodes && in_nanoseconds(roce::rnr_wait(code)) < wanted) ++code;
  FramePtr frame = make_frame();
  *frame = nak;
  frame->header[frame->header_size - sizeof(roce::Aeth)] =
      static_cast<std::byte>(number(roce::Syndrome::kRnrNak) | code % kCodes);
  frame->icrc_state = IcrcState::kNotComputed;
  return frame;
}

class RxeHost final : public LiveNode<HostUpdate> {
 public:
  RxeHost(const HostPlan& plan, NodeContext& context)
      : plan_(plan), context_(context), port_(plan, context), shaper_(plan) {}

  void start() override { port_.start(); }

  void handle_frame(PortId port, FramePtr frame) override {
    port_.receive(port, std::move(frame), [this](const Frame& own) { deliver(own); });
    port_.transmit(shaper_);
  }

  void handle_timer(Timer timer) override {
    port_.handle_timer(timer, [this](const Frame& own) { deliver(own); });
    port_.transmit(shaper_);
  }

  void handle_stack_frame(FramePtr frame) override {
    if (const auto packet = roce::parse_packet(*frame)) {
      count_refusal(*packet);
      shaper_.queue(context_.now(), std::move(frame), *packet);
    } else if (roce::arp_target(*frame)) {
      // The kernel waits a second for the answer when it connects a queue pair, which a slow or
      // lossy link would not keep to.
      const LinkPlan& link = plan_.node.links.front();
      context_.pass_to_stack(*roce::answer_arp(*frame, roce::mac_of(link.peer, link.peer_port)));
    } else {
      port_.queue_stack_frame(std::move(frame));
    }
    port_.transmit(shaper_);
  }

  void handle_update(const HostUpdate& update) override {
    port_.handle_update(update);
    port_.transmit(shaper_);
  }

  [[nodiscard]] bool takes_stack_frames() const override { return shaper_.has_room(); }
  [[nodiscard]] Bytes delivered() const override { return shaper_.delivered(); }
  [[nodiscard]] LiveCounters counters(Time now) const override {
    return {.lanes = port_.counters(now).lanes,
            .discards = discards_,
            .rejections = rejections_,
            .cnps = shaper_.cnps()};
  }

  void read(Time at, Readings& readings) override {
    port_.read(at, readings);
    read_flows(plan_, readings, [&](roce::Qpn qpn) {
      JobReport job;
      shaper_.report(qpn, job);
      return job.transport.delivered_bytes;
    });
  }

  NodeReport finish(Time end) override {
    NodeReport report{.jobs = report_connections(
                          plan_, [&](roce::Qpn qpn, JobReport& job) { shaper_.report(qpn, job); }),
                      .discards = discards_,
                      .rejections = rejections_};
    port_.finish(end, shaper_.waiting(), report);
    return report;
  }

 private:
  /// The kernel's NAKs are all that is seen of what it refuses.
  void count_refusal(const roce::Packet& packet) {
    if (!is_nak(packet)) return;
    if (packet.syndrome == roce::Syndrome::kAccessNak) ++rejections_.access_errors;
    if (packet.syndrome == roce::Syndrome::kInvalidRequestNak) ++rejections_.invalid_requests;
  }

  void deliver(const Frame& frame) {
    if (!accept(frame)) ++discards_;
  }

  /// False if the frame is dropped.
  bool accept(const Frame& frame) {
    const auto packet = roce::parse_packet(frame);
    // The kernel knows opcodes that Weft does not, and is the judge of those.
    if (!packet) return context_.pass_to_stack(frame);
    if (packet->destination != roce::address_of(plan_.node.id)) return false;
    if (!roce::icrc_holds(frame)) {
      ++rejections_.bad_icrc;
      return false;
    }
    shaper_.handle_arrival(context_.now(), *packet);
    if (packet->opcode == roce::Opcode::kCnp) return true;
    if (!is_rnr_nak(*packet)) return context_.pass_to_stack(frame);
    return context_.pass_to_stack(
        *with_wait_in_wall_time(frame, packet->syndrome, context_.slowdown()));
  }

  const HostPlan& plan_;
  NodeContext& context_;
  BufferedPort<HostPort> port_;
  RxeShaper shaper_;
  std::int64_t discards_ = 0;
  Rejections rejections_;
};

}  // namespace

std::unique_ptr<LiveNode<HostUpdate>> make_rxe_host(const HostPlan& plan, NodeContext& context) {
  return std::make_unique<RxeHost>(plan, context);
}

}  // namespace weft::hostagent
