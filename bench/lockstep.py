#!/usr/bin/python3
"""Compares the lockstep runtime's packet rate with that of DPDK's testpmd on the same kind of port.

Weft runs one bulk flow between two leaves of the default fabric, and every link crossing counts.
testpmd sends frames of the same size over one veth pair, with a core for each side. The two take
turns, and their medians are compared. Needs root and the package dpdk-dev.

The target is a third of testpmd's rate.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from runs import MeasurementError, measure, parser_for, status_of
from testpmd import af_packet_device, inside, namespace, running, testpmd, two_cores

TARGET_RATIO = 1 / 3
# Ethernet, IPv4, UDP and BTH; the payload; the ICRC; lockstep's trailer.
FRAME_BYTES = 54 + 4096 + 4 + 16
TESTPMD_SECONDS = 3


def endpoint(space: int, core: int, mode: str, folder: str) -> list[str]:
    options = ("--stats-period=1", f"--forward-mode={mode}", f"--txpkts={FRAME_BYTES}")
    return testpmd(space, core, folder, [af_packet_device("eth0")], *options)


def received_rate(receiver: subprocess.Popen[str]) -> float:
    assert receiver.stdout
    log: list[str] = []
    rates: list[int] = []
    for line in receiver.stdout:
        log.append(line)
        if found := re.search(r"Rx-pps:\s+(\d+)", line):
            rates.append(int(found[1]))
        # The first second with any traffic is only partly filled.
        steady = [rate for rate in rates if rate > 0][1:]
        if len(steady) == TESTPMD_SECONDS:
            return statistics.mean(steady)
        if len(rates) > TESTPMD_SECONDS + 15:
            break
    raise MeasurementError("testpmd received no steady traffic:\n" + "".join(log[-20:]))


def measure_testpmd(cores: list[int]) -> float:
    with namespace() as near, namespace() as far, tempfile.TemporaryDirectory() as directory:
        veth = f"ip link add eth0 type veth peer name eth0 netns {far}"
        subprocess.run(inside(near, *veth.split()), check=True)
        for space in (near, far):
            subprocess.run(
                inside(space, "ip", "link", "set", "eth0", "mtu", "9000", "up"), check=True
            )
        with (
            running(endpoint(far, cores[0], "rxonly", directory)) as receiver,
            running(endpoint(near, cores[1], "txonly", directory)),
        ):
            return received_rate(receiver)


def measure_weft(weft: Path, size: str) -> float:
    workload = f"workload=[{{kind: flow, from: h0, to: h4, size: {size}}}]"
    command = [str(weft), "run", "leaf-spine", "--on", "netns", "--json", "--set", workload]
    result = measure(command).result()
    return float(result["totals"]["packet_hops"] / result["wall_s"])


def compare(weft: Path, size: str, rounds: int) -> bool:
    cores = two_cores()

    def show(label: str, theirs: float, ours: float) -> None:
        print(f"{label:<8}{theirs:>20,.0f}{ours:>20,.0f}{ours / theirs:>8.2f}", flush=True)

    print(f"{FRAME_BYTES}-byte frames on af_packet over veth")
    print(f"{'round':<8}{'testpmd packets/s':>20}{'weft crossings/s':>20}{'ratio':>8}")
    samples = []
    for number in range(1, rounds + 1):
        samples.append((measure_testpmd(cores), measure_weft(weft, size)))
        show(str(number), *samples[-1])
    theirs = statistics.median(sample[0] for sample in samples)
    ours = statistics.median(sample[1] for sample in samples)
    show("median", theirs, ours)
    met = ours / theirs >= TARGET_RATIO
    print(f"The target of {TARGET_RATIO:.2f} is {'met' if met else 'missed'}.")
    return met


def main() -> int:
    parser = parser_for(__doc__, rounds=3)
    parser.add_argument("--size", default="500MB", help="of the flow; default: %(default)s")
    options = parser.parse_args()
    return status_of(lambda: [compare(options.weft, options.size, options.rounds)])


if __name__ == "__main__":
    sys.exit(main())
