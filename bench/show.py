#!/usr/bin/python3
"""Times `weft topo show` on generated fabrics of 16,384 GPUs.

Each time is the median wall time of the whole command.

Exit status: 0 if every fabric is shown within two seconds, 1 if not, 3 if it could not be measured.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from runs import BUILT

LIMIT_S = 2
HOSTS = 16_384
FABRICS = [
    "{kind: rail-only, servers: 2048, rails: 8}",
    "{kind: rail-only, servers: 64, rails: 256}",
    "{kind: rail-only, servers: 2048, server: dgx-h100}",
    "{kind: rail-optimized, servers: 2048, server: dgx-h100}",
    "{kind: rail-optimized, servers: 2048, server: mi300x}",
    "{kind: clos, tiers: [{down: 32, up: 32}, {down: 32, up: 32}, {down: 16}]}",
    "{kind: leaf-spine, leaves: 512, spines: 256, hosts_per_leaf: 32}",
    "{kind: ring, hosts: 16384}",
    "{kind: torus, dimensions: [32, 32, 16]}",
    "{kind: torus, dimensions: [16, 32, 32], twisted: true}",
    "{kind: ub-mesh, dimensions: [8, 8, 16, 16]}",
    "{kind: dragonfly, groups: 64, routers_per_group: 32, hosts_per_router: 8,"
    " global_links_per_router: 8}",
]


def seconds_to_show(weft: Path, topology: str) -> float:
    command = [str(weft), "topo", "show", "star", "--json", f"--set=topology={topology}"]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    if json.loads(done.stdout)["hosts"] != HOSTS:
        raise ChildProcessError(f"{topology} does not have {HOSTS} hosts")
    return seconds


def slowest(weft: Path, rounds: int) -> float:
    medians = []
    for topology in FABRICS:
        medians.append(statistics.median(seconds_to_show(weft, topology) for _ in range(rounds)))
        print(f"{medians[-1]:6.2f} s  {topology}", flush=True)
    return max(medians)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--weft", type=Path, default=BUILT / "weft", help="default: build/bin/weft")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        met = slowest(options.weft.resolve(), options.rounds) < LIMIT_S
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"cannot measure: {error}", file=sys.stderr)
        return 3
    print(f"The limit of {LIMIT_S} s is {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
