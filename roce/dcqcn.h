/// DCQCN (Zhu et al., SIGCOMM 2015) in Mellanox's variant, with the values of HPCC's simulator.
#pragma once

#include <memory>

#include "core/setting.h"
#include "roce/congestion_control.h"

namespace weft::roce {

struct DcqcnSettings {
  static constexpr std::string_view kKind = "dcqcn";

  double g = 1.0 / 256;
  Time cnp_interval;
  Time decrease_period = microseconds(4);
  Time alpha_timer = microseconds(1);
  Time rate_timer = microseconds(300);
  std::int64_t fast_recovery_steps = 1;
  std::optional<Rate> rai;
  std::optional<Rate> rhai;
  Rate min_rate = mbps(100);
  bool clamp_target = false;

  static void declare(auto& self, auto& visit) {
    const Limits gap{Time{}, seconds(1)};
    const Limits period{nanoseconds(100), seconds(1)};
    const Limits step{mbps(1), gbps(10'000)};
    visit("g", self.g, "The gain of alpha's moving average.", Limits{0.0, 1.0});
    visit("cnp_interval", self.cnp_interval,
          "The least time between a queue pair's CNPs; 0 answers every marked packet.", gap);
    visit("decrease_period", self.decrease_period, "The least time between cuts of the rate.", gap);
    visit("alpha_timer", self.alpha_timer, "The period of alpha's update.", period);
    visit("rate_timer", self.rate_timer, "The period of increases, counted from a cut.", period);
    visit("fast_recovery_steps", self.fast_recovery_steps,
          "Increases after a cut that leave the target rate alone.", Limits{0, 1000});
    visit("rai", self.rai, "The target's first step up. Auto: 20Mbps for each 100Gbps.", step);
    visit("rhai", self.rhai, "Its later steps. Auto: 200Mbps for each 100Gbps.", step);
    visit("min_rate", self.min_rate, "No cut goes below this.", step);
    visit("clamp_target", self.clamp_target,
          "Reset the target at every cut, not only at the first after an increase.");
  }

  [[nodiscard]] std::unique_ptr<CongestionControl> make(Rate line_rate) const;
};

}  // namespace weft::roce
