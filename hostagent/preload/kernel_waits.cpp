/// The waits that the kernel times. Most with a deadline last until the program's clock shows it.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include <cerrno>
#include <cstdarg>

#include "hostagent/preload/errno_results.h"
#include "hostagent/preload/original.h"
#include "hostagent/preload/program_clock.h"
#include "hostagent/preload/spin_watch.h"
#include "hostagent/preload/timespecs.h"

namespace weft::preload {
namespace {

/// A condition variable keeps its clock to itself, but the two are decades apart.
clockid_t clock_of(const timespec& deadline) {
  return ns_of(deadline) > wall_ns(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

std::int64_t ns_until(const timespec& deadline) {
  return ns_of(deadline) - *reading_of(clock_of(deadline), peek_clock());
}

/// A deadline that is as far ahead by the kernel's clock as it was by the program's.
class OnWallClock {
 public:
  explicit OnWallClock(const timespec* deadline) : deadline_(deadline) {
    if (!keeps_fabric_time() || deadline == nullptr || !is_valid(*deadline)) return;
    call_off_sample();
    const std::int64_t left = ns_until(*deadline);
    moved_ = timespec_of(std::max<std::int64_t>(0, wall_ns(clock_of(*deadline)) + left));
    deadline_ = &moved_;
  }
  OnWallClock(const OnWallClock&) = delete;

  operator const timespec*() const { return deadline_; }

 private:
  const timespec* deadline_;
  timespec moved_{};
};

bool is_ahead(const timespec* deadline) {
  return keeps_fabric_time() && deadline != nullptr && ns_until(*deadline) > 0;
}

/// `wait` takes the deadline last and returns an error. Fabric time may have fallen behind
/// meanwhile.
int await_deadline(const timespec* deadline, auto wait, auto... before) {
  int error = 0;
  do {
    error = wait(before..., OnWallClock{deadline});
  } while (error == ETIMEDOUT && is_ahead(deadline));
  return error;
}

/// The same for a `wait` that sets `errno`.
int await_deadline_with_errno(const timespec* deadline, auto wait, auto... before) {
  const auto error_of = [&](const timespec* moved) {
    return wait(before..., moved) < 0 ? errno : 0;
  };
  const int error = await_deadline(deadline, error_of);
  return error != 0 ? minus_one_with(error) : 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

/// These two may time out early. Waiting again could miss a signal, and Python's threads take turns
/// by such a timeout, while time stands.
int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* deadline) {
  return WEFT_ORIGINAL(pthread_cond_timedwait)(condition, mutex, OnWallClock{deadline});
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  return WEFT_ORIGINAL(pthread_cond_clockwait)(condition, mutex, clock, OnWallClock{deadline});
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_mutex_timedlock), mutex);
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_mutex_clocklock), mutex, clock);
}

int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_rwlock_timedrdlock), lock);
}

int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_rwlock_timedwrlock), lock);
}

int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_rwlock_clockrdlock), lock, clock);
}

int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* deadline) noexcept {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_rwlock_clockwrlock), lock, clock);
}

int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* deadline) {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_timedjoin_np), thread, result);
}

int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                         const timespec* deadline) {
  return await_deadline(deadline, WEFT_ORIGINAL(pthread_clockjoin_np), thread, result, clock);
}

int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return await_deadline_with_errno(deadline, WEFT_ORIGINAL(sem_timedwait), semaphore);
}

int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return await_deadline_with_errno(deadline, WEFT_ORIGINAL(sem_clockwait), semaphore, clock);
}

int timerfd_settime(int file, int flags, const itimerspec* wanted, itimerspec* old) noexcept {
  itimerspec moved = *wanted;
  if ((flags & TFD_TIMER_ABSTIME) != 0 && ns_of(moved.it_value) != 0)
    moved.it_value = *OnWallClock{&wanted->it_value};
  return WEFT_ORIGINAL(timerfd_settime)(file, flags, &moved, old);
}

/// The C++ and Rust libraries wait on futexes themselves.
long syscall(long number, ...) noexcept {
  std::array<long, 6> words{};
  va_list more;
  va_start(more, number);
  for (long& word : words) word = va_arg(more, long);
  va_end(more);
  const auto call = [&](long fourth) {
    return WEFT_ORIGINAL(syscall)(number, words[0], words[1], words[2], fourth, words[4], words[5]);
  };
  if (number != SYS_futex || (words[1] & FUTEX_CMD_MASK & INT_MAX) != FUTEX_WAIT_BITSET) {
    return call(words[3]);
  }
  return await_deadline_with_errno(
      std::bit_cast<const timespec*>(words[3]),
      [&](const timespec* moved) { return call(std::bit_cast<long>(moved)); });
}

int poll(pollfd* files, nfds_t count, int timeout) {
  call_off_sample();
  return WEFT_ORIGINAL(poll)(files, count, timeout);
}

int ppoll(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  call_off_sample();
  return WEFT_ORIGINAL(ppoll)(files, count, timeout, mask);
}

int select(int count, fd_set* in, fd_set* out, fd_set* other, timeval* timeout) {
  call_off_sample();
  return WEFT_ORIGINAL(select)(count, in, out, other, timeout);
}

int pselect(int count, fd_set* in, fd_set* out, fd_set* other, const timespec* timeout,
            const sigset_t* mask) {
  call_off_sample();
  return WEFT_ORIGINAL(pselect)(count, in, out, other, timeout, mask);
}

int epoll_wait(int poller, epoll_event* events, int most, int timeout) {
  call_off_sample();
  return WEFT_ORIGINAL(epoll_wait)(poller, events, most, timeout);
}

int epoll_pwait(int poller, epoll_event* events, int most, int timeout, const sigset_t* mask) {
  call_off_sample();
  return WEFT_ORIGINAL(epoll_pwait)(poller, events, most, timeout, mask);
}

/// What `poll` becomes in a program that is built with `_FORTIFY_SOURCE`.
// NOLINTNEXTLINE(readability-identifier-naming)
int __poll_chk(pollfd* files, nfds_t count, int timeout, std::size_t /*room*/) {
  return poll(files, count, timeout);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace weft::preload
