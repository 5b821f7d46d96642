/// The library that is preloaded into the programs of an rxe host. It keeps their ACK timeouts in
/// the fabric's time, hides other hosts' devices, and sends what `docker exec` starts to the
/// device.
///
/// Every process loads it, so it uses nothing but the C library.
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "containers/rxe/variables.h"
#include "hostagent/device/variables.h"

namespace weft::rxe {
namespace {

/// The timeout is 4.096 us times two to this power, in five bits. Zero means none.
constexpr int kLongestTimeout = 31;

/// Not by `RTLD_NEXT`, which misses a library that a plugin, such as Python's, loaded for itself.
template <class Function>
Function* original(const char* name) {
  void* library = dlopen("libibverbs.so.1", RTLD_LAZY);
  return reinterpret_cast<Function*>(dlvsym(library, name, "IBVERBS_1.1"));
}

/// The slowdown's logarithm to base two, rounded. It is read anew, since a run may change it.
int slowdown_doublings() {
  const char* path = std::getenv(kSlowdownVariable);
  FILE* file = path != nullptr ? std::fopen(path, "re") : nullptr;
  if (file == nullptr) return 0;
  std::array<char, 64> text{};
  const bool has_text = std::fgets(text.data(), text.size(), file) != nullptr;
  std::fclose(file);
  // The program may have chosen a locale with a decimal comma.
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  double slowdown = has_text ? strtod_l(text.data(), nullptr, plain) : 1;
  freelocale(plain);
  int doublings = 0;
  for (; slowdown * slowdown >= 2 && doublings < kLongestTimeout; slowdown /= 2) ++doublings;
  return doublings;
}

/// Only a process that was started from outside its PID namespace has no parent. Weft's own
/// programs stay, since they need the container's sockets.
[[gnu::constructor]] void go_to_device(int count, char** arguments) {
  const char* node = std::getenv(kNodeVariable);
  const char* folder = std::getenv(device::kFabricVariable);
  if (node == nullptr || folder == nullptr || count < 1 || getppid() != 0 || getpid() == 1) return;
  for (const char* own : {"weft", "weft-rxe"}) {
    if (std::strcmp(basename(arguments[0]), own) == 0) return;
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&go_to_device), &self);
  std::array<char, PATH_MAX> program{};
  std::snprintf(program.data(), program.size(), "%.*sweft-rxe",
                static_cast<int>(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
  const std::array<const char*, 7> start{program.data(), "exec", "--node", node,
                                         "--folder",     folder, "--"};
  auto** command = static_cast<const char**>(std::calloc(start.size() + count + 1, sizeof(char*)));
  if (command != nullptr) {
    std::copy_n(arguments, count, std::copy(start.begin(), start.end(), command));
    execv(program.data(), const_cast<char**>(command));
  }
  std::perror("weft: cannot enter the rxe host");
  _exit(126);
}

}  // namespace
}  // namespace weft::rxe

extern "C" int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  using namespace weft::rxe;
  static auto* const kModify = original<decltype(ibv_modify_qp)>("ibv_modify_qp");
  if ((attr_mask & IBV_QP_TIMEOUT) == 0 || attr->timeout == 0 || attr->timeout > kLongestTimeout)
    return kModify(qp, attr, attr_mask);
  // In place, since a program built against older headers has a shorter structure.
  const std::uint8_t asked = attr->timeout;
  attr->timeout =
      static_cast<std::uint8_t>(std::min(asked + slowdown_doublings(), +kLongestTimeout));
  const int result = kModify(qp, attr, attr_mask);
  attr->timeout = asked;
  return result;
}

extern "C" ibv_device** ibv_get_device_list(int* num_devices) {
  using namespace weft::rxe;
  static auto* const kList = original<decltype(ibv_get_device_list)>("ibv_get_device_list");
  ibv_device** devices = kList(num_devices);
  const char* own = std::getenv(kDeviceVariable);
  if (devices == nullptr || own == nullptr) return devices;
  int kept = 0;
  for (ibv_device** device = devices; *device != nullptr; ++device) {
    if (std::strcmp((*device)->name, own) == 0) devices[kept++] = *device;
  }
  devices[kept] = nullptr;
  if (num_devices != nullptr) *num_devices = kept;
  return devices;
}
