#include "containers/namespace.h"

#include <fcntl.h>
#include <sched.h>

#include <fstream>
#include <future>

namespace weft::containers {
namespace {

using runtime::check_call;
using runtime::Descriptor;

Descriptor make_namespace() {
  const int result = unshare(CLONE_NEWNET);
  if (result < 0 && errno == EPERM) {
    throw EmulatorError(
        "--on netns needs root, to make network namespaces; run it with sudo (in a container, with "
        "--privileged), or use --on sim, which gives the same result");
  }
  check_call(result, "make a network namespace");
  // A kernel without IPv6 has no such file.
  std::ofstream{"/proc/sys/net/ipv6/conf/default/disable_ipv6"} << 1;
  return Descriptor{check_call(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC),
                               "open a network namespace")};
}

}  // namespace

// A namespace belongs to a thread, so the caller's is never changed and needs no way back.
Namespace::Namespace() : descriptor_(std::async(std::launch::async, make_namespace).get()) {}

}  // namespace weft::containers
