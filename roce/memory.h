/// Registered memory: the only memory that a work request or a packet can reach.
#pragma once

#include <boost/container/flat_map.hpp>
#include <cstring>
#include <optional>
#include <span>

#include "roce/packet.h"

namespace weft::roce {

/// A range of a region, as work requests and RETHs name it.
struct Extent {
  MemoryKey key{};
  std::uint64_t address = 0;
  Bytes size;

  [[nodiscard]] Extent slice(Bytes offset, Bytes length) const {
    return {key, address + static_cast<std::uint64_t>(offset.count()), length};
  }
};

/// Where the planned region `index` (below 4) of a job lies on every node. Both ends of a
/// connection work it out alone. Regions are at most 1 TiB and do not overlap.
constexpr Extent region_of(JobId job, std::uint32_t index, Bytes size) {
  const std::uint32_t key = (number(job) + 1) * 4 + index;
  return {MemoryKey{key}, std::uint64_t{key} << 40, size};
}

/// Rights that combine with `|`. The owner may always read. As in libibverbs, memory that the peer
/// may change is memory that the owner may change.
enum class Access : std::uint8_t {
  kReadOnly = 0,
  kLocal = 1,
  kRemoteWrite = 2 | kLocal,
  kRemoteRead = 4,
  kRemoteAtomic = 8 | kLocal,
  kAll = kRemoteWrite | kRemoteRead | kRemoteAtomic,
};
constexpr Access operator|(Access a, Access b) {
  return static_cast<Access>(number(a) | number(b));
}
constexpr bool allows(Access granted, Access wanted) { return (granted | wanted) == granted; }

/// A queue pair reaches only the regions of its own domain.
enum class ProtectionDomain : std::uint32_t {};

/// Another process's memory. What that process has unmapped reads as zeros and takes no write.
class ForeignMemory {
 public:
  virtual ~ForeignMemory() = default;

  virtual void read(std::uint64_t address, std::span<std::byte> out) = 0;
  virtual void write(std::uint64_t address, std::span<const std::byte> bytes) = 0;
};

/// Where bytes of registered memory lie. Nowhere under `payload: none`.
struct Location {
  std::byte* data = nullptr;
  /// In place of `data`.
  ForeignMemory* foreign = nullptr;
  std::uint64_t foreign_address = 0;

  [[nodiscard]] bool exists() const { return data != nullptr || foreign != nullptr; }
  [[nodiscard]] Location after(std::uint64_t offset) const {
    return {data == nullptr ? nullptr : data + offset, foreign, foreign_address + offset};
  }
  void read(std::span<std::byte> out) const {
    if (data != nullptr) std::memcpy(out.data(), data, out.size());
    if (foreign != nullptr) foreign->read(foreign_address, out);
  }
  void write(std::span<const std::byte> bytes) const {
    if (data != nullptr) std::memcpy(data, bytes.data(), bytes.size());
    if (foreign != nullptr) foreign->write(foreign_address, bytes);
  }
};

struct Region {
  Extent extent;
  /// Null under `payload: none`: the bounds are checked and nothing is copied.
  std::byte* data = nullptr;
  Access access = Access::kLocal;
  ProtectionDomain domain{};
  /// In place of `data`.
  ForeignMemory* foreign = nullptr;
  std::uint64_t foreign_address = 0;
};

class MemoryTable {
 public:
  /// The memory must last until it is removed, or else outlive every queue pair that uses it.
  void add(const Region& region) { regions_[region.extent.key] = region; }
  void remove(MemoryKey key) { regions_.erase(key); }

  /// Where `extent` starts, or nothing if its key, bounds, rights or domain are wrong. An empty
  /// extent needs no key.
  [[nodiscard]] std::optional<Location> resolve(const Extent& extent, Access access,
                                                ProtectionDomain domain = {}) const {
    if (extent.size == Bytes{}) return Location{};
    const auto found = regions_.find(extent.key);
    if (found == regions_.end()) return std::nullopt;
    const Region& region = found->second;
    if (!allows(region.access, access) || region.domain != domain) return std::nullopt;
    if (extent.size < Bytes{} || extent.size > region.extent.size) return std::nullopt;
    // An address below the region wraps to a huge offset.
    const std::uint64_t offset = extent.address - region.extent.address;
    const Bytes last_offset = region.extent.size - extent.size;
    if (offset > static_cast<std::uint64_t>(last_offset.count())) return std::nullopt;
    return Location{region.data, region.foreign, region.foreign_address}.after(offset);
  }

 private:
  boost::container::flat_map<MemoryKey, Region> regions_;
};

}  // namespace weft::roce
