#!/usr/bin/python3
"""Measures how the simulation's time and memory grow with the work and with the fabric.

growth   ten times the flows, and ten times the bytes
hosts    a hop on a fat tree of 16,000 hosts against one of 128, and a run on 65,536
rails    a hierarchical all-reduce of 16 MiB on a rail-only fabric of 16,384 GPUs, on two threads

All use `payload: none`, DCQCN, PFC and ECN. The last takes about ten minutes. It needs the package
time.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from runs import (
    GIB,
    Run,
    at_most,
    experiment,
    measure_with_memory,
    parser_for,
    permutation,
    status_of,
)

# "About ten times".
TENFOLD = 11


def typical(weft: Path, arguments: list[str], rounds: int) -> Run:
    runs = sorted(
        (measure_with_memory([weft, *arguments]) for _ in range(rounds)), key=lambda run: run.cpu_s
    )
    return runs[rounds // 2]


def hop_ns(run: Run) -> float:
    """Of the simulation alone."""
    result = run.result()
    return float(result["wall_s"] / result["totals"]["packet_hops"] * 1e9)


def show(label: str, run: Run) -> None:
    print(
        f"{label}: {run.result()['totals']['packet_hops']:,} hops at {hop_ns(run):.0f} ns; "
        f"{run.wall_s:.2f} s, {run.cpu_s:.2f} CPU s, {run.peak_bytes / GIB:.3f} GiB",
        flush=True,
    )


def growth(weft: Path) -> list[bool]:
    with tempfile.NamedTemporaryFile("w") as sizes:
        print("0 0\n100000 100", file=sizes, flush=True)
        poisson = {"kind": "poisson", "sizes": sizes.name, "load": 0.5}
        few, many = (
            typical(
                weft, experiment("fat-tree", poisson | {"duration": span}, {"topology.k": 8}), 3
            )
            for span in ("1ms", "10ms")
        )
    short, long = (typical(weft, permutation(8, size), 3) for size in (20_000_000, 200_000_000))
    for run in (few, many):
        show(f"{len(run.result()['flows']):,} flows", run)
    show("flows of 20 MB", short)
    show("flows of 200 MB", long)
    return [
        at_most("ten times the flows, in time", many.cpu_s / few.cpu_s, TENFOLD),
        at_most("ten times the bytes, in time", long.cpu_s / short.cpu_s, TENFOLD),
        at_most("ten times the bytes, in memory", long.peak_bytes / short.peak_bytes, 1.1),
    ]


def hosts(weft: Path) -> list[bool]:
    small = [measure_with_memory([weft, *permutation(8)]) for _ in range(8)]
    large = measure_with_memory([weft, *permutation(40)])
    small += [measure_with_memory([weft, *permutation(8)]) for _ in range(7)]
    show("128 hosts", sorted(small, key=hop_ns)[7])
    show("1,024 hosts", typical(weft, permutation(16), 3))
    show("16,000 hosts", large)
    show("65,536 hosts", measure_with_memory([weft, *permutation(64)]))
    return [
        at_most("a hop, 16,000 hosts over 128", hop_ns(large) / median(map(hop_ns, small)), 2.5),
        at_most("GiB for 16,000 hosts", large.peak_bytes / GIB, 2),
    ]


def rails(weft: Path) -> list[bool]:
    ran_as_asked = []
    for algorithm in ("hierarchical-sharp", "hierarchical"):
        workload = {"kind": "allreduce", "algorithm": algorithm, "size": "16MiB"}
        fabric = {"topology.servers": 2048, "topology.rails": 8}
        run = measure_with_memory([weft, *experiment("rail-only", workload, fabric), "--threads=2"])
        collective = run.result()["collectives"][0]
        show(f"{collective['algorithm']}, {collective['time_ns'] / 1e3:,.0f} us", run)
        ran_as_asked.append(collective["algorithm"] == algorithm)
    return ran_as_asked


def main() -> int:
    parts = {part.__name__: part for part in (growth, hosts, rails)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="repeatable")
    options = parser.parse_args()
    return status_of(
        lambda: [met for name in options.only or parts for met in parts[name](options.weft)]
    )


if __name__ == "__main__":
    sys.exit(main())
