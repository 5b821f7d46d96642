/// One direction of a link, judged from outside: by the plan, docs/links.md and docs/faults.md.
#pragma once

#include <deque>

#include "core/node.h"
#include "tests/soak/verdict.h"

namespace weft::soak {

/// Of all that a hop leaves as it is: the headers from the IP addresses on, and the payload.
std::uint64_t fingerprint(const Frame& frame);

class Wire {
 public:
  /// Keeps the last two by reference.
  Wire(std::string name, const LinkPlan& link, Verdict& verdict)
      : name_(std::move(name)), link_(link), verdict_(verdict) {}

  void on_send(Time now, const Frame& frame, Time arrival);
  /// The receiver takes the frame between these two.
  void on_arrival(Time now, const Frame& frame);
  void on_handled(bool survived);
  void on_end();

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Flow control aside.
  std::int64_t packets = 0;
  Bytes charged;
  Time busy;
  /// Flow control included.
  std::int64_t frames = 0;
  std::int64_t lost = 0;

 private:
  struct Flight {
    Time start;
    Time arrival;
    Bytes size;
    std::uint64_t fingerprint = 0;
    bool is_flow_control = false;
  };

  /// Whether a state for which `holds` is true is in force at some instant from `from` to `to`.
  bool ever(Time from, Time to, auto&& holds) const;

  std::string name_;
  const LinkPlan& link_;
  Verdict& verdict_;
  Time idle_from_;
  std::deque<Flight> flying_;
  Flight landed_;
};

}  // namespace weft::soak
