/// The C library's clocks and sleeps, in fabric time.
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>

#include <algorithm>
#include <cerrno>

#include "hostagent/preload/errno_results.h"
#include "hostagent/preload/original.h"
#include "hostagent/preload/program_clock.h"
#include "hostagent/preload/timespecs.h"

namespace weft::preload {
namespace {

/// Longer than a fabric lives, and short enough for a count of picoseconds.
constexpr std::int64_t kLongestSleepNs = std::int64_t{5} * 24 * 3600 * std::nano::den;

bool is_fabric_clock(clockid_t clock) { return keeps_fabric_time() && reading_of(clock, Time{}); }

timespec fabric_reading(clockid_t clock) { return timespec_of(*reading_of(clock, read_clock())); }

/// Returns the nanoseconds that were left when a signal came.
std::int64_t sleep_for(std::int64_t ns) {
  while (ns > 0 && keeps_fabric_time()) {
    const std::int64_t part = std::min(ns, kLongestSleepNs);
    const Time end = peek_clock() + nanoseconds(part);
    ns -= part;
    if (!sleep_until(end))
      return ns + std::max<std::int64_t>(1, (end - peek_clock()) / nanoseconds(1));
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int clock_gettime(clockid_t clock, timespec* out) noexcept {
  if (!is_fabric_clock(clock)) return WEFT_ORIGINAL(clock_gettime)(clock, out);
  *out = fabric_reading(clock);
  return 0;
}

int gettimeofday(timeval* out, void* zone) noexcept {
  if (!keeps_fabric_time()) return WEFT_ORIGINAL(gettimeofday)(out, zone);
  if (zone != nullptr) syscall(SYS_gettimeofday, nullptr, zone);
  const timespec now = fabric_reading(CLOCK_REALTIME);
  *out = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

time_t time(time_t* out) noexcept {
  if (!keeps_fabric_time()) return WEFT_ORIGINAL(time)(out);
  const time_t now = fabric_reading(CLOCK_REALTIME).tv_sec;
  if (out != nullptr) *out = now;
  return now;
}

int timespec_get(timespec* out, int base) noexcept {
  if (!keeps_fabric_time() || base != TIME_UTC) return WEFT_ORIGINAL(timespec_get)(out, base);
  *out = fabric_reading(CLOCK_REALTIME);
  return base;
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* wanted, timespec* left) {
  if (!is_fabric_clock(clock) || !is_valid(*wanted)) {
    return WEFT_ORIGINAL(clock_nanosleep)(clock, flags, wanted, left);
  }
  pthread_testcancel();
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  const std::int64_t rest =
      sleep_for(ns_of(*wanted) - (is_absolute ? *reading_of(clock, peek_clock()) : 0));
  if (rest > 0 && !is_absolute && left != nullptr) *left = timespec_of(rest);
  return rest > 0 ? EINTR : 0;
}

int nanosleep(const timespec* wanted, timespec* left) {
  if (!keeps_fabric_time()) return WEFT_ORIGINAL(nanosleep)(wanted, left);
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, wanted, left);
  return error != 0 ? minus_one_with(error) : 0;
}

int usleep(useconds_t microseconds) {
  const timespec wanted = timespec_of(std::int64_t{microseconds} * 1000);
  return nanosleep(&wanted, nullptr);
}

unsigned sleep(unsigned seconds) {
  timespec left{seconds, 0};
  return nanosleep(&left, &left) == 0 ? 0 : static_cast<unsigned>(left.tv_sec);
}

int sched_yield() noexcept {
  // The round in which the thread last yielded. Once in a round may follow a poll that has waited.
  thread_local std::uint64_t last_round = UINT64_MAX;
  if (!keeps_fabric_time()) return WEFT_ORIGINAL(sched_yield)();
  thread_local std::uint32_t seen = 0;
  if (std::exchange(last_round, present_round()) == present_round()) idle(seen);
  seen = activity();
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace weft::preload
