/// A switch's packet memory: who may hold how much, and who must pause.
///
/// Lossless frames are charged to the port and priority by which they came, first to the shared
/// pool and, past its dynamic threshold, to that port's headroom. Lossy frames are limited by the
/// length of the queue that they would join (Choudhury and Hahne, 1998).
#pragma once

#include <cassert>

#include "core/node.h"
#include "core/prefetch.h"
#include "switchd/switch_plan.h"

namespace weft::switchd {

class SharedBuffer {
 public:
  SharedBuffer(const SwitchSettings& settings, std::span<const LinkPlan> links, Bytes largest_frame,
               std::span<const PortOverride> overrides = {});

  /// Frames that it holds stay, even where the new settings would not have admitted them.
  void configure(const SwitchSettings& settings, std::span<const PortOverride> overrides);

  /// What is left of the buffer after all headroom. Negative if the buffer is too small.
  [[nodiscard]] Bytes shared_size() const { return shared_size_; }
  [[nodiscard]] Bytes headroom(PortId port) const { return reserves_[number(port)].headroom; }
  /// All that is charged to it, in the shared pool and in headroom.
  [[nodiscard]] Bytes held() const;
  /// The ingress of the switch's own frames. The engine waits for room instead of being paused.
  [[nodiscard]] PortId internal_port() const { return internal_port_; }

  /// Admission has two steps. The first takes the usual case, a lossless frame from a link that
  /// needs no pause. If it is false nothing has changed.
  bool admit_lossless(PortId ingress, Priority priority, Bytes size) {
    const Port& port = ports_[number(ingress)];
    Account& own = account(ingress, priority);
    if (!port.lossless.contains(priority) || !is_below_xoff(port, own.shared, size)) return false;
    own.shared += size;
    free_ -= size;
    return true;
  }
  enum class Verdict { kAdmit, kAdmitAndPause, kDrop, kDropAndPause };
  /// For a frame that the first step has refused, or the switch's own. `queued` is what the frame's
  /// queue at `egress` holds.
  Verdict admit_otherwise(PortId ingress, Priority priority, Bytes size, PortId egress,
                          Bytes queued);
  void release(PortId ingress, Priority priority, Bytes size) {
    Account& own = account(ingress, priority);
    const Bytes from_headroom = std::min(size, own.in_headroom);
    own.in_headroom -= from_headroom;
    own.shared -= size - from_headroom;
    free_ += size - from_headroom;
    assert(own.shared >= Bytes{});
  }

  /// True, once, when a paused sender may go on.
  bool poll_resume(PortId ingress, Priority priority) {
    return ports_[number(ingress)].paused.contains(priority) && resumes(ingress, priority);
  }
  /// Whether a frame from the engine would be admitted.
  [[nodiscard]] bool has_room_for_engine(Priority priority) const;

  void prefetch_accounts() const {
    prefetch(ports_.data(), ports_.size() * sizeof(Port));
    for (const Priority priority : {roce::kDataPriority, roce::kControlPriority}) {
      prefetch(&accounts_[place_of(PortId{}, priority)], ports_.size() * sizeof(Account));
    }
  }

 private:
  struct Account {
    Bytes shared;
    Bytes in_headroom;
  };
  struct Port {
    Bytes xoff;
    double alpha = 0;
    PrioritySet lossless;
    PrioritySet paused;
  };
  /// What only a congested port needs, or a lossy priority.
  struct Reserve {
    /// Zero for a port that pauses nobody.
    Bytes link_headroom;
    Bytes headroom;
    Bytes resume_offset;
    double lossy_alpha = 0;
  };

  [[nodiscard]] std::size_t place_of(PortId port, Priority priority) const {
    return number(priority) * (number(internal_port_) + std::size_t{1}) + number(port);
  }
  Account& account(PortId port, Priority priority) { return accounts_[place_of(port, priority)]; }
  bool resumes(PortId ingress, Priority priority);

  /// At most all that is free.
  [[nodiscard]] bool fits(Bytes held, Bytes size, double alpha) const {
    return size <= free_ &&
           static_cast<double>((held + size).count()) <= alpha * static_cast<double>(free_.count());
  }
  [[nodiscard]] bool is_below_xoff(const Port& port, Bytes held, Bytes more) const {
    return held + more <= port.xoff && fits(held, more, port.alpha);
  }

  Bytes free_;
  PortId internal_port_;
  std::vector<Port> ports_;
  /// By priority and then port, since most traffic has one priority.
  std::vector<Account> accounts_;
  std::vector<Reserve> reserves_;
  Bytes shared_size_;
  Bytes largest_frame_;
};

}  // namespace weft::switchd
