/// What all programs of a host share: the NIC, its paths, and the numbers that name things on it.
#pragma once

#include <map>

#include "hostagent/device/abi.h"
#include "hostagent/device/refusal.h"
#include "hostagent/host.h"
#include "runtime/protocol.h"

namespace weft::device {

class Adapter {
 public:
  /// Keeps `host` by reference.
  Adapter(hostagent::BuiltinHost& host, runtime::DeviceSetup setup)
      : host_(host), setup_(std::move(setup)) {
    // On a GPU, the way to the farthest peer is by its NIC.
    for (const roce::ConnectionPlan& path : setup_.paths) rate_ = std::min(rate_, path.line_rate);
  }

  [[nodiscard]] hostagent::BuiltinHost& host() const { return host_; }
  [[nodiscard]] roce::Endpoint& endpoint() const { return host_.endpoint(); }
  [[nodiscard]] roce::ConnectionManager& cm() const { return endpoint().cm(); }
  [[nodiscard]] const roce::NicSettings& settings() const { return host_.plan().nic; }
  [[nodiscard]] roce::IpAddress address() const { return roce::address_of(host_.plan().node.id); }

  /// Refuses an address that is no host's, or that no link leads to.
  [[nodiscard]] const roce::ConnectionPlan& path_to(roce::IpAddress peer) const {
    const auto path =
        std::ranges::find(setup_.paths, roce::node_at(peer), &roce::ConnectionPlan::peer);
    require(path != setup_.paths.end(), EHOSTUNREACH);
    return *path;
  }

  [[nodiscard]] PortInfo port() const {
    return {roce::guid_of(address()),
            number(address()),
            static_cast<std::uint32_t>(settings().mtu.count()),
            rate_,
            host_.has_link(),
            setup_.offers_fabric_time};
  }

  /// For a domain, a key or any other handle. Zero is none, and no number serves twice.
  std::uint32_t fresh_number() {
    require(last_number_ < kMostNumbers, ENOSPC);
    return ++last_number_;
  }

  /// Far from the small numbers that a program's fault would put in a key's place.
  std::uint32_t fresh_key() { return std::rotl(fresh_number(), 8); }

  /// The node's present.
  Time now;

 private:
  /// What is left above `roce::kFirstOwnCmId`.
  static constexpr std::uint32_t kMostNumbers = 0xf000'0000;

  hostagent::BuiltinHost& host_;
  runtime::DeviceSetup setup_;
  Rate rate_ = kUnlimited;
  std::uint32_t last_number_ = 0;
};

}  // namespace weft::device
