/// How long a queue spent at each length, in bounded memory.
#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "core/prefetch.h"
#include "core/units.h"

namespace weft {

class Occupancy {
 public:
  /// The queue has been empty since `start`, where the mean and the percentiles begin.
  explicit Occupancy(Time start = {}) : since_(start), start_(start) {}

  [[nodiscard]] Bytes length() const { return length_; }
  [[nodiscard]] Bytes peak() const { return peak_; }

  void change(Time now, Bytes by) {
    settle(now);
    length_ += by;
  }

  /// Books the present length up to `now`. A length that lasted no time is never seen.
  void settle(Time now) {
    if (now <= since_) return;
    if (length_ > Bytes{}) {
      Bin& bin = bin_at(bin_of(length_));
      bin.time += now - since_;
      bin.longest.raise_to(length_);
      area_ += Int128{length_.count()} * (now - since_).count();
      peak_.raise_to(length_);
      recent_peak_.raise_to(length_);
    }
    since_ = now;
  }

  /// For a queue that is not empty: where `settle` books its present length.
  void prefetch_bin() const {
    const std::size_t index = bin_of(length_) - first_bin_;
    if (index < bins_.size()) prefetch(&bins_[index], 2 * kCacheLine);
  }

  /// The longest since the last call.
  Bytes poll_peak(Time now) {
    return std::max(std::exchange(recent_peak_, Bytes{}), now > since_ ? length_ : Bytes{});
  }

  /// The mean and the percentiles forget all that came before.
  void restart(Time now) {
    settle(now);
    bins_.clear();
    area_ = 0;
    start_ = now;
  }

  /// Over the settled time, rounded down.
  [[nodiscard]] Bytes mean() const {
    return Bytes{area_ == 0 ? 0 : static_cast<std::int64_t>(area_ / (since_ - start_).count())};
  }

  /// A length that the queue really had and exceeded for at most `100 - percent` of the settled
  /// time. At most 1/32 above the exact percentile.
  [[nodiscard]] Bytes percentile(int percent) const {
    Time above;
    for (auto bin = bins_.rbegin(); bin != bins_.rend(); ++bin) {
      above += bin->time;
      if (Int128{above.count()} * 100 > Int128{(since_ - start_).count()} * (100 - percent))
        return bin->longest;
    }
    return Bytes{};
  }

 private:
  struct Bin {
    Time time;
    Bytes longest;
  };

  /// 32 bins to each power of two.
  static std::size_t bin_of(Bytes length) {
    const auto value = static_cast<std::uint64_t>(length.count());
    const auto shift = static_cast<std::size_t>(std::bit_width(value >> 6));
    return shift * 32 + (value >> shift);
  }

  Bin& bin_at(std::size_t index) {
    if (index - first_bin_ >= bins_.size()) [[unlikely]]
      widen(index);
    return bins_[index - first_bin_];
  }

  [[gnu::noinline]] void widen(std::size_t index) {
    if (bins_.empty()) first_bin_ = index;
    if (index < first_bin_) {
      bins_.insert(bins_.begin(), std::exchange(first_bin_, index) - index, Bin{});
    } else {
      bins_.resize(index - first_bin_ + 1);
    }
  }

  Bytes length_;
  Time since_;
  Bytes peak_;
  Bytes recent_peak_;
  Int128 area_ = 0;
  /// From the shortest length so far to the longest.
  std::vector<Bin> bins_;
  std::size_t first_bin_ = 0;
  Time start_;
};

}  // namespace weft
