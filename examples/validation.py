#!/usr/bin/python3
"""Sets Weft beside published results and other simulators. docs/validation.md reads the table."""

import argparse
import json
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any

from weft_program import WEFT

HERE = Path(__file__).resolve().parent
Settings = dict[str, Any]

AUTHORS: Settings = {
    "nic.cc": {"kind": "dcqcn", "parameters": "authors"},
    "switch.ecn": {"kmin": "5KB", "kmax": "200KB", "pmax": 0.01},
}
PFC_ALONE: Settings = {"nic.cc": "none"}
AT_40G: Settings = {"topology.link.rate": "40Gbps", "nic.mtu": 1024}
# Four ToRs of six hosts, in two pods of two leaves, under two spines.
CABLES = (
    [(f"h{host}", f"tor{host // 6}") for host in range(24)]
    + [(f"tor{tor}", f"leaf{tor // 2 * 2 + side}") for tor in range(4) for side in range(2)]
    + [(f"leaf{leaf}", f"spine{spine}") for leaf in range(4) for spine in range(2)]
)
CLOS: Settings = {
    "topology": {
        "kind": "custom",
        "hosts": [f"h{host}" for host in range(24)],
        "switches": sorted({upper for _, upper in CABLES}),
        "links": [{"ends": ends, "rate": "40Gbps"} for ends in CABLES],
    },
    "switch.buffer": "2MiB",
    "nic.mtu": 1024,
}
FAT_TREE: Settings = {"topology": {"kind": "fat-tree", "k": 8}}
SHORT_FLOW_BYTES = 100_000
H100_US = {
    "8B": "13.7",
    "1MiB": "27.4",
    "16MiB": "124",
    "128MiB": "586",
    "1GiB": "4029",
    "8GiB": "31307",
}
EDR_CLUSTER: Settings = {
    "topology": {
        "kind": "leaf-spine",
        "leaves": 8,
        "spines": 16,
        "hosts_per_leaf": 16,
        "link": {"protocol": "infiniband", "rate": "100Gbps", "delay": "250ns"},
    }
}


@dataclass
class Row:
    case: str
    unit: str
    reference: str
    # One for each seed.
    weft: list[float]


