#!/usr/bin/python3
"""Times `weft topo show` on generated fabrics of 16,384 GPUs.

Each time is the median wall time of the whole command. The target is two seconds for each.
"""

import statistics
import sys
from pathlib import Path

from runs import MeasurementError, measure, parser_for, status_of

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
    run = measure([str(weft), "topo", "show", "star", "--json", f"--set=topology={topology}"])
    if run.result()["hosts"] != HOSTS:
        raise MeasurementError(f"{topology} does not have {HOSTS} hosts")
    return run.wall_s


def meets_limit(weft: Path, rounds: int) -> bool:
    medians = []
    for topology in FABRICS:
        medians.append(statistics.median(seconds_to_show(weft, topology) for _ in range(rounds)))
        print(f"{medians[-1]:6.2f} s  {topology}", flush=True)
    met = max(medians) < LIMIT_S
    print(f"The limit of {LIMIT_S} s is {'met' if met else 'missed'}.")
    return met


def main() -> int:
    options = parser_for(__doc__, rounds=5).parse_args()
    return status_of(lambda: [meets_limit(options.weft, options.rounds)])


if __name__ == "__main__":
    sys.exit(main())
