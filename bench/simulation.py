#!/usr/bin/python3
"""Compares the simulated runtime with htsim, in delivered data packets per CPU second.

Both run the same permutation of 2 MB flows on a three-tier fat tree of 128 hosts at 100G, on one
thread. Weft runs with `payload: none`, DCQCN, PFC and ECN. CPU time is that of the whole process.
The two take turns, and their medians are compared.

Exit status: 0 if Weft is at least twice as fast, 1 if not, 3 if it could not be measured.
"""

import argparse
import json
import math
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_RATIO = 2
HOSTS = 128
FLOW_BYTES = 2_000_000
HTSIM_MTU = 4000


def timed(command: list[str], folder: Path) -> tuple[str, float]:
    """The command's output and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_weft(weft: Path, folder: Path) -> tuple[float, list[tuple[int, int]]]:
    """The rate, and the pairs of hosts that the seed chose."""
    workload = f"workload=[{{kind: permutation, size: {FLOW_BYTES}}}]"
    settings = [f"--set={one}" for one in ("topology.k=8", "payload=none", workload)]
    output, seconds = timed([str(weft), "run", "fat-tree", "--json", *settings], folder)
    result = json.loads(output)
    pairs = [(int(flow["from"][1:]), int(flow["to"][1:])) for flow in result["flows"]]
    return result["totals"]["data_packets"] / seconds, pairs


def measure_htsim(htsim: Path, pairs: list[tuple[int, int]], folder: Path) -> float:
    matrix = [f"Nodes {HOSTS}", f"Connections {len(pairs)}"]
    matrix += [f"{a}->{b} id {i} start 0 size {FLOW_BYTES}" for i, (a, b) in enumerate(pairs, 1)]
    (folder / "permutation.cm").write_text("\n".join(matrix) + "\n")
    flags = f"-nodes {HOSTS} -tm permutation.cm -strat ecmp_host -paths 1 -mtu {HTSIM_MTU}"
    flags += " -linkspeed 100000 -q 1000 -end 20000"
    output, seconds = timed([str(htsim), *flags.split()], folder)
    finished = set(re.findall(r"^Flow (\S+) .*finished at", output, re.MULTILINE))
    if len(finished) != len(pairs):
        raise ChildProcessError(f"htsim finished {len(finished)} of {len(pairs)} flows")
    return len(pairs) * math.ceil(FLOW_BYTES / HTSIM_MTU) / seconds


def compare(weft: Path, htsim: Path, rounds: int) -> float:
    print(f"{'round':<8}{'htsim packets/s':>18}{'weft packets/s':>18}{'ratio':>8}")

    def show(label: str, theirs: float, ours: float) -> None:
        print(f"{label:<8}{theirs:>18,.0f}{ours:>18,.0f}{ours / theirs:>8.2f}", flush=True)

    samples = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, rounds + 1):
            ours, pairs = measure_weft(weft, Path(folder))
            samples.append((measure_htsim(htsim, pairs, Path(folder)), ours))
            show(str(number), *samples[-1])
    theirs, ours = (statistics.median(column) for column in zip(*samples, strict=True))
    show("median", theirs, ours)
    return float(ours / theirs)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    built = Path(__file__).resolve().parent.parent / "build/bin/weft"
    parser.add_argument("htsim", type=Path, help="the path of csg-htsim's htsim_roce")
    parser.add_argument("--weft", type=Path, default=built, help="default: build/bin/weft")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        ratio = compare(options.weft.resolve(), options.htsim.resolve(), options.rounds)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"cannot measure: {error}", file=sys.stderr)
        return 3
    met = ratio >= TARGET_RATIO
    print(f"The target of {TARGET_RATIO} is {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
