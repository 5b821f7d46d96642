/// The generator and the sink of forwarding.py, on one core. It sends RoCE frames on one port, as
/// fast as they come back on the other, and prints their rate as JSON.
#include <fcntl.h>
#include <fmt/core.h>

#include <thread>

#include "bench/lone_switch.h"
#include "roce/ipv4.h"
#include "roce/packet.h"
#include "roce/wire.h"
#include "runtime/dpdk.h"
#include "runtime/interfaces.h"

namespace weft::bench {
namespace {

using namespace std::chrono_literals;
using runtime::Port;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kBurst = 32;
/// No ring can overflow, so the rate is one without loss.
constexpr std::size_t kWindow = runtime::kForeignRingSlots - kBurst;
constexpr auto kWarmUp = 200ms;
constexpr auto kPatience = 20s;

struct Rates {
  double frames_per_second = 0;
  /// The share of its time in which the generator had nothing to do. Near zero, it sets the rate.
  double waiting = 0;
};

class Traffic {
 public:
  /// Every frame must come back with its TTL lower by `hops`.
  Traffic(Port& out, Port& in, std::uint32_t payload_size, int hops) : out_(out), in_(in) {
    const FramePtr frame = roce::build_frame({.source = roce::address_of(kSource),
                                              .destination = roce::address_of(kSink),
                                              .dscp = roce::dscp_of(roce::kDataPriority),
                                              .ecn = roce::Ecn::kCapable0,
                                              .opcode = roce::Opcode::kSendOnly,
                                              .payload_size = payload_size});
    size_ = static_cast<std::size_t>(frame->size().count());
    std::vector<std::byte> bytes(size_);
    roce::write_frame(*frame, bytes);
    std::copy_n(bytes.begin(), head_.size(), head_.begin());
    ttl_ = static_cast<std::byte>(std::to_integer<int>(head_[kTtlOffset]) - hops);
  }

  /// Sends single frames until one comes back, since a forwarder that is starting loses them.
  void await_forwarder() {
    for (const auto start = Clock::now(); receive() == 0; std::this_thread::sleep_for(50ms)) {
      if (Clock::now() - start > kPatience) throw EmulatorError("no frame has come back");
      try {
        send(1);
      } catch (const EmulatorError&) {
        continue;
      }
    }
    std::this_thread::sleep_for(50ms);
    while (receive() > 0) {
    }
  }

  Rates run(std::chrono::duration<double> span) {
    const auto start = Clock::now();
    auto now = start;
    std::size_t received = 0;
    Clock::duration waited{};
    while (now - start < span) {
      const bool sends = in_flight_ + kBurst <= kWindow;
      if (sends) {
        send(kBurst);
        in_flight_ += kBurst;
      }
      const std::size_t count = receive();
      in_flight_ -= count;
      received += count;
      const auto before = std::exchange(now, Clock::now());
      if (!sends && count == 0) waited += now - before;
    }
    const std::chrono::duration<double> taken = now - start;
    return {static_cast<double>(received) / taken.count(), waited / taken};
  }

  void check_that_none_is_lost() {
    for (const auto start = Clock::now(); in_flight_ > 0; in_flight_ -= receive()) {
      if (Clock::now() - start > 2s) throw EmulatorError(fmt::format("{} frames lost", in_flight_));
    }
  }

 private:
  static constexpr std::size_t kTtlOffset =
      sizeof(roce::EthernetHeader) + offsetof(roce::Ipv4Header, ttl);

  /// Like testpmd's own generator, it leaves the rest of a frame as the mbuf has it.
  void send(std::size_t frames) {
    for (; frames > 0; --frames) std::memcpy(out_.stage(size_).data(), head_.data(), head_.size());
    out_.send_burst();
  }

  std::size_t receive() {
    std::size_t count = 0;
    in_.receive_burst([&](std::span<const std::byte> bytes) {
      if (bytes.size() != size_ || bytes[kTtlOffset] != ttl_)
        throw EmulatorError("a frame has come back with the wrong size or TTL");
      ++count;
    });
    return count;
  }

  Port& out_;
  Port& in_;
  std::array<std::byte, static_cast<std::size_t>(kMinFrame.count())> head_{};
  std::size_t size_ = 0;
  std::byte ttl_{};
  std::size_t in_flight_ = 0;
};

struct Options {
  std::string folder;
  std::string space;
  bool memif = false;
  bool supervise = false;
  std::uint32_t payload_size = 0;
  double seconds = 1;
};

Rates measure(const Options& options) {
  const runtime::DaemonSetup setup{
      .kind = options.memif ? runtime::PortKind::kMemif : runtime::PortKind::kAfPacket,
      .folder = options.folder,
      .ports = {{"the forwarder", 0, true, true}, {"the forwarder", 1, true, true}}};
  std::optional<LoneSwitch> lone_switch;
  // A daemon removes the veths that it finds when it starts, so it must have joined first.
  if (options.supervise) lone_switch.emplace(options.folder);
  if (!options.memif) {
    const auto open_space = [](const std::string& path) {
      return runtime::Descriptor{
          runtime::check_call(open(path.c_str(), O_RDONLY), "open a namespace")};
    };
    const auto near = open_space("/proc/self/ns/net");
    const auto far = open_space(options.space);
    for (std::size_t port = 0; port < setup.ports.size(); ++port) {
      runtime::make_veth({near.get(), port}, {far.get(), port});
    }
  }
  fmt::print("wired\n");
  std::fflush(stdout);
  if (lone_switch) lone_switch->set_up(setup);
  const runtime::Dpdk dpdk{setup};
  if (lone_switch) lone_switch->start();

  Traffic traffic{*dpdk.ports()[0], *dpdk.ports()[1], options.payload_size, lone_switch ? 1 : 0};
  traffic.await_forwarder();
  traffic.run(kWarmUp);
  const Rates rates = traffic.run(std::chrono::duration<double>{options.seconds});
  traffic.check_that_none_is_lost();
  return rates;
}

}  // namespace
}  // namespace weft::bench

/// Takes what forwarding.py gives it.
int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv, argv + argc};
  if (words.size() != 7) {
    fmt::print(stderr,
               "usage: weft-bench-traffic weft|testpmd af_packet|memif PAYLOAD_BYTES SECONDS "
               "SOCKET_FOLDER FORWARDERS_NAMESPACE\n");
    return 2;
  }
  const auto rates =
      weft::bench::measure({.folder = words[5],
                            .space = words[6],
                            .memif = words[2] == "memif",
                            .supervise = words[1] == "weft",
                            .payload_size = static_cast<std::uint32_t>(std::stoul(words[3])),
                            .seconds = std::stod(words[4])});
  fmt::print("{{\"frames_per_second\": {}, \"waiting\": {}}}\n", rates.frames_per_second,
             rates.waiting);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 3;
}
