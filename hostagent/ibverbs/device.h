/// A libibverbs device, found by its RoCEv2 address, and owners for what is made on it.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "roce/connection.h"

namespace weft::hostagent::ibverbs {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
template <class Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

/// Throws an `EmulatorError` unless `result` is zero. It is an errno, or -1 with `errno` set.
/// `action` completes "cannot ...".
void check(int result, const char* action);

template <class Object>
Object* made(Object* object, const char* action) {
  check(object == nullptr ? -1 : 0, action);
  return object;
}

class Device {
 public:
  /// Throws an `EmulatorError` if no port has the address, and an `InputError` if that port cannot
  /// carry the MTU.
  Device(roce::IpAddress address, Bytes mtu);

  [[nodiscard]] ibv_context* context() const { return context_.get(); }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] ibv_comp_channel* channel() const { return channel_.get(); }
  [[nodiscard]] const ibv_device_attr& limits() const { return limits_; }
  [[nodiscard]] std::uint8_t port() const { return static_cast<std::uint8_t>(gid_.port_num); }
  [[nodiscard]] ibv_mtu mtu() const { return mtu_; }

  /// To the plan's peer, in its traffic class and, where Linux chooses it, from its UDP port.
  [[nodiscard]] ibv_ah_attr path(const roce::ConnectionPlan& plan) const;

 private:
  Owned<ibv_context, ibv_close_device> context_;
  Owned<ibv_pd, ibv_dealloc_pd> domain_;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  ibv_device_attr limits_{};
  ibv_gid_entry gid_{};
  ibv_mtu mtu_;
};

}  // namespace weft::hostagent::ibverbs
