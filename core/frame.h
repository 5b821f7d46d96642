/// An Ethernet frame: its real header bytes inline, and a reference to its payload.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "core/ids.h"
#include "core/units.h"

namespace weft {

/// Memory that its owner lends to a payload, such as a port's receive buffer.
struct Loan {
  void* owner = nullptr;
  void (*give_back)(void* owner) = nullptr;
};

/// An immutable, counted block of bytes. Empty under `payload: none`.
class Payload {
 public:
  static constexpr std::size_t kMaxSize = 8192;

  Payload() = default;
  /// Copies `bytes` and appends `padding` zeros; together at most `kMaxSize`.
  explicit Payload(std::span<const std::byte> bytes, std::size_t padding = 0);
  /// Leaves the bytes where they are, until the last copy ends the loan.
  Payload(const std::byte* bytes, Loan loan);
  Payload(const Payload& other) : block_(other.block_) {
    if (block_ != nullptr) ++block_->references;
  }
  Payload(Payload&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Payload& operator=(Payload other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Payload() {
    if (block_ != nullptr && --block_->references == 0) release();
  }

  /// Null if there are no bytes, only a length.
  [[nodiscard]] const std::byte* data() const { return block_ == nullptr ? nullptr : block_->data; }
  /// Null unless the bytes are lent, and to this payload alone.
  [[nodiscard]] void* sole_lender() const {
    return block_ != nullptr && block_->references == 1 ? block_->loan.owner : nullptr;
  }

 private:
  struct alignas(64) Block {
    std::uint32_t references;
    std::uint32_t size_class;
    const std::byte* data;
    Loan loan;
  };
  void release();

  Block* block_ = nullptr;
};

/// Whether four bytes of ICRC end the frame, and whether `Frame::icrc` holds them yet.
enum class IcrcState : std::uint8_t { kAbsent, kNotComputed, kCarried };

inline constexpr Bytes kMinFrame{60};
/// Preamble, start delimiter, FCS and the gap between frames.
inline constexpr Bytes kFraming{24};
inline constexpr std::size_t kIcrcSize = 4;

/// Headers that few frames have, and so lie outside the frame. On the wire they stand between its
/// header and its payload. Unlike the payload they are the frame's own, and a hop may change them.
struct AnnexBlock {
  /// What they are, as the frame's header says it.
  std::uint8_t contents = 0;
  std::array<std::byte, 127> bytes;
};
struct AnnexRecycler {
  void operator()(AnnexBlock* annex) const;
};

/// A copy of a frame gets a copy of its annex.
class AnnexPtr : public std::unique_ptr<AnnexBlock, AnnexRecycler> {
 public:
  AnnexPtr() = default;
  explicit AnnexPtr(AnnexBlock* block) : unique_ptr(block) {}
  AnnexPtr(const AnnexPtr& other);
  AnnexPtr(AnnexPtr&&) = default;
  AnnexPtr& operator=(AnnexPtr other) noexcept {
    swap(other);
    return *this;
  }
};

/// From this thread's pool.
AnnexPtr make_annex();

/// A forwarding hop touches the first cache line alone.
struct alignas(64) Frame {
  static constexpr std::size_t kMaxHeader = 86;

  /// Belongs to the queue that holds the frame.
  Frame* next = nullptr;
  std::uint16_t payload_size = 0;
  std::uint8_t header_size = 0;
  IcrcState icrc_state = IcrcState::kAbsent;
  /// Where the node that holds the frame took it in.
  PortId ingress{};
  /// Set by the node that holds the frame, from the headers.
  Priority priority{};
  /// Flow control, which keeps no run alive.
  bool housekeeping = false;
  /// 0 without an annex.
  std::uint8_t annex_size = 0;
  alignas(2) std::array<std::byte, kMaxHeader> header{};
  AnnexPtr annex;
  Payload payload;
  std::uint32_t icrc = 0;
  /// On the host that made it: the queue pair that waits for it to leave, or 0.
  std::uint32_t awaited_by = 0;

  [[nodiscard]] std::span<const std::byte> header_bytes() const {
    return {header.data(), header_size};
  }
  [[nodiscard]] std::span<const std::byte> annex_bytes() const {
    return {annex_size == 0 ? nullptr : annex->bytes.data(), annex_size};
  }
  /// From the destination address up to the FCS.
  [[nodiscard]] Bytes size() const {
    const int tail = icrc_state == IcrcState::kAbsent ? 0 : int{kIcrcSize};
    Bytes size{header_size + annex_size + payload_size + tail};
    size.raise_to(kMinFrame);
    return size;
  }
  /// What an Ethernet link charges.
  [[nodiscard]] Bytes wire_size() const { return size() + kFraming; }
};
static_assert(sizeof(Frame) == 128);

struct FrameRecycler {
  void operator()(Frame* frame) const;
};
using FramePtr = std::unique_ptr<Frame, FrameRecycler>;

/// From this thread's pool, to which the frame and its payload must return.
FramePtr make_frame();

/// First in, first out, linked through the frames themselves.
class FrameQueue {
 public:
  FrameQueue() = default;
  FrameQueue(FrameQueue&& other) noexcept
      : head_(std::exchange(other.head_, nullptr)), tail_(other.tail_) {}
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;
  FrameQueue& operator=(FrameQueue&& other) noexcept {
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
    return *this;
  }
  ~FrameQueue() {
    while (!empty()) pop();
  }

  [[nodiscard]] bool empty() const { return head_ == nullptr; }
  [[nodiscard]] const Frame& front() const { return *head_; }
  void push(FramePtr frame) {
    frame->next = nullptr;
    (empty() ? head_ : tail_->next) = frame.get();
    tail_ = frame.release();
  }
  void for_each(auto&& visit) const {
    for (const Frame* frame = head_; frame != nullptr; frame = frame->next) visit(*frame);
  }
  FramePtr pop() { return FramePtr{std::exchange(head_, head_->next)}; }

 private:
  Frame* head_ = nullptr;
  Frame* tail_ = nullptr;
};

}  // namespace weft
