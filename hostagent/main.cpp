/// weft-hostagent: one host of a lockstep fabric.
#include "hostagent/host.h"
#include "runtime/daemon.h"

int main(int argc, char** argv) {
  return weft::runtime::run_daemon(
      argc, argv,
      {.program = "weft-hostagent",
       .summary = "One host of a Weft fabric, on DPDK ports.",
       .read_assignment = weft::runtime::assignments_for(weft::hostagent::make_host)});
}
