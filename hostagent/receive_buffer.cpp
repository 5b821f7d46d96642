#include "hostagent/receive_buffer.h"

#include "roce/ipv4.h"

namespace weft::hostagent {
namespace {

template <class Lane>
Lane& lane_at(std::vector<Lane>& lanes, std::pair<PortId, Priority> place) {
  const auto lane = std::ranges::find(lanes, place, [](const Lane& one) {
    return std::pair{one.port, one.priority};
  });
  return lane != lanes.end() ? *lane : lanes.emplace_back(Lane{place.first, place.second});
}

}  // namespace

ReceiveBuffer::ReceiveBuffer(const NicFaults& faults, const roce::NicSettings& nic,
                             const NodePlan& node, NodeContext& context)
    : faults_(faults), nic_(nic), node_(node), context_(context) {
  for (const Priority priority : faults.lossless) lossless_.insert(priority);
}

void ReceiveBuffer::start() {
  for (const NicChange& change : faults_.changes) {
    context_.set_timer(change.at, {kChange, kTimerKind});
  }
}

Time ReceiveBuffer::head_done_if_begun_now() const {
  if (queue_.empty()) return kNever;
  return context_.now() + time_to_send(queue_.front().wire_size(), state_.drain);
}

void ReceiveBuffer::admit(FramePtr frame) {
  const auto ip = roce::find_ipv4(frame->header_bytes());
  const Priority priority = frame->priority = ip ? nic_.priority_at(ip->dscp()) : Priority{};
  if ((state_.drain == kUnlimited && queue_.empty()) || priority == roce::kControlPriority ||
      node_.links[number(frame->ingress)].has_credits()) {
    passing_ = std::move(frame);
    return;
  }
  Bytes& held = held_[number(priority)];
  if (const Bytes excess = held + frame->size() - state_.buffer; excess > Bytes{}) {
    const bool lossless = lossless_.contains(priority);
    if (lossless) full_.insert(priority);
    if (!lossless || excess > faults_.headroom) {
      ++drops_[{frame->ingress, priority}];
      return;
    }
  }
  held += frame->size();
  queue_.push(std::move(frame));
  if (head_done_ == kNever) head_done_ = head_done_if_begun_now();
}

void ReceiveBuffer::handle_timer(Timer timer) {
  if (timer.index == kDrained) return alarm_.on_ring(context_.now());
  state_ = faults_.changes[applied_++];
  head_done_ = std::min(head_done_, head_done_if_begun_now());
}

FramePtr ReceiveBuffer::poll_frame() {
  if (passing_) return std::move(passing_);
  if (head_done_ > context_.now()) {
    alarm_.ring_by(context_, head_done_);
    return nullptr;
  }
  FramePtr frame = queue_.pop();
  head_done_ = head_done_if_begun_now();
  Bytes& held = held_[number(frame->priority)];
  held -= frame->size();
  if (held <= state_.buffer / 2) full_.erase(frame->priority);
  return frame;
}

std::optional<PrioritySet> ReceiveBuffer::poll_pauses() {
  const PrioritySet wanted = state_.stuck ? lossless_ : full_;
  // Two walks start alike only over equal sets.
  if (std::exchange(paused_, wanted).begin() == wanted.begin()) return std::nullopt;
  return wanted;
}

void ReceiveBuffer::add_drops(std::vector<LaneReport>& lanes) const {
  for (const auto& [place, count] : drops_) lane_at(lanes, place).buffer_drops += count;
}

void ReceiveBuffer::add_drops(std::vector<Readings::Lane>& lanes) const {
  for (const auto& [place, count] : drops_) {
    lane_at(lanes, place).total.buffer_drops += static_cast<std::uint32_t>(count);
  }
}

}  // namespace weft::hostagent
