/// weft-switchd: one switch of a fabric of real processes.
#include "runtime/daemon.h"
#include "switchd/switch.h"

int main(int argc, char** argv) {
  using namespace weft;
  return runtime::run_daemon(argc, argv,
                             runtime::daemon_for(switchd::make_switch, "weft-switchd",
                                                 "One switch of a Weft fabric, on DPDK ports."));
}
