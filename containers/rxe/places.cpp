#include "containers/rxe/places.h"

#include <fstream>

#include "core/errors.h"
#include "runtime/program.h"

namespace weft::rxe {

std::string guest_maker() {
  return exists(runtime::beside_program("../scripts/guest")) ? "weft-guest" : "scripts/guest";
}

GuestFiles::GuestFiles()
    : kernel(runtime::beside_program("../guest/vmlinux")),
      initramfs(runtime::beside_program("../guest/initramfs")) {
  std::ifstream{runtime::beside_program("../guest/release")} >> release;
  if (release.empty() || !exists(kernel) || !exists(initramfs)) {
    throw EmulatorError("there is no soft-RoCE guest in " + kernel.parent_path().string() +
                        "; run " + guest_maker() + " to make it");
  }
}

}  // namespace weft::rxe
