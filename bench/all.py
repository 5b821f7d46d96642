#!/usr/bin/python3
"""Gives every figure of docs/performance.md and docs/limits.md, in about 15 minutes.

It needs root, the programs that `scripts/test unit` builds, Open MPI, and the packages dpdk-dev
and time.
Exit status: the worst of the benchmarks', which is 1 for a missed target and 3 for no measurement.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from runs import BUILT


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("htsim", help="the path of csg-htsim's htsim_roce")
    here = Path(__file__).resolve().parent
    others = ("parallel", "scale", "allreduce", "lockstep", "forwarding", "show", "refusals")
    commands = [[str(here / "simulation.py"), parser.parse_args().htsim]]
    commands += [[str(here / f"{name}.py")] for name in others]
    commands += [[str(BUILT / "weft-bench-kernel")]]
    worst = 0
    for command in commands:
        print(f"== {Path(command[0]).name}", flush=True)
        if not Path(command[0]).exists():
            print("cannot measure: run `scripts/test unit` first", file=sys.stderr)
            return 3
        worst = max(worst, abs(subprocess.run(command, check=False).returncode))
    return worst


if __name__ == "__main__":
    sys.exit(main())
