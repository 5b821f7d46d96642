#include "hostagent/preload/spin_watch.h"

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "hostagent/preload/program_clock.h"
#include "hostagent/preload/traps.h"

namespace weft::preload {
namespace {

constexpr long kShortestQuickNs = 10'000;
constexpr long kLongestQuickNs = 200'000;
/// The CPU clears this flag as soon as it has done one instruction.
constexpr greg_t kResumeFlag = 1 << 16;
constexpr int kMostQuickSamples = 24;
/// About the length of a loop that only spins.
constexpr greg_t kLoopLength = 64;

struct Watch {
  bool has_timers = false;
  /// By the thread's CPU time, which the kernel looks at once a tick. It interrupts no system call.
  timer_t slow{};
  /// By the wall clock. Only for a thread that has spun before, and only just after a call.
  timer_t quick{};
  bool quick_is_set = false;
  long quick_ns = kShortestQuickNs;
  int quick_samples = 0;
  int calls_under_way = 0;
  greg_t last_spin = 0;
  std::array<std::size_t, 32> samples{};
  std::size_t count = 0;
  /// `activity` when the thread last went on from a sample.
  std::uint32_t seen = 0;
};
constinit thread_local Watch watch;

struct TimerOwner {
  ~TimerOwner() {
    if (!std::exchange(watch.has_timers, false)) return;
    timer_delete(watch.slow);
    timer_delete(watch.quick);
  }
};

void start_watching() {
  thread_local const TimerOwner kOwner;
  trap_in_this_thread();
  sigevent event{.sigev_value = {.sival_ptr = &watch},
                 .sigev_signo = SIGSEGV,
                 .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watch.slow) != 0) return;
  if (timer_create(CLOCK_MONOTONIC, &event, &watch.quick) != 0) {
    timer_delete(watch.slow);
    return;
  }
  const itimerspec period{{0, 1'000'000}, {0, 1'000'000}};
  timer_settime(watch.slow, 0, &period, nullptr);
  watch.has_timers = true;
}

void sample_soon() {
  if (watch.last_spin == 0 || !watch.has_timers || std::exchange(watch.quick_is_set, true)) return;
  const itimerspec once{{}, {0, watch.quick_ns}};
  timer_settime(watch.quick, 0, &once, nullptr);
}

std::size_t hash_of(const void* start, std::size_t size) {
  return std::hash<std::string_view>{}({static_cast<const char*>(start), size});
}

/// Unoptimised code keeps its counters on the stack, so the top of that counts too.
std::size_t state_of(const ucontext_t& context) {
  constexpr std::size_t kRedZone = 128;
  const greg_t* const registers = context.uc_mcontext.gregs;
  const auto* const stack = std::bit_cast<const char*>(registers[REG_RSP]);
  const auto& vectors = context.uc_mcontext.fpregs->_xmm;
  return hash_of(registers, sizeof(greg_t) * (REG_RIP + 1)) ^ hash_of(vectors, sizeof vectors) * 3 ^
         hash_of(stack - kRedZone, 2 * kRedZone) * 5;
}

enum class InKernel { kNo, kPolling, kBusy };

/// A loop of reads has the same registers each time, though it is at work.
InKernel system_call_at(const ucontext_t& context) {
  const greg_t* const registers = context.uc_mcontext.gregs;
  // `syscall` leaves the address behind it in RCX. The kernel steps back to restart a call.
  if (registers[REG_RCX] == registers[REG_RIP] + 2) return InKernel::kBusy;
  if (registers[REG_RCX] != registers[REG_RIP]) return InKernel::kNo;
  const greg_t result = registers[REG_RAX];
  return result == 0 || result == -EAGAIN ? InKernel::kPolling : InKernel::kBusy;
}

void wait_if_spinning(const ucontext_t& context) {
  const std::size_t state = state_of(context);
  const greg_t place = context.uc_mcontext.gregs[REG_RIP];
  const auto repeats =
      std::count(watch.samples.begin(),
                 watch.samples.begin() + std::min(watch.count, watch.samples.size()), state);
  watch.samples[watch.count++ % watch.samples.size()] = state;
  // The thread must have run since the last change to its memory, or it would miss that.
  const std::uint32_t seen = std::exchange(watch.seen, activity());
  if (repeats >= (std::abs(place - watch.last_spin) < kLoopLength ? 1 : 2)) {
    watch.last_spin = place;
    watch.quick_samples = 0;
    idle(seen);
    watch.seen = activity();
  }
}

}  // namespace

DeviceCall::DeviceCall() {
  ++watch.calls_under_way;
  if (!watch.has_timers && keeps_fabric_time()) start_watching();
  catch_up();
}

DeviceCall::~DeviceCall() {
  const int saved = errno;
  forget_samples();
  if (--watch.calls_under_way == 0 && !is_in_idle_loop()) sample_soon();
  errno = saved;
}

void forget_samples() { watch.count = watch.quick_samples = 0; }

void call_off_sample() {
  const itimerspec never{};
  if (!watch.quick_is_set) return;
  // A sample that comes before the timer has stopped must not set it again.
  ++watch.calls_under_way;
  timer_settime(watch.quick, 0, &never, nullptr);
  watch.quick_is_set = false;
  --watch.calls_under_way;
}

void forget_timers() { watch = {}; }

bool take_sample(const siginfo_t& signal, ucontext_t& context) {
  if (signal.si_code != SI_TIMER || signal.si_value.sival_ptr != &watch) return false;
  watch.quick_is_set = false;
  if (interrupts_a_wait() || watch.calls_under_way > 0 || !keeps_fabric_time() ||
      system_call_at(context) == InKernel::kBusy) {
    return true;
  }
  ++watch.calls_under_way;
  // A thread that has not run since the last sample has the same registers, and is no spin.
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  const bool has_run = (std::exchange(flags, flags | kResumeFlag) & kResumeFlag) == 0;
  watch.quick_ns = std::clamp(has_run ? watch.quick_ns * 7 / 8 : watch.quick_ns * 2,
                              kShortestQuickNs, kLongestQuickNs);
  if (has_run) wait_if_spinning(context);
  // Until the handler returns, so that the next sample is of the program.
  const std::uint64_t segv = 1U << (SIGSEGV - 1);
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &segv, nullptr, sizeof segv);
  --watch.calls_under_way;
  if (++watch.quick_samples <= kMostQuickSamples) sample_soon();
  return true;
}

}  // namespace weft::preload
