"""Runs a command and measures it, and holds figures against their targets."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parent.parent / "build/bin"
GIB = 1 << 30


class MeasurementError(Exception):
    """The machine, or what a program gave, allows no measurement."""


@dataclass
class Run:
    """Of the whole command, with the processes that it waited for."""

    output: str
    user_s: float
    kernel_s: float
    wall_s: float
    peak_bytes: int = 0

    @property
    def cpu_s(self) -> float:
        return self.user_s + self.kernel_s

    def result(self) -> Any:
        return json.loads(self.output)


def measure(command: Sequence[str | Path], folder: Path | None = None, status: int = 0) -> Run:
    """The output of a command that is meant to fail has its errors too."""
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if status else None,
        text=True,
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(output, usage.ru_utime, usage.ru_stime, time.perf_counter() - start)


def measure_with_memory(command: Sequence[str | Path], status: int = 0) -> Run:
    """Through GNU time, since a child's own peak starts from that of this process."""
    with tempfile.NamedTemporaryFile("r") as peak:
        run = measure(
            ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command],
            status=status,
        )
        run.peak_bytes = int(peak.read()) * 1024
    return run


def experiment(preset: str, workload: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """The arguments of `weft` for one item, with `payload: none` unless `settings` say more."""
    every = {"payload": "none", "workload": [workload], **settings}
    return ["run", preset, "--json", *(f"--set={key}={json.dumps(every[key])}" for key in every)]


def permutation(k: int, size: int = 2_000_000, payload: str = "none") -> list[str]:
    """On a fat tree of k^3/4 hosts at 100G, with DCQCN, PFC and ECN."""
    workload = {"kind": "permutation", "size": size}
    return experiment("fat-tree", workload, {"topology.k": k, "payload": payload})


def at_least(what: str, figure: float, target: float) -> bool:
    print(f"{what}: {figure:.2f}, at least {target}: {'met' if figure >= target else 'MISSED'}")
    return figure >= target


def at_most(what: str, figure: float, target: float) -> bool:
    print(f"{what}: {figure:.2f}, at most {target}: {'met' if figure <= target else 'MISSED'}")
    return figure <= target


def absolute(path: str) -> Path:
    return Path(path).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def bare_parser_for(description: str | None, rounds: int | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Exit status: 0 if every target is met, 1 if not, 3 if it could not be measured.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if rounds is not None:
        parser.add_argument(
            "--rounds", type=positive, default=rounds, metavar="N", help="default: %(default)s"
        )
    return parser


def parser_for(description: str | None, rounds: int | None = None) -> argparse.ArgumentParser:
    """For a benchmark of the program `weft`."""
    parser = bare_parser_for(description, rounds)
    parser.add_argument(
        "--weft", type=absolute, default=BUILT / "weft", help="default: build/bin/weft"
    )
    return parser


def status_of(verdicts: Callable[[], list[bool]]) -> int:
    try:
        return 0 if all(verdicts()) else 1
    except (MeasurementError, OSError, subprocess.CalledProcessError) as error:
        print(f"cannot measure: {error}", file=sys.stderr)
        return 3
