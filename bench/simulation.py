#!/usr/bin/python3
"""Compares the simulated runtime with htsim, in delivered data packets per CPU second.

Both run the same permutation of 2 MB flows on a three-tier fat tree at 100G, on one thread. Weft
runs with DCQCN, PFC and ECN. CPU time is that of the whole process. The two take turns, and their
medians are compared.
"""

import math
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from runs import MeasurementError, at_least, measure, parser_for, permutation, status_of

# By the fat tree's k, the least ratio for each kind of payload.
TARGETS = {8: {"none": 5.0, "real": 1.5}, 16: {"none": 10.0}}
FLOW_BYTES = 2_000_000
HTSIM_MTU = 4000


def measure_weft(weft: Path, k: int, payload: str) -> tuple[float, list[tuple[int, int]]]:
    """The rate, and the pairs of hosts that the seed chose."""
    run = measure([weft, *permutation(k, FLOW_BYTES, payload)])
    result = run.result()
    pairs = [(int(flow["from"][1:]), int(flow["to"][1:])) for flow in result["flows"]]
    return result["totals"]["data_packets"] / run.cpu_s, pairs


def measure_htsim(htsim: Path, pairs: list[tuple[int, int]]) -> float:
    matrix = [f"Nodes {len(pairs)}", f"Connections {len(pairs)}"]
    matrix += [f"{a}->{b} id {i} start 0 size {FLOW_BYTES}" for i, (a, b) in enumerate(pairs, 1)]
    flags = f"-nodes {len(pairs)} -tm permutation.cm -strat ecmp_host -paths 1 -mtu {HTSIM_MTU}"
    flags += " -linkspeed 100000 -q 1000 -end 20000"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "permutation.cm").write_text("\n".join(matrix) + "\n")
        run = measure([htsim, *flags.split()], Path(folder))
    finished = set(re.findall(r"^Flow (\S+) .*finished at", run.output, re.MULTILINE))
    if len(finished) != len(pairs):
        raise MeasurementError(f"htsim finished {len(finished)} of {len(pairs)} flows")
    return len(pairs) * math.ceil(FLOW_BYTES / HTSIM_MTU) / run.cpu_s


def compare(weft: Path, htsim: Path, k: int, rounds: int) -> list[bool]:
    theirs = []
    ours: dict[str, list[float]] = {payload: [] for payload in TARGETS[k]}
    for _ in range(rounds):
        for payload, rates in ours.items():
            rate, pairs = measure_weft(weft, k, payload)
            rates.append(rate)
        theirs.append(measure_htsim(htsim, pairs))
    return [
        at_least(
            f"{k**3 // 4} hosts, payload {payload}: "
            f"{median(rates):,.0f} packets/s over htsim's {median(theirs):,.0f}",
            median(rates) / median(theirs),
            TARGETS[k][payload],
        )
        for payload, rates in ours.items()
    ]


def main() -> int:
    parser = parser_for(__doc__, rounds=15)
    parser.add_argument("htsim", type=Path, help="the path of csg-htsim's htsim_roce")
    options = parser.parse_args()
    weft, htsim = options.weft, options.htsim.resolve()
    # At 1,024 hosts htsim takes ten seconds a round.
    return status_of(
        lambda: (
            compare(weft, htsim, 8, options.rounds)
            + compare(weft, htsim, 16, math.ceil(options.rounds / 5))
        )
    )


if __name__ == "__main__":
    sys.exit(main())
