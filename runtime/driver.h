/// Feeds one node its frames and timers in the one order that every runtime keeps.
#pragma once

#include "runtime/capture.h"
#include "runtime/event_queue.h"
#include "runtime/recorder.h"
#include "runtime/run.h"
#include "runtime/windows.h"

namespace weft::runtime {

/// A runtime derives from this and says how a frame reaches the peer's driver.
class NodeDriver : public NodeContext {
 public:
  /// `capture` may be null.
  NodeDriver(const NodePlan& plan, const NodeFactory& factory, const CapturePlan* capture);
  NodeDriver(const NodeDriver&) = delete;
  NodeDriver& operator=(const NodeDriver&) = delete;

  void start() { node_->start(); }
  /// `arrival` lies in a later window than the one in which the frame was sent.
  [[gnu::always_inline]] void inject(PortId port, FramePtr frame, Time arrival) {
    assert(arrival > now());
    events_.add_arrival(arrival, port, std::move(frame));
  }
  /// Runs every event before `end`.
  void advance_until(Time end);

  using Update = std::function<void(Node&)>;
  /// Keeps a change for the next `apply_updates`.
  void post(Update update) { updates_.push_back(std::move(update)); }
  /// In these three, `at` lies between now and the next event.
  void apply_updates(Time at);
  void inject_from_stack(FramePtr frame, Time at);
  void inject_unstamped(PortId port, FramePtr frame, Time at) {
    move_to(at);
    node_->handle_frame(port, std::move(frame));
  }
  /// In place of those so far. They must outlive their use.
  void set_captures(std::vector<Capture*> captures) {
    captures_ = std::move(captures);
    set_watching(!captures_.empty());
  }

  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] Node& node() { return *node_; }
  [[nodiscard]] Time next_event() const { return events_.next(); }
  /// Its `next` leaves out the frames that this node has sent; the rest covers them.
  [[nodiscard]] Outlook outlook() const {
    return {next_event(), std::max(last_timer_, last_arrival_), last_arrival_};
  }
  [[nodiscard]] Bytes delivered() const { return node_->delivered(); }
  /// `fabric` is the outlook of all nodes with which the run ended.
  NodeReport finish(const Outlook& fabric);

  void set_timer(Time at, Timer timer) final;

 protected:
  /// A runtime's `send` begins with this.
  void note_departure(PortId port, const Frame& frame, Time arrival) {
    if (!frame.housekeeping) last_arrival_.raise_to(arrival);
    if (is_watching()) capture(port, Capture::Direction::kOut, frame);
  }
  [[nodiscard]] const EventQueue& events() const { return events_; }
  /// `at` lies between now and the next event.
  void move_to(Time at) {
    recorder_.catch_up(*node_, at);
    set_now(at);
  }

 private:
  void on_received(PortId port, const Frame& frame) final;
  void capture(PortId port, Capture::Direction direction, const Frame& frame);

  EventQueue events_;
  /// These two leave housekeeping out.
  Time last_timer_;
  Time last_arrival_;
  std::unique_ptr<Node> node_;
  Recorder recorder_;
  std::vector<Capture*> captures_;
  std::unique_ptr<Capture> file_capture_;
  std::vector<Update> updates_;
};

}  // namespace weft::runtime
