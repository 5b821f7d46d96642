#include "switchd/shared_buffer.h"

namespace weft::switchd {
namespace {

/// The frame that crosses the threshold; one that the pause must wait behind, after another pause;
/// the pause itself; the cable both ways; and a frame that the peer has just begun.
Bytes headroom_for(const LinkPlan& link, Bytes largest_frame) {
  return bytes_in(link.delay * 2, link.rate) + (largest_frame + kFraming) * 3 +
         (kMinFrame + kFraming) * 2;
}

}  // namespace

SharedBuffer::SharedBuffer(const SwitchSettings& settings, std::span<const LinkPlan> links,
                           Bytes largest_frame, std::span<const PortOverride> overrides)
    : internal_port_(static_cast<PortId>(links.size())),
      ports_(links.size() + 1),
      accounts_(ports_.size() * kPriorities),
      reserves_(ports_.size()),
      largest_frame_(largest_frame) {
  for (std::size_t port = 0; port < links.size(); ++port) {
    if (links[port].has_credits()) continue;
    reserves_[port].link_headroom = headroom_for(links[port], largest_frame);
  }
  configure(settings, overrides);
}

void SharedBuffer::configure(const SwitchSettings& settings,
                             std::span<const PortOverride> overrides) {
  const Bytes used = shared_size_ - free_;
  shared_size_ = settings.buffer;
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    const SwitchSettings& own = settings_at(static_cast<PortId>(index), settings, overrides);
    Port& port = ports_[index];
    Reserve& reserve = reserves_[index];
    port.xoff = own.pfc.xoff.value_or(settings.buffer);
    reserve.resume_offset = own.pfc.resume_offset;
    port.alpha = own.pfc.alpha;
    reserve.lossy_alpha = own.lossy_alpha;
    port.lossless = {};
    for (const auto priority : own.pfc.priorities) {
      if (own.pfc.enabled) port.lossless.insert(static_cast<Priority>(priority));
    }
    if (reserve.link_headroom == Bytes{}) continue;
    reserve.headroom = own.pfc.headroom.value_or(reserve.link_headroom);
    shared_size_ -= reserve.headroom * port.lossless.size();
  }
  free_ = shared_size_ - used;
}

Bytes SharedBuffer::held() const {
  Bytes held = shared_size_ - free_;
  for (const Account& own : accounts_) held += own.in_headroom;
  return held;
}

SharedBuffer::Verdict SharedBuffer::admit_otherwise(PortId ingress, Priority priority, Bytes size,
                                                    PortId egress, Bytes queued) {
  const bool internal = ingress == internal_port();
  Port& port = ports_[number(ingress)];
  Account& own = account(ingress, priority);
  if (internal || !port.lossless.contains(priority)) {
    const bool has_room = internal ? has_room_for_engine(priority) && size <= free_
                                   : fits(queued, size, reserves_[number(egress)].lossy_alpha) ||
                                         (queued == Bytes{} && size <= free_);
    if (!has_room) return Verdict::kDrop;
    own.shared += size;
    free_ -= size;
    return Verdict::kAdmit;
  }

  const bool was_paused = port.paused.contains(priority);
  port.paused.insert(priority);
  if (own.in_headroom + size > headroom(ingress)) {
    return was_paused ? Verdict::kDrop : Verdict::kDropAndPause;
  }
  own.in_headroom += size;
  return was_paused ? Verdict::kAdmit : Verdict::kAdmitAndPause;
}

[[gnu::noinline]] bool SharedBuffer::resumes(PortId ingress, Priority priority) {
  Port& port = ports_[number(ingress)];
  const Account& own = account(ingress, priority);
  const Bytes offset = reserves_[number(ingress)].resume_offset;
  const bool full = own.in_headroom > Bytes{} ||
                    (own.shared > Bytes{} && !is_below_xoff(port, own.shared, offset));
  if (full && port.lossless.contains(priority)) return false;
  port.paused.erase(priority);
  return true;
}

bool SharedBuffer::has_room_for_engine(Priority priority) const {
  const Port& port = ports_.back();
  const Bytes held = accounts_[place_of(internal_port_, priority)].shared;
  if (held == Bytes{}) return largest_frame_ <= free_;
  return fits(held, largest_frame_,
              port.lossless.contains(priority) ? port.alpha : reserves_.back().lossy_alpha);
}

}  // namespace weft::switchd
