#include "runtime/driver.h"

#include <cassert>

namespace weft::runtime {

NodeDriver::NodeDriver(const NodePlan& plan, const NodeFactory& factory, const CapturePlan* capture)
    : events_(hash(plan.seed, plan.id, 1)),
      recorder_(plan.recording),
      file_capture_(capture != nullptr ? std::make_unique<Capture>(*capture) : nullptr) {
  node_ = factory(*this);
  if (file_capture_) set_captures({file_capture_.get()});
}

void NodeDriver::set_timer(Time at, Timer timer) {
  assert(at >= now());
  if (!timer.housekeeping) last_timer_.raise_to(at);
  events_.add_timer(now(), at, timer);
}

void NodeDriver::advance_until(Time end) {
  events_.run_until(
      end,
      [this](Time at, PortId port, FramePtr frame) {
        move_to(at);
        node_->handle_frame(port, std::move(frame));
      },
      [this](Time at, Timer timer) {
        move_to(at);
        node_->handle_timer(timer);
      });
}

void NodeDriver::apply_updates(Time at) {
  if (updates_.empty()) return;
  move_to(at);
  for (const Update& update : std::exchange(updates_, {})) update(*node_);
}

void NodeDriver::inject_from_stack(FramePtr frame, Time at) {
  move_to(at);
  node_->handle_stack_frame(std::move(frame));
}

[[gnu::noinline]] void NodeDriver::capture(PortId port, Capture::Direction direction,
                                           const Frame& frame) {
  for (Capture* each : captures_) each->write(now(), port, direction, frame);
}

void NodeDriver::on_received(PortId port, const Frame& frame) {
  capture(port, Capture::Direction::kIn, frame);
}

NodeReport NodeDriver::finish(const Outlook& fabric) {
  if (file_capture_) file_capture_->close();
  History history = recorder_.finish(*node_, now(), fabric.last_arrival);
  set_now(std::max(now(), WindowRule::stop_time(fabric)));
  NodeReport report = node_->finish(fabric.last_arrival);
  report.history = std::move(history);
  return report;
}

}  // namespace weft::runtime
