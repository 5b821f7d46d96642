#!/usr/bin/python3
"""When it pays to reduce in the switches: an all-reduce there, and by the best host algorithm."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

from weft_program import WEFT

Settings = dict[str, Any]

ON_HOSTS = ("ring", "tree", "halving-doubling")
STAR: Settings = {"topology": {"kind": "star", "hosts": 16}}
SPINES: Settings = {
    "topology": {"kind": "leaf-spine", "leaves": 4, "spines": 2, "hosts_per_leaf": 4}
}
CASES: list[tuple[str, str, Settings]] = [
    ("16 ranks on one switch", "8MiB", STAR),
    ("2 ranks", "8MiB", STAR | {"topology.hosts": 2}),
    ("64 bytes", "64B", STAR),
    ("64 bytes, 10 us to launch", "64B", STAR | {"collectives.launch_time": "10us"}),
    ("hosts reduce at 50 Gb/s", "8MiB", STAR | {"collectives.reduce_rate": "50Gbps"}),
    ("4 slots", "8MiB", STAR | {"sharp.slots": 4}),
    ("an ALU of 800 Gb/s", "8MiB", STAR | {"sharp.alu_rate": "800Gbps"}),
    (
        "a rank 2 ms late",
        "8MiB",
        STAR | {"collectives.stragglers": {"hosts": ["h3"], "delay": "2ms"}},
    ),
    ("best effort, no free slot", "8MiB", STAR | {"sharp": {"policy": "best-effort", "memory": 0}}),
    ("4 leaves, 2 spines", "8MiB", SPINES),
    ("only a spine reduces", "8MiB", SPINES | {"sharp.switches": ["spine0"]}),
    ("uplinks of 50G", "8MiB", SPINES | {"topology.uplink.rate": "50Gbps"}),
    ("the same, 2 trees", "8MiB", SPINES | {"topology.uplink.rate": "50Gbps", "sharp.trees": 2}),
]


def time_us(weft: Path, algorithm: str, size: str, settings: Settings) -> float:
    item = {"kind": "allreduce", "algorithm": algorithm, "size": size}
    settings = settings | {"payload": "none", "workload": [item]}
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    words = [str(weft), "run", "star", *flags, "--json"]
    done = subprocess.run(words, stdout=subprocess.PIPE, check=True)
    (result,) = json.loads(done.stdout)["collectives"]
    if result["fallback"]:
        raise SystemExit(f"{algorithm} fell back: {result['fallback']}")
    return float(result["time_ns"]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=WEFT)
    weft = parser.parse_args().weft
    print(f"{'':28}{'best on hosts (us)':>28}{'sharp (us)':>12}{'speedup':>9}")
    for name, size, settings in CASES:
        hosts, best = min((time_us(weft, each, size, settings), each) for each in ON_HOSTS)
        sharp = time_us(weft, "sharp", size, settings)
        print(f"{name:28}{best:>18}{hosts:10.1f}{sharp:12.1f}{hosts / sharp:9.2f}", flush=True)


if __name__ == "__main__":
    main()
