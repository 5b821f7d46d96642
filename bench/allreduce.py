#!/usr/bin/python3
"""Times the README's all-reduce on DPDK ports in namespaces, and shows the kernel's share of it.

It needs root. With --before, another build takes turns with this one. The target is then to be 1.5
times as fast, unless the kernel has two thirds of the other build's time, which leaves no room.
"""

import sys
from pathlib import Path
from statistics import median

from runs import Run, absolute, at_least, measure, parser_for, status_of

COMMAND = "bench allreduce leaf-spine -b 16 -e 64M -f 4 --on netns --json"


def compare(builds: list[Path], rounds: int) -> list[bool]:
    runs: list[list[Run]] = [[] for _ in builds]
    for _ in range(rounds):
        for build, own in zip(builds, runs, strict=True):
            own.append(measure([build, *COMMAND.split()]))
    for build, own in zip(builds, runs, strict=True):
        user_s, kernel_s = median(run.user_s for run in own), median(run.kernel_s for run in own)
        print(
            f"{build}: {median(run.wall_s for run in own):.2f} s; {user_s:.2f} CPU s in Weft and "
            f"{kernel_s:.2f} in the kernel, which is {kernel_s / (user_s + kernel_s):.0%}"
        )
    if len(builds) == 1:
        return []
    now, before = runs
    speedup = median(run.wall_s for run in before) / median(run.wall_s for run in now)
    kernel = median(run.kernel_s / run.cpu_s for run in before)
    return [at_least("speedup", speedup, 1.5) or at_least("the kernel's share", kernel, 0.67)]


def main() -> int:
    parser = parser_for(__doc__, rounds=3)
    parser.add_argument("--before", type=absolute, help="the weft of another build")
    options = parser.parse_args()
    builds = [options.weft, *([options.before] if options.before else [])]
    return status_of(lambda: compare(builds, options.rounds))


if __name__ == "__main__":
    sys.exit(main())
