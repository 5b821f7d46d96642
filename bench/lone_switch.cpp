#include "bench/lone_switch.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "roce/packet.h"
#include "runtime/board.h"
#include "runtime/codec.h"
#include "runtime/idle_clock.h"
#include "runtime/local_socket.h"
#include "switchd/switch_plan.h"

namespace weft::bench {
namespace {

constexpr NodeId kSwitch{2};
constexpr int kPatienceMs = 20'000;

LinkPlan link_to(NodeId peer, PortId port) { return {peer, port, kUnlimited, microseconds(1)}; }

switchd::SwitchPlan plan_switch() {
  switchd::SwitchPlan plan{
      .node = {.id = kSwitch, .links = {link_to(kSource, {}), link_to(kSink, {})}},
      .largest_frame = roce::largest_frame(kibibytes(4)),
      .routes = {{}}};
  plan.routes[0].append(kSource, {std::array{PortId{0}}});
  plan.routes[0].append(kSink, {std::array{PortId{1}}});
  // These three follow the link's rate unless they are set. They are about those of 100 Gb/s.
  plan.settings.pfc.headroom = Bytes{40'000};
  plan.settings.ecn.kmin = Bytes{400'000};
  plan.settings.ecn.kmax = Bytes{1'600'000};
  return plan;
}

}  // namespace

LoneSwitch::LoneSwitch(const std::filesystem::path& folder) {
  const runtime::Descriptor listener = runtime::listen_at(folder / runtime::kJoinSocket);
  pollfd joining{listener.get(), POLLIN};
  if (poll(&joining, 1, kPatienceMs) <= 0) throw EmulatorError("weft-switchd has not joined");
  runtime::Descriptor socket = runtime::accept_from(listener);
  socket_ = socket.get();
  given_ = runtime::receive_descriptors(socket_);
  orders_.add(std::move(socket));
  std::string name;
  runtime::decode(orders_.receive(0), name);
}

void LoneSwitch::set_up(runtime::DaemonSetup near_ends) {
  const switchd::SwitchPlan plan = plan_switch();
  const NodePlan source{.id = kSource, .links = {link_to(kSwitch, PortId{0})}};
  const NodePlan sink{.id = kSink, .links = {link_to(kSwitch, PortId{1})}};
  const std::array nodes{&source, &sink, &plan.node};
  runtime::Board board = runtime::Board::create(nodes);
  board.reset(nodes);
  const runtime::Descriptor bell{runtime::check_call(eventfd(0, EFD_NONBLOCK), "make an eventfd")};
  const runtime::SharedMemory clock = runtime::IdleClock::create(nodes);
  runtime::send_descriptors(socket_, std::array{board.descriptor(), clock.descriptor(), bell.get(),
                                                bell.get(), bell.get()});

  for (runtime::PortSetup& port : near_ends.ports) {
    port.peer = "the generator";
    port.leads = !port.leads;
  }
  orders_.send(0, runtime::encode(near_ends));
  orders_.send(0, runtime::encode(plan, std::optional<runtime::CapturePlan>{}));
}

void LoneSwitch::start() {
  runtime::Reply reply;
  runtime::decode(orders_.receive(0), reply);
  if (const auto* failure = std::get_if<runtime::Failure>(&reply)) failure->raise("weft-switchd: ");
  const runtime::PacedClock clock{.origin_ns = runtime::PacedClock::wall_ns()};
  orders_.send(0, runtime::encode(runtime::Order{runtime::order::Idle{clock}}));
}

}  // namespace weft::bench
