#!/usr/bin/python3
"""Measures the time and the peak memory with which the worst bad inputs are refused.

Most are as large as docs/limits.md allows, with their fault on the last line. Each time is the
median wall time of the whole command. It needs the package time.
"""

import gzip
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from runs import MeasurementError, measure_with_memory, parser_for, status_of

MIB = 1 << 20
BAD_INPUT = 2
LIMIT_S = 1
LIMIT_MB = 200

# The arguments of `weft`, with FILE for the input.
RUN = ["run", "FILE"]
IMPORT = ["topo", "import", "FILE"]
FLOWS = ["run", "fat-tree", "--set=topology.k=8", "--set=workload=[{kind: file, path: FILE}]"]
SIZES = ["run", "star", "--set=workload=[{kind: poisson, sizes: FILE, load: 0.5, duration: 1ms}]"]
TRACE = ["run", "star", "--set=workload=[{kind: chakra, path: FILE}]"]


@dataclass
class Case:
    name: str
    arguments: list[str]
    # Gives the file's content, or the path of one that is there already.
    make: Callable[[], str | bytes | Path]
    # A part of the message, so that it is this fault that is measured.
    cause: str


def lines(count: int, line: Callable[[int], str]) -> str:
    return "".join(line(index) + "\n" for index in range(count))


def listed_fabric(last: str) -> str:
    """Of 90,000 hosts and 10,000 switches, with 200,000 links."""
    return (
        "topology:\n  kind: custom\n  hosts:\n"
        + lines(90_000, lambda n: f"    - h{n}")
        + "  switches:\n"
        + lines(10_000, lambda n: f"    - s{n}")
        + "  links:\n"
        + lines(199_999, lambda n: f"    - {{ends: [h{n % 90_000}, s{n // 20}]}}")
        + f"    - {last}\n"
    )


def experiments() -> Iterator[Case]:
    for fault, last, cause in (
        ("syntax", "{ends: [h0, s0}", "never closed"),
        ("unit", "{ends: [h0, s0], rate: 100}", "no unit"),
        ("name", "{ends: [h0, nowhere]}", "nowhere"),
    ):
        yield Case(f"200,000 links, bad {fault}", RUN, partial(listed_fabric, last), cause)
    flow = "  - {kind: flow, from: h0, to: h1, size: 1MB}\n"
    start = "payload: none\ntopology: {kind: star, hosts: 4}\nworkload:\n"
    yield Case(
        "130,000 flows, bad key", RUN, lambda: start + flow * 130_000 + "seeed: 1\n", "seeed"
    )
    yield Case(
        "130,000 flows, bad host",
        RUN,
        lambda: start + flow * 130_000 + flow.replace("h1", "h99"),
        "h99",
    )
    yield Case("16 MiB of blank lines", RUN, lambda: "\n" * (16 * MIB - 4) + "a: [", "closed")
    yield Case("too many values", RUN, lambda: ("- [" + "x," * 200_000 + "]\n") * 7, "1200000")
    yield Case("too many lists", RUN, lambda: "- [[[[[[[[x]]]]]]]]\n" * 200_000, "1200000")
    yield Case("too many keys", RUN, lambda: lines(260_000, lambda n: f"key{n}: 1"), "250000")
    yield Case("too many anchors", RUN, lambda: lines(200_000, lambda n: f"- &a{n} x"), "anchors")
    yield Case(
        "alias bomb",
        RUN,
        lambda: "a0: &a0 x\n" + lines(20, lambda n: f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]"),
        "aliases",
    )
    yield Case("deep nesting", RUN, lambda: "[" * (16 * MIB), "deeper")
    yield Case("huge count", RUN, lambda: "topology: {kind: fat-tree, k: 1e9}", "too high")
    yield Case(
        "huge product",
        RUN,
        lambda: "topology: {kind: torus, dimensions: [1000, 1000, 1000]}",
        "1048576",
    )


