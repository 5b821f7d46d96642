#include "roce/dcqcn.h"

#include <algorithm>

namespace weft::roce {
namespace {

/// By squaring, since `std::pow` may round differently from one library to the next.
double power(double base, std::int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result *= base;
    base *= base;
  }
  return result;
}

class Dcqcn final : public CongestionControl {
 public:
  Dcqcn(const DcqcnSettings& settings, Rate line_rate)
      : current_(line_rate), target_(line_rate), line_rate_(line_rate), settings_(settings) {}

  Rate rate(Time now) override {
    catch_up(now);
    return current_;
  }

  void on_cnp(Time now) override {
    catch_up(now);
    if (next_alpha_update_ == kNever) {
      next_alpha_update_ = now + settings_.alpha_timer;  // Alpha rests at 1 until the first CNP.
    } else {
      update_alpha(now);
      cnp_in_period_ = true;
    }
    next_cut_ = std::min(next_cut_, std::max(now, earliest_cut_));
  }

  bool on_marked_packet(Time now) override {
    if (now < earliest_cnp_) return false;
    earliest_cnp_ = now + settings_.cnp_interval;
    return true;
  }

 private:
  void catch_up(Time now) {
    while (std::min(next_cut_, next_increase_) <= now) {
      if (next_cut_ <= next_increase_) {
        cut(next_cut_);
      } else {
        increase();
      }
    }
  }

  /// Each period: alpha = (1 - g) alpha, plus g if a CNP came in it.
  void update_alpha(Time now) {
    if (now < next_alpha_update_) return;
    const std::int64_t periods = (now - next_alpha_update_) / settings_.alpha_timer + 1;
    const double keep = 1 - settings_.g;
    alpha_ = (keep * alpha_ + (cnp_in_period_ ? settings_.g : 0)) * power(keep, periods - 1);
    cnp_in_period_ = false;
    next_alpha_update_ += settings_.alpha_timer * periods;
  }

  /// Rt = Rc; Rc = Rc (1 - alpha / 2).
  void cut(Time at) {
    update_alpha(at);
    if (settings_.clamp_target || increases_ > 0) target_ = current_;
    const double kept = static_cast<double>(current_.count()) * (1 - alpha_ / 2);
    current_ =
        std::max(Rate{static_cast<std::int64_t>(kept)}, std::min(settings_.min_rate, line_rate_));
    increases_ = 0;
    next_cut_ = kNever;
    earliest_cut_ = at + settings_.decrease_period;
    next_increase_ = at + settings_.rate_timer;
  }

  /// Rc = (Rc + Rt) / 2. After fast recovery Rt first grows, once by RAI and then by RHAI.
  void increase() {
    Rate step;
    if (increases_ == settings_.fast_recovery_steps) {
      step = settings_.rai.value_or(scale_from_100g(mbps(20), line_rate_));
    } else if (increases_ > settings_.fast_recovery_steps) {
      step = settings_.rhai.value_or(scale_from_100g(mbps(200), line_rate_));
    }
    // By differences, since a sum overflows on an unlimited port.
    target_ += std::min(step, line_rate_ - target_);
    current_ = target_ - (target_ - current_) / 2;
    ++increases_;
    next_increase_ = current_ == line_rate_ ? kNever : next_increase_ + settings_.rate_timer;
  }

  Time next_cut_ = kNever;
  Time next_increase_ = kNever;
  Rate current_;
  Rate target_;
  Rate line_rate_;
  double alpha_ = 1;
  bool cnp_in_period_ = false;
  std::int64_t increases_ = 0;
  Time next_alpha_update_ = kNever;
  Time earliest_cut_;
  Time earliest_cnp_;
  DcqcnSettings settings_;
};

}  // namespace

std::unique_ptr<CongestionControl> DcqcnSettings::make(Rate line_rate) const {
  return std::make_unique<Dcqcn>(*this, line_rate);
}

}  // namespace weft::roce
