/// weft-switchd: one switch of a lockstep fabric.
#include "runtime/daemon.h"
#include "switchd/switch.h"

int main(int argc, char** argv) {
  return weft::runtime::run_daemon(
      argc, argv,
      {.program = "weft-switchd",
       .summary = "One switch of a Weft fabric, on DPDK ports.",
       .read_assignment = weft::runtime::assignments_for(weft::switchd::make_switch)});
}
