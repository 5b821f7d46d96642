#!/usr/bin/python3
"""How much faster is a training step if the switches reduce? On leaf-spine and on rail-only."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

from weft_program import WEFT

HERE = Path(__file__).resolve().parent
RAIL_ONLY = {
    "kind": "rail-only",
    "servers": 4,
    "rails": 4,
    "link": {"rate": "400Gbps", "delay": "1us"},
    "scale_up": {"rate": "450GB/s", "delay": "250ns"},
}
FABRICS: dict[str, dict[str, Any]] = {
    "leaf-spine": {},
    "rail-only": {"topology": RAIL_ONLY, "workload.0.algorithm": "hierarchical-sharp"},
}
COLUMNS = {
    "compute": "compute_ns",
    "on hosts": "baseline_step_time_ns",
    "(exposed)": "baseline_exposed_communication_ns",
    "in network": "step_time_ns",
    "(exposed) ": "exposed_communication_ns",
}


def train(weft: Path, settings: dict[str, Any]) -> Any:
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    words = [str(weft), "run", str(HERE / "training.yaml"), *flags, "--json"]
    result = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    for finding in result["findings"]:
        if finding["kind"] in ("fallback", "baseline"):
            raise SystemExit(finding["message"])
    return result["training"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=4, help="of the model's 24")
    parser.add_argument("--tokens", type=int, nargs="+", default=[2048, 8192, 32768], help="a GPU")
    parser.add_argument("--seed", type=int, default=1, help="of the hashes")
    parser.add_argument("--weft", type=Path, default=WEFT)
    arguments = parser.parse_args()

    titles = "".join(f"{title.strip():>12}" for title in COLUMNS)
    print(f"{'a step (ms)':12}{'tokens':>7}{titles}{'speedup':>9}")
    for fabric, settings in FABRICS.items():
        for tokens in arguments.tokens:
            size = {"workload.0.layers": arguments.layers, "workload.0.tokens": tokens}
            job = train(arguments.weft, settings | size | {"seed": arguments.seed})
            times = "".join(f"{job[key] / 1e6:12.2f}" for key in COLUMNS.values())
            print(f"{fabric:12}{tokens:7}{times}{job['speedup']:9.2f}", flush=True)


if __name__ == "__main__":
    main()