def result_row(index: int) -> str:
    """As in a result's flows.csv."""
    start = f"{index * 10}.125"
    return (
        f"h{index % 64},h{64 + index % 63},1048576,{start},91234.56,91.94567890123456,0,write,rc,"
        "89123.44,1.023687595541644"
    )


def workload_files() -> Iterator[Case]:
    header = "from,to,bytes,start_ns,fct_ns,goodput_gbps,retransmitted_packets,verb,service,"
    header += "ideal_ns,slowdown\n"
    yield Case(
        "a result's 1,000,000 flows",
        FLOWS,
        lambda: header + lines(999_999, result_row) + "h0,h1,big,0,1\n",
        "'big'",
    )
    yield Case("too many flows", FLOWS, lambda: "h0,h1,1 MB,1.5 us\n" * 1_999_999, "at most")
    yield Case(
        "1,000,000 HPCC flows",
        FLOWS,
        lambda: "1000000\n" + "0 1 3 100 2000000 2.000001\n" * 999_999 + "0 999 3 100 1 2\n",
        "h999",
    )
    yield Case(
        "1,000,000 htsim flows",
        FLOWS,
        lambda: lines(999_999, lambda n: f"0->1 id {n} start {n} size 2000000") + "0->1 size 1\n",
        "start",
    )
    yield Case(
        "500,000 htsim triggers",
        FLOWS,
        lambda: (
            lines(500_000, lambda n: f"0->1 trigger {n + 1} size 9 send_done_trigger {n + 1}")
            + lines(500_000, lambda n: f"trigger id {n + 1} oneshot")
        ),
        "never start",
    )
    yield Case("too many lines", FLOWS, lambda: "x\n" * (48 * MIB), "lines")
    yield Case("one long line", FLOWS, lambda: "," * (96 * MIB), "longer")
    yield Case("prose", FLOWS, lambda: ("some words " * 4 + "\n") * 1_999_999, "no list of flows")
    yield Case(
        "200,000 points", SIZES, lambda: lines(199_999, lambda n: f"{n} 0.5") + "1 100\n", "below"
    )


def subnet() -> str:
    """Of 90,000 adapters with two ports each, and 4,500 switches."""

    def switch(n: int) -> str:
        return f'Switch 64 "S-{n:016x}" # "MF0;leaf{n}:X/U1" enhanced port 0 lid 1 lmc 0\n' + lines(
            40,
            lambda port: (
                f'[{port + 1}] "H-{n * 20 + port // 2:016x}"[{port % 2 + 1}](0) '
                f'# "node{n * 20 + port // 2} mlx5_0" lid 2 4xNDR'
            ),
        )

    def adapter(n: int) -> str:
        return f'vendid=0x2c9\ncaguid=0x{n:x}\nCa 2 "H-{n:016x}" # "node{n} mlx5_0"\n' + lines(
            2,
            lambda port: (
                f'[{port + 1}](0) "S-{n // 20:016x}"[{n % 20 * 2 + port + 1}] '
                f'# lid 2 lmc 0 "MF0;leaf{n // 20}:X/U1" lid 1 4xNDR'
            ),
        )

    return lines(4500, switch) + lines(90_000, adapter)


