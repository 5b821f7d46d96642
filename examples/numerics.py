#!/usr/bin/python3
"""How exact is an all-reduce? Prints the error of each algorithm in each float type."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from weft_program import WEFT

ALGORITHMS = [
    "ring",
    "tree",
    "halving-doubling",
    "parameter-server",
    "hierarchical",
    "hierarchical-sharp",
    "sharp",
    "sharp-fixed",
    "nvls-sharp",
]
WIDTHS = {
    "float64": 8,
    "float32": 4,
    "float16": 2,
    "bfloat16": 2,
    "float8_e4m3": 1,
    "float8_e5m2": 1,
}
ELEMENTS = 4096


def measure(arguments: argparse.Namespace, algorithm: str) -> list[Any]:
    item = {"kind": "allreduce", "algorithm": algorithm, "op": arguments.op}
    settings = {
        "topology.servers": arguments.servers,
        "topology.rails": 8,
        "data": arguments.data,
        "workload": [item | {"dtype": name, "size": ELEMENTS * n} for name, n in WIDTHS.items()],
    }
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    words = [str(arguments.weft), "run", "rail-optimized", *flags, "--json"]
    done = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{algorithm}: weft ended with status {done.returncode}")
    return list(json.loads(done.stdout)["collectives"])


def cell(collective: dict[str, Any], field: str) -> str:
    if collective["fallback"]:
        return f"as {collective['algorithm']}"
    error = "none finite" if collective[field] is None else f"{collective[field]:.1e}"
    lost = collective["error_nonfinite"]
    return f"{error} ({lost} not finite)" if lost else error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=8, help="of 8 GPUs each")
    parser.add_argument("--data", default="uniform", choices=["uniform", "wide", "special"])
    parser.add_argument("--op", default="sum", choices=["sum", "avg", "prod"])
    parser.add_argument("--error", default="rms", choices=["rms", "max"])
    parser.add_argument("--algorithms", default=",".join(ALGORITHMS), help="with commas between")
    parser.add_argument("--weft", type=Path, default=WEFT)
    arguments = parser.parse_args()
    if not shutil.which(arguments.weft):
        parser.error(f"there is no {arguments.weft}; build it, or name the program with --weft")

    print("| algorithm |", " | ".join(WIDTHS), "|")
    print("|---" * (1 + len(WIDTHS)) + "|")
    for algorithm in arguments.algorithms.split(","):
        cells = [cell(one, f"error_{arguments.error}") for one in measure(arguments, algorithm)]
        print(f"| `{algorithm}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
