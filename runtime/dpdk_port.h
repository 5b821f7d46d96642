/// A port on one of DPDK's virtual devices, whichever driver is behind it.
#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>

#include "core/errors.h"
#include "runtime/port.h"
#include "runtime/protocol.h"

struct rte_mbuf;
struct rte_mempool;

namespace weft::runtime {

/// Takes a negative `errno`, as DPDK's calls return it. `action` completes "DPDK cannot ...".
void check_dpdk(int result, std::string_view action);

/// The size of one slot of a ring, which holds the largest frame and its trailer.
inline constexpr std::size_t kRingSlotSize = 8192;

/// Small rings stay in the cache, and their spare slots cover those that the kernel has yet to
/// free. A foreign peer keeps no counts, so it gets more room.
constexpr std::size_t ring_slots(const PortSetup& port) {
  static_assert(Port::kMostInFlight < 64);
  return port.foreign ? kForeignRingSlots : 64;
}

class DpdkPort final : public Port {
 public:
  /// Probes the device and gives it one queue each way. `device` begins with its driver's name.
  DpdkPort(std::string device, const std::string& arguments, std::string name, bool foreign,
           rte_mempool& pool);

  /// Zero, or a negative `errno`, after which it may be tried again.
  [[nodiscard]] int start() const;
  [[nodiscard]] bool is_up() const;

  std::span<std::byte> stage(std::size_t size) override;
  /// Sends a frame on in the mbuf in which it came, where it can.
  std::span<std::byte> stage_frame(const Frame& frame, std::size_t extra) override;
  void send_burst() override;
  Loan lend() override;
  void receive_burst(const std::function<void(std::span<const std::byte>)>& on_frame) override;
  [[nodiscard]] bool is_foreign() const override { return foreign_; }
  [[nodiscard]] std::string name() const override { return name_; }

 private:
  struct Device {
    Device(std::string device_name, const std::string& arguments);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device();

    std::string name;
    std::uint16_t id = 0;
  };
  struct Burst {
    Burst() = default;
    Burst(const Burst&) = delete;
    Burst& operator=(const Burst&) = delete;
    ~Burst();

    boost::container::static_vector<rte_mbuf*, kMostInFlight> mbufs;
  };

  std::string name_;
  bool foreign_;
  rte_mempool& pool_;
  Device device_;
  Burst staged_;
  /// The mbuf that `on_frame` is looking at, until it is lent.
  rte_mbuf** offered_ = nullptr;
};

}  // namespace weft::runtime