def imports() -> Iterator[Case]:
    yield Case("180,000 InfiniBand links", IMPORT, lambda: subnet() + '[3] "S-\n', "cannot read")
    yield Case(
        "200,000 HPCC links",
        IMPORT,
        lambda: (
            "100000 1 200000\n0\n"
            + lines(199_999, lambda n: f"0 {n % 99_999 + 1} 100Gbps 1000ns 0")
            + "0 1 fast 1us 0\n"
        ),
        "0 1 fast",
    )
    yield Case(
        "200,000 links, too many to print",
        IMPORT,
        lambda: (
            "20001 10 200000\n0 1 2 3 4 5 6 7 8 9\n"
            + lines(200_000, lambda n: f"{n % 10} {10 + n // 11} {n % 400 + 1}Gbps {n % 99}ns 0")
        ),
        "would be past",
    )
    yield Case(
        "too many Slurm switches",
        IMPORT,
        lambda: lines(1_500_000, lambda n: f"SwitchName=s{n} Nodes=n{n}"),
        "100000 nodes",
    )
    yield Case("huge hostlist", IMPORT, lambda: "SwitchName=s Nodes=n[1-999999999]", "limit")
    yield Case("huge counts", IMPORT, lambda: "999999999999 1 999999999999\n", "100000")
    yield Case(
        "130,000 containerlab links",
        IMPORT,
        lambda: (
            "topology:\n  nodes: {a: {}, b: {}}\n  links:\n"
            + lines(130_000, lambda n: f'    - endpoints: ["a:e{n}", "b:e{n}"]')
            + '    - endpoints: ["a:x", "c:x"]\n'
        ),
        "'c'",
    )
    yield Case("prose", IMPORT, lambda: "some words of no known format\n" * 1_999_999, "no format")


def trace_of(nodes: int) -> bytes:
    """Of compute nodes with an id, a type and a duration, of which the last is cut short."""
    ids = (
        bytes([n & 127 | 128, n >> 7 & 127 | 128, n >> 14 & 127 | 128, n >> 21])
        for n in range(nodes)
    )
    return (
        b"\x03\x0a\x011"
        + b"".join(b"\x09\x08" + number + b"\x18\x04\x38\x01" for number in ids)[:-1]
    )


def traces() -> Iterator[Case]:
    yield Case(
        "1 GiB of zeros, gzipped", TRACE, lambda: gzip.compress(bytes(MIB)) * 1024, "damaged"
    )
    yield Case("500,000 nodes, cut short", TRACE, partial(trace_of, 500_000), "cut short")
    yield Case("4,000,000 nodes, cut short", TRACE, partial(trace_of, 4_000_000), "cut short")


def no_files() -> Iterator[Case]:
    for name, arguments in (
        ("experiment", RUN),
        ("flows", FLOWS),
        ("import", IMPORT),
        ("trace", TRACE),
    ):
        yield Case(f"{name}: /dev/zero", arguments, lambda: Path("/dev/zero"), "/dev/zero")
        yield Case(f"{name}: a folder", arguments, lambda: Path("/usr"), "/usr")
        yield Case(
            f"{name}: binary", arguments, lambda: random.Random(1).randbytes(16 * MIB), "input"
        )


def is_quick(weft: Path, case: Case, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        content = case.make()
        path = content if isinstance(content, Path) else Path(folder) / "input"
        if not isinstance(content, Path):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        command = [str(weft), *(word.replace("FILE", str(path)) for word in case.arguments)]
        runs = [measure_with_memory(command, BAD_INPUT) for _ in range(rounds)]
    run = sorted(runs, key=lambda run: run.wall_s)[rounds // 2]
    if case.cause not in run.output:
        raise MeasurementError(f"{case.name} was refused for another cause: {run.output}")
    megabytes = run.peak_bytes / 1e6
    met = run.wall_s <= LIMIT_S and megabytes <= LIMIT_MB
    print(
        f"{run.wall_s:6.2f} s {run.cpu_s:6.2f} CPU s {megabytes:5.0f} MB  {case.name}"
        f"{'' if met else ': MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parts = {
        part.__name__: part for part in (experiments, workload_files, imports, traces, no_files)
    }
    parser = parser_for(__doc__, rounds=3)
    parser.add_argument("--only", choices=parts, action="append", help="repeatable")
    options = parser.parse_args()

    def verdicts() -> list[bool]:
        met = []
        for name in options.only or parts:
            print(f"{name}, within {LIMIT_S} s and {LIMIT_MB} MB:")
            met += [is_quick(options.weft, case, options.rounds) for case in parts[name]()]
        return met

    return status_of(verdicts)


if __name__ == "__main__":
    sys.exit(main())