class Cases:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments

    def run(self, settings: Settings, source: str = "star", status: int = 0) -> Any:
        settings = {"payload": "none"} | settings
        flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        words = [str(self.arguments.weft), "run", source, *flags, "--json"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != status:
            raise SystemExit(f"exit status {done.returncode} from {words}\n{done.stderr}")
        return json.loads(done.stdout)

    def runs(self, settings: Settings) -> list[Any]:
        seeded = [settings | {"seed": seed + 1} for seed in range(self.arguments.seeds)]
        with ThreadPoolExecutor(self.arguments.jobs) as pool:
            return list(pool.map(self.run, seeded))

    def loop(self) -> Iterator[Row]:
        def deadlocks(mbps: int) -> bool:
            flow = {"workload.0.rate": f"{mbps}Mbps", "workload.0.size": "40MB"}
            settings = flow | {"nic.timeout": "1s"}
            result = self.run(settings, str(HERE / "routing-loop.yaml"), status=1)
            return any(finding["kind"] == "deadlock" for finding in result["findings"])

        free, stuck = 1000, 10_000
        while stuck - free > 10:
            middle = (free + stuck) // 20 * 10
            free, stuck = (free, middle) if deadlocks(middle) else (middle, stuck)
        yield Row("loop, highest rate without deadlock", "Gb/s", "5", [free / 1000])
        yield Row("loop, lowest rate with deadlock", "Gb/s", "5", [stuck / 1000])

    def steady_queue(self) -> Iterator[Row]:
        def bottlenecks(flows: int, ecn: Settings) -> list[Any]:
            load = {
                "topology.hosts": flows + 1,
                "workload": [{"kind": "incast", "to": "h0", "duration": "300ms"}],
                "statistics.warm_up": "100ms",
            }
            results = self.runs(AT_40G | AUTHORS | load | ecn)
            return [port for one in results for port in one["ports"] if is_bottleneck(port)]

        def queues(ports: list[Any]) -> list[float]:
            return [port["queue_mean_bytes"] / 1000 for port in ports]

        two = bottlenecks(2, {})
        yield Row("steady queue, 2 flows", "KB", "23", queues(two))
        marked = [100 * port["ecn_marks"] / port["packets"] for port in two]
        yield Row("packets marked, 2 flows", "%", f"{(23 - 5) / (200 - 5):.2}", marked)
        yield Row("steady queue, 10 flows", "KB", "158", queues(bottlenecks(10, {})))
        # The same slope, ten times as far.
        ramp = {"switch.ecn": {"kmin": "5KB", "kmax": "1955KB", "pmax": 0.1}}
        yield Row("steady queue, 10 flows, longer ramp", "KB", "158", queues(bottlenecks(10, ramp)))

    def last_flow(self, name: str, flows: list[Settings], pfc: str, dcqcn: str) -> Iterator[Row]:
        for control, settings, reference in (
            ("PFC alone", PFC_ALONE, pfc),
            ("DCQCN", AUTHORS, dcqcn),
            ("DCQCN with no byte counter", AUTHORS | {"nic.cc.byte_counter": 0}, dcqcn),
        ):
            results = self.runs(CLOS | settings | {"workload": flows})
            rates = [result["flows"][-1]["goodput_gbps"] for result in results]
            yield Row(f"{name}, {control}", "Gb/s", reference, rates)

    def parking_lot(self) -> Iterator[Row]:
        flows: list[Settings] = [
            {"kind": "incast", "from": ["h0", "h1", "h2"], "to": "h23", "size": "40MB"},
            {"kind": "flow", "from": "h18", "to": "h23", "size": "20MB"},
        ]
        return self.last_flow("near sender", flows, "12.8-19.1", "8.1-9.4")

    def victim(self) -> Iterator[Row]:
        senders = [f"h{host}" for host in (0, 1, 2, 3, 12, 13)]
        flows: list[Settings] = [
            {"kind": "incast", "from": senders, "to": "h23", "size": "200MB"},
            {"kind": "flow", "from": "h5", "to": "h6", "size": "20MB"},
        ]
        return self.last_flow("victim", flows, "<4-8.9", "12.7-18.2")

    def times_us(self, settings: Settings, of: Callable[[list[float]], float]) -> list[float]:
        results = self.runs(FAT_TREE | settings)
        return [of([flow["fct_ns"] for flow in result["flows"]]) / 1000 for result in results]

    def incast(self) -> Iterator[Row]:
        load = {"workload": [{"kind": "incast", "to": "h0", "senders": 16, "size": "2MB"}]}
        yield Row(
            "incast, last flow, PFC alone", "us", "2615", self.times_us(load | PFC_ALONE, max)
        )
        yield Row("incast, last flow, DCQCN", "us", "3026", self.times_us(load, max))

    def permutation(self) -> Iterator[Row]:
        item = {"kind": "permutation", "size": "2MB"}
        if self.arguments.permutation:
            item = {"kind": "file", "path": str(self.arguments.permutation)}
        load = {"workload": [item]}
        early: Settings = {"switch.pfc": {"xoff": "60KB", "resume_offset": "12KB"}}
        for name, pfc in ("PFC alone", PFC_ALONE), ("PFC from 60 KB", PFC_ALONE | early):
            last = self.times_us(load | pfc, max)
            yield Row(f"permutation, last flow, {name}", "us", "710-1059", last)
        for name, floor in ("DCQCN", "100Mbps"), ("DCQCN above 1 Gb/s", "1Gbps"):
            floored = load | {"nic.cc": {"kind": "dcqcn", "min_rate": floor}}
            yield Row(f"permutation, mean, {name}", "us", "560", self.times_us(floored, mean))
            yield Row(f"permutation, last flow, {name}", "us", "934", self.times_us(floored, max))
        spray = {"switch.routing": "spray", "nic.recovery": "selective"}
        yield Row("permutation, last flow, sprayed", "us", "", self.times_us(load | spray, max))

    def websearch(self) -> Iterator[Row]:
        if not self.arguments.websearch:
            return
        item = {"kind": "poisson", "sizes": str(self.arguments.websearch), "duration": "10ms"}
        fabric = {"kind": "leaf-spine", "leaves": 4, "spines": 8, "hosts_per_leaf": 8}
        load = {"topology": fabric, "workload": [item | {"load": 0.5}]}
        for control in "dcqcn", "hpcc":
            results = self.runs(load | {"nic.cc": control})
            name = f"WebSearch, {control.upper()}"
            queues = [max(p["queue_p99_bytes"] for p in one["ports"]) / 1000 for one in results]
            yield Row(f"{name}, worst port's p99 queue", "KB", "", queues)
            yield Row(f"{name}, short flows' p99", "x ideal", "", [tail(one) for one in results])
            means = [mean(f["slowdown"] for f in long_flows(one)) for one in results]
            yield Row(f"{name}, long flows' mean", "x ideal", "", means)

    def all_reduce(self, source: str, algorithm: str, size: str, settings: Settings) -> Any:
        item = {"kind": "allreduce", "algorithm": algorithm, "size": size}
        (result,) = self.run(settings | {"workload": [item]}, source)["collectives"]
        if result["fallback"]:
            raise SystemExit(f"{algorithm} fell back: {result['fallback']}")
        return result

    def dgx_h100(self) -> Iterator[Row]:
        for size, published in H100_US.items():
            result = self.all_reduce("dgx-h100", "nvls", size, {})
            yield Row(f"8 H100, NVLS, {size}", "us", published, [result["time_ns"] / 1000])
            if size == self.arguments.largest:
                break
        yield Row("8 H100, NVLS, busbw", "GB/s", "480", [result["busbw_GBps"]])
        ring = self.all_reduce("dgx-h100", "ring", self.arguments.largest, {})
        yield Row("8 H100, ring, busbw", "GB/s", "370", [ring["busbw_GBps"]])

    def sharp(self) -> Iterator[Row]:
        for size, on_hosts, in_network in ("8B", "6.01", "2.83"), ("4KiB", "46.93", "14.48"):
            for algorithm, published in ("halving-doubling", on_hosts), ("sharp", in_network):
                time = self.all_reduce("leaf-spine", algorithm, size, EDR_CLUSTER)["time_ns"]
                yield Row(f"128 hosts, {size}, {algorithm}", "us", published, [time / 1000])


def is_bottleneck(port: Any) -> bool:
    return bool(port["peer"] == "h0" and port["priority"] == 3)


def long_flows(result: Any) -> list[Any]:
    return [flow for flow in result["flows"] if flow["bytes"] > 10 * SHORT_FLOW_BYTES]


def tail(result: Any) -> float:
    short = [flow["slowdown"] for flow in result["flows"] if flow["bytes"] < SHORT_FLOW_BYTES]
    return float(quantiles(short, n=100, method="inclusive")[-1])


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def print_row(row: Row) -> None:
    spread = f"{figure(min(row.weft))}-{figure(max(row.weft))}" if len(row.weft) > 1 else ""
    name = f"{row.case} ({row.unit})"
    print(f"{name:54}{row.reference:>10}{figure(median(row.weft)):>8}  {spread}", flush=True)


def main() -> None:
    names = ["loop", "steady_queue", "parking_lot", "victim", "incast", "permutation", "websearch"]
    names += ["dgx_h100", "sharp"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    parser.add_argument("--permutation", type=Path, help="an htsim matrix; else a random one")
    parser.add_argument("--websearch", type=Path, help="HPCC's WebSearch_distribution.txt")
    parser.add_argument("--largest", choices=H100_US, default="8GiB", help="size on the H100s")
    parser.add_argument("--json", action="store_true", help="a line for each row")
    parser.add_argument("--weft", type=Path, default=WEFT)
    arguments = parser.parse_args()
    if not arguments.json:
        print(f"{'':54}{'reference':>10}{'median':>8}  range")
    for name in arguments.only:
        for row in getattr(Cases(arguments), name)():
            if arguments.json:
                print(json.dumps(asdict(row)))
            else:
                print_row(row)


if __name__ == "__main__":
    main()
