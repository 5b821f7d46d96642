#include "containers/rxe/qemu.h"

#include <cpuid.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "containers/rxe/places.h"
#include "roce/headers.h"
#include "runtime/program.h"

namespace weft::rxe {
namespace {

using runtime::check_call;
using runtime::Descriptor;

/// Below the fabric's daemons, which must stay on time.
constexpr int kNiceness = 10;
constexpr int kSocketBuffer = 1 << 20;

std::string find_qemu() {
  const char* path = std::getenv("PATH");
  std::istringstream folders{std::string{path != nullptr ? path : ""} + ":/usr/bin"};
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string program = folder + "/qemu-system-x86_64";
    if (folder.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
  }
  throw EmulatorError("there is no qemu-system-x86_64; run " + guest_maker() + " to install it");
}

/// An emulated guest reads the machine's own counter. Left to measure its rate, the guest fails or
/// errs whenever it loses the CPU meanwhile.
std::int64_t tsc_khz() {
  using Clock = std::chrono::steady_clock;
  const auto sample = [] {
    std::pair<Clock::time_point, std::uint64_t> best;
    std::uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 32; ++attempt) {
      const std::uint64_t before = __rdtsc();
      const Clock::time_point now = Clock::now();
      const std::uint64_t width = __rdtsc() - before;
      if (width >= narrowest) continue;
      narrowest = width;
      best = {now, before + width / 2};
    }
    return best;
  };
  const auto [start, first] = sample();
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  const auto [end, last] = sample();
  return static_cast<std::int64_t>(static_cast<double>(last - first) /
                                   std::chrono::duration<double, std::milli>{end - start}.count());
}

/// Escapes for `printf %b`, since the kernel splits its command line at spaces and quotes.
std::string escaped(const std::string& path) {
  std::string text;
  for (const unsigned char byte : path) {
    const bool is_plain = std::isalnum(byte) != 0 || byte == '/' || byte == '-';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\0{:03o}", byte);
  }
  return text;
}

std::string kernel_arguments(Accelerator accelerator) {
  // A panic ends QEMU, by the one kind of restart that needs no firmware.
  std::string text = "console=ttyS0 loglevel=3 panic=-1 reboot=triple";
  // A guest that waits for the CPU has not hung.
  text += " no_timer_check nowatchdog rcupdate.rcu_cpu_stall_suppress=1";
  // These save time, and the guest has nothing to keep from its own programs.
  text += " acpi=noirq cryptomgr.notests mitigations=off rodata=off init_on_alloc=0 audit=0";
  text += " lsm=capability weft=" + escaped(runtime::beside_program("weft-rxe"));
  // Feature 112 has the kernel copy with `rep movs`, which TCG runs a word at a time.
  if (accelerator == Accelerator::kTcg)
    text += fmt::format(" clearcpuid=112 tsc=reliable tsc_early_khz={}", tsc_khz());
  return text;
}

Words qemu_command(NodeId host, Accelerator accelerator, int frames, int stream) {
  const GuestFiles files;
  const bool is_kvm = accelerator == Accelerator::kKvm;
  const char* memory = std::getenv("WEFT_GUEST_MEMORY");
  Words command{find_qemu(), "-nodefaults", "-no-user-config", "-no-reboot"};
  const auto add = [&](const char* option, const std::string& value) {
    command.insert(command.end(), {option, value});
  };
  add("-display", "none");
  add("-serial", "stdio");
  // Unlike microvm it has a power management timer, by which a busy guest sets its alarms right.
  add("-machine", "pc,i8042=off,vmport=off,smm=off");
  add("-accel", is_kvm ? "kvm" : "tcg,tb-size=128");
  // x86-64-v2, with what ISA-L takes for granted beside it. With all of TCG, rxe is slower.
  add("-cpu", is_kvm ? "host" : "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+pclmulqdq,+aes");
  add("-m", memory != nullptr && *memory != '\0' ? memory : "1G");
  add("-kernel", files.kernel);
  add("-initrd", files.initramfs);
  add("-append", kernel_arguments(accelerator));
  add("-fsdev", "local,id=files,path=/,security_model=none,multidevs=remap");
  add("-device", "virtio-9p-pci,fsdev=files,mount_tag=machine");
  add("-chardev", fmt::format("socket,id=stream,fd={}", stream));
  add("-device", "virtio-serial-pci,max_ports=2");
  add("-device", "virtserialport,chardev=stream,nr=1");
  add("-netdev", fmt::format("socket,id=frames,fd={}", frames));
  add("-device",
      fmt::format("virtio-net-pci,netdev=frames,romfile=,mac={:02x},rx_queue_size=1024,csum=off,"
                  "guest_csum=off,gso=off,host_tso4=off,host_tso6=off,host_ecn=off,host_ufo=off,"
                  "guest_tso4=off,guest_tso6=off,guest_ecn=off,guest_ufo=off,guest_announce=off",
                  fmt::join(roce::mac_of(host, PortId{}), ":")));
  return command;
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a pair of sockets");
  for (const int end : ends) {
    // Without the privilege, the machine's limit applies.
    if (setsockopt(end, SOL_SOCKET, SO_SNDBUFFORCE, &kSocketBuffer, sizeof kSocketBuffer) != 0)
      setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kSocketBuffer, sizeof kSocketBuffer);
  }
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

std::optional<std::string> why_not_kvm() {
  const Descriptor kvm{open("/dev/kvm", O_RDWR | O_CLOEXEC)};
  if (kvm.get() < 0) return std::string{"cannot open /dev/kvm: "} + std::strerror(errno);
  const auto has_feature = [](unsigned leaf, int bit) {
    std::array<unsigned, 4> words{};
    __get_cpuid(leaf, words.data(), &words[1], &words[2], &words[3]);
    return (words[2] >> bit & 1) != 0;
  };
  // Some clouds offer a KVM in software, which runs only kernels that were built for it.
  if (!has_feature(1, 5) && !has_feature(0x80000001, 2))
    return "there is a /dev/kvm, but the CPU offers neither VT-x nor AMD-V";
  const Descriptor machine{ioctl(kvm.get(), KVM_CREATE_VM, 0)};
  if (machine.get() < 0) return std::string{"KVM makes no machine: "} + std::strerror(errno);
  return std::nullopt;
}

void check_guest_parts() {
  find_qemu();
  const GuestFiles files;
}

Qemu::Qemu(NodeId host, Accelerator accelerator) {
  Descriptor its_frames;
  Descriptor its_stream;
  Descriptor its_console;
  std::tie(frames, its_frames) = socket_pair(SOCK_DGRAM);
  std::tie(stream, its_stream) = socket_pair(SOCK_STREAM);
  std::tie(console, its_console) = socket_pair(SOCK_STREAM);
  Words command = qemu_command(host, accelerator, its_frames.get(), its_stream.get());
  const std::vector<char*> argv = runtime::argument_vector(command);
  const pid_t parent = getpid();
  id_ = check_call(fork(), "start QEMU");
  if (id_ != 0) return;
  setpriority(PRIO_PROCESS, 0, kNiceness);
  sigset_t none;
  sigemptyset(&none);
  bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
               sigprocmask(SIG_SETMASK, &none, nullptr) == 0 &&
               fcntl(its_frames.get(), F_SETFD, 0) == 0 && fcntl(its_stream.get(), F_SETFD, 0) == 0;
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ready = ready && dup2(its_console.get(), standard) >= 0;
  if (ready) execv(argv[0], argv.data());
  _exit(EXIT_FAILURE);
}

Qemu::~Qemu() {
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

}  // namespace weft::rxe
