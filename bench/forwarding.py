#!/usr/bin/python3
"""Compares the packet rate of weft-switchd with that of DPDK's testpmd in the same place.

The forwarder has one core and two ports. On the other core weft-bench-traffic sends it RoCE frames
and takes them back, with no more on their way than a ring holds, so that none is lost. testpmd
forwards in its `io` mode, which never looks at a frame. weft-switchd routes in the paced runtime,
with its shared buffer, PFC and ECN on and no rate limit; as the generator is no Weft daemon, the
frames carry no trailer and the switch polls. The two take turns. A virtual
machine's cores may move between them, so the median of each round's ratio is judged.

`waits` is the share of its time in which the generator had nothing to do. Where that is small, the
generator holds the forwarder back. Needs root, the package dpdk-dev, and a build with the tests.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from runs import BUILT, MeasurementError, bare_parser_for, status_of
from testpmd import af_packet_device, inside, namespace, running, testpmd, two_cores

PORT_KINDS = ["memif", "af_packet"]
# The least share of testpmd's rate, by bytes of payload.
TARGETS = {4096: 0.7, 0: 0.5}
# Ethernet, IPv4, UDP, BTH and ICRC; and the least frame. Neither counts the FCS.
OVERHEAD_BYTES = 58
LEAST_FRAME_BYTES = 60
# As in weft-switchd and the generator: 256 slots.
RING_LOG2 = 8
PATIENCE_S = 60


@dataclass(frozen=True)
class Case:
    programs: Path
    ports: str
    payload_bytes: int
    seconds: float


@dataclass(frozen=True)
class Rates:
    frames_per_second: float
    waiting: float


def prepare_testpmd_devices(ports: str, space: int, folder: str) -> list[str]:
    if ports == "af_packet":
        interfaces = ["weft-port0", "weft-port1"]
        for interface in interfaces:
            subprocess.run(inside(space, "ip", "link", "set", interface, "up"), check=True)
        return [af_packet_device(each, f"framecnt={2**RING_LOG2}") for each in interfaces]
    sockets = [Path(folder, f"link{link}.sock") for link in range(2)]
    # testpmd tries to connect only once.
    deadline = time.monotonic() + PATIENCE_S
    while not all(socket.exists() for socket in sockets):
        if time.monotonic() > deadline:
            raise MeasurementError("the generator has not opened its memif sockets")
        time.sleep(0.01)
    return [
        f"net_memif{link},socket={socket},socket-abstract=no,bsize=8192,rsize={RING_LOG2}"
        for link, socket in enumerate(sockets)
    ]


def measure(case: Case, forwarder: str) -> Rates:
    near_core, far_core = two_cores()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        near, far = (stack.enter_context(namespace()) for _ in range(2))

        def start(space: int, core: int, program: str, *words: object) -> subprocess.Popen[str]:
            command = map(str, ("taskset", "-c", core, case.programs / program, *words))
            return stack.enter_context(running(inside(space, *command)))

        traffic = (forwarder, case.ports, case.payload_bytes, case.seconds)
        generator = start(
            near, near_core, "weft-bench-traffic", *traffic, folder, f"/proc/{far}/ns/net"
        )
        if forwarder == "weft":
            start(far, far_core, "weft-switchd", "--join", folder, "--node", "switch")
        assert generator.stdout
        if (line := generator.stdout.readline().strip()) != "wired":
            raise MeasurementError(line)
        if forwarder == "testpmd":
            devices = prepare_testpmd_devices(case.ports, far, folder)
            options = ("--forward-mode=io", "--no-flush-rx", "--disable-link-check")
            stack.enter_context(running(testpmd(far, far_core, folder, devices, *options)))
        output = generator.stdout.read().strip()
        if generator.wait() != 0:
            raise MeasurementError(f"{forwarder} on {case.ports}: {output}")
    return Rates(**json.loads(output.splitlines()[-1]))


def compare(case: Case, rounds: int) -> bool:
    """Prints a row, and says whether it meets its target."""
    samples = [(measure(case, "testpmd"), measure(case, "weft")) for _ in range(rounds)]
    row = f"{case.ports:<10}{max(case.payload_bytes + OVERHEAD_BYTES, LEAST_FRAME_BYTES):>6}"
    for side in zip(*samples, strict=True):
        rate = statistics.median(each.frames_per_second for each in side)
        row += f"{rate / 1e6:>14.3f}{statistics.median(each.waiting for each in side):>7.0%}"
    ratios = [ours.frames_per_second / theirs.frames_per_second for theirs, ours in samples]
    ratio, target = statistics.median(ratios), TARGETS[case.payload_bytes]
    verdict = "met" if ratio >= target else "missed"
    spread = f"rounds {min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{row}{ratio:>7.2f}{target:>8.2f}  {verdict}; {spread}", flush=True)
    return ratio >= target


def compare_all(options: argparse.Namespace) -> list[bool]:
    print(
        f"{'ports':<10}{'bytes':>6}{'testpmd Mpps':>14}{'waits':>7}{'weft Mpps':>14}{'waits':>7}"
        f"{'ratio':>7}{'target':>8}"
    )
    for program in ("weft-bench-traffic", "weft-switchd"):
        if not (options.bin / program).exists():
            raise MeasurementError(f"{options.bin} has no {program}; build with -DWEFT_TESTS=ON")
    return [
        compare(Case(options.bin, ports, payload_bytes, options.seconds), options.rounds)
        for ports in ([options.ports] if options.ports else PORT_KINDS)
        for payload_bytes in TARGETS
    ]


def main() -> int:
    parser = bare_parser_for(__doc__, rounds=9)
    parser.add_argument("--bin", type=Path, default=BUILT, help="default: build/bin")
    parser.add_argument("--ports", choices=PORT_KINDS, help="default: both")
    parser.add_argument(
        "--seconds", type=float, default=0.3, help="of a turn; default: %(default)s"
    )
    options = parser.parse_args()
    if not options.seconds > 0:
        parser.error("--seconds must be above 0")
    return status_of(lambda: compare_all(options))


if __name__ == "__main__":
    sys.exit(main())
