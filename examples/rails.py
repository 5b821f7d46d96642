#!/usr/bin/python3
"""Does this cluster need a spine? Runs the cases that decide on rail-only and on rail-optimised."""

import argparse
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from weft_program import WEFT

HERE = Path(__file__).resolve().parent
KINDS = ("rail-only", "rail-optimized")
RAILS = 8
Settings = dict[str, Any]


class Comparison:
    def __init__(self, weft: Path, servers: int, size_mib: int, seed: int) -> None:
        self.weft = weft
        self.seed = seed
        self.servers = servers
        self.all_reduce = {
            "kind": "allreduce",
            "algorithm": "hierarchical",
            "size": f"{size_mib}MiB",
        }
        self.all_to_all = {"kind": "alltoall", "size": size_mib * 2**20 // 4}

    def report(self, command: list[str], kind: str, settings: Settings) -> Any:
        fabric = {"seed": self.seed, "topology.kind": kind, "topology.servers": self.servers}
        settings = fabric | settings
        flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        words = [str(self.weft), *command, str(HERE / "rails.yaml"), *flags, "--json"]
        return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)

    def cases(self, kind: str) -> dict[str, Settings]:
        chosen = random.Random(self.seed)
        scattered = [
            f"h{server * RAILS + rail}"
            for server in range(self.servers)
            for rail in chosen.sample(range(RAILS), 2)
        ]
        # Under a spine, a switch of 64 ports has room for 32 servers.
        leaf = "rail3-leaf0" if self.servers > (64 if kind == "rail-only" else 32) else "rail3"
        dead_nic = [{"link": ["h3", leaf], "state": "down"}]
        dead_switch = [{"node": leaf, "state": "down"}]
        reduce, exchange = self.all_reduce, self.all_to_all
        return {
            "all-reduce": {"workload": [reduce]},
            "all-reduce in the switches": {
                "workload": [reduce | {"algorithm": "hierarchical-sharp"}]
            },
            "all-to-all": {"workload": [exchange]},
            "all-to-all, skew 0.5": {"workload": [exchange | {"skew": 0.5}]},
            "scattered all-reduce": {"workload": [reduce | {"ranks": scattered}]},
            "scattered all-to-all": {"workload": [exchange | {"ranks": scattered}]},
            "dead NIC, all-reduce": {"workload": [reduce], "faults": dead_nic},
            "dead NIC, all-to-all": {"workload": [exchange], "faults": dead_nic},
            "dead rail switch, all-reduce": {"workload": [reduce], "faults": dead_switch},
            "dead rail switch, all-to-all": {"workload": [exchange], "faults": dead_switch},
        }

    def time_us(self, kind: str, case: str) -> float:
        (collective,) = self.report(["run"], kind, self.cases(kind)[case])["collectives"]
        if collective["fallback"]:
            raise SystemExit(f"{case} on {kind} fell back: {collective['fallback']}")
        return float(collective["time_ns"]) / 1000


def print_row(name: str, values: list[float]) -> None:
    print(f"{name:34}{values[0]:12,.0f}{values[1]:16,.0f}{values[0] / values[1]:8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=64, help="of 8 GPUs each")
    parser.add_argument("--size", type=int, default=64, help="MiB; an all-to-all moves a quarter")
    parser.add_argument("--seed", type=int, default=1, help="of hashes and the scattered job")
    parser.add_argument("--weft", type=Path, default=WEFT)
    arguments = parser.parse_args()
    comparison = Comparison(arguments.weft, arguments.servers, arguments.size, arguments.seed)

    print(f"{f'{arguments.servers * RAILS} GPUs':34}{KINDS[0]:>12}{KINDS[1]:>16}{'ratio':>8}")
    surveys = [comparison.report(["topo", "show"], kind, {}) for kind in KINDS]
    for field in ("switches", "transceivers", "cost_usd"):
        print_row(field, [survey[field] for survey in surveys])
    with ThreadPoolExecutor(len(KINDS)) as pool:
        for case in comparison.cases(KINDS[0]):
            times = pool.map(comparison.time_us, KINDS, [case] * len(KINDS))
            print_row(f"{case} (us)", list(times))


if __name__ == "__main__":
    main()
