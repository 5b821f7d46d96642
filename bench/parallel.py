#!/usr/bin/python3
"""Measures what a second thread, and a second MPI rank, gain on a permutation of 1,024 hosts.

The targets are for the simulation's own time, `wall_s`, which for ranks includes handing out the
plans and gathering the reports. The whole command also starts MPI, plans and writes the result,
which one core does. The three take turns, and their medians are compared.
"""

import sys
from pathlib import Path
from statistics import median

from runs import MeasurementError, at_least, measure, parser_for, permutation, status_of

MPIRUN = ["mpirun", "--allow-run-as-root", "-n", "2"]
TARGETS = {"2 threads": 1.6, "2 ranks": 1.4}


def compare(weft: Path, size: int, rounds: int) -> list[bool]:
    alone: list[str | Path] = [weft, *permutation(16, size)]
    commands = {"alone": alone, "2 threads": [*alone, "--threads=2"], "2 ranks": [*MPIRUN, *alone]}
    inner: dict[str, list[float]] = {name: [] for name in commands}
    whole: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        results = []
        for name, command in commands.items():
            run = measure(command)
            results.append(run.result())
            inner[name].append(results[-1].pop("wall_s"))
            whole[name].append(run.wall_s)
        if results.count(results[0]) != len(results):
            raise MeasurementError("the results differ")
    return [
        at_least(
            f"{size // 10**6} MB flows, {name}: "
            f"{median(whole['alone']) / median(whole[name]):.2f} for the whole command; "
            f"{median(inner['alone']):.2f} s over {median(inner[name]):.2f} s",
            median(inner["alone"]) / median(inner[name]),
            target,
        )
        for name, target in TARGETS.items()
    ]


def main() -> int:
    options = parser_for(__doc__, rounds=9).parse_args()
    return status_of(
        lambda: (
            compare(options.weft, 2_000_000, options.rounds)
            + compare(options.weft, 20_000_000, -(-options.rounds // 3))
        )
    )


if __name__ == "__main__":
    sys.exit(main())
