#!/usr/bin/python3
"""Measures what an idle fabric of 32 hosts and 6 switches costs on Docker: CPU and memory.

CPU is that of the containers' control groups, plus the engine's own work on health checks: dockerd,
containerd, and each container's shim with the runc processes that it has started. So nothing else
should use the engine meanwhile. Needs root, and an engine on this machine.

The target is under 5% of one core.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from runs import parser_for, status_of

TARGET_SHARE = 0.05
CGROUPS = Path("/sys/fs/cgroup")
SHAPE = ["leaf-spine", "--set=topology.leaves=4", "--set=topology.hosts_per_leaf=8"]
MIB = 2**20


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def stat_of(process: int) -> list[str]:
    """The fields of proc(5) from the third on."""
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()


def process_seconds(process: int) -> float:
    """User and system time, with that of the children that it has waited for."""
    return sum(map(int, stat_of(process)[11:15])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Container:
    role: str
    process: int

    def group(self, controller: str) -> Path | None:
        """Its folder under version 1 of control groups, or with no controller under version 2."""
        for line in Path(f"/proc/{self.process}/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                return CGROUPS / controllers / path.lstrip("/")
        return None

    def read(self, controller: str, old_file: str, new_file: str) -> tuple[bool, list[str]]:
        old = self.group(controller)
        path = old / old_file if old else (self.group("") or CGROUPS) / new_file
        return old is not None, path.read_text().split()

    def cpu_seconds(self) -> float:
        is_old, words = self.read("cpuacct", "cpuacct.usage", "cpu.stat")
        return int(words[0]) / 1e9 if is_old else int(words[words.index("usage_usec") + 1]) / 1e6

    def memory_bytes(self) -> int:
        return int(self.read("memory", "memory.usage_in_bytes", "memory.current")[1][0])

    def shim(self) -> int:
        return int(stat_of(self.process)[1])


def bring_up(options: argparse.Namespace, name: str) -> list[Container]:
    fabric = [*SHAPE, f"--set=ports={options.ports}", f"--name={name}"]
    started = time.monotonic()
    output_of(options.weft, "up", *fabric, "--on=docker")
    print(f"up in {time.monotonic() - started:.0f} s on {options.ports}")
    # A fabric that has worked holds more memory than a new one.
    output_of(options.weft, "bench", "allreduce", *fabric, "--on=standing", "-b1M", "-e1M")
    ids = output_of("docker", "ps", "--quiet", f"--filter=label=weft.fabric={name}").split()
    return [
        Container(each["Config"]["Labels"]["weft.role"], each["State"]["Pid"])
        for each in json.loads(output_of("docker", "inspect", *ids))
    ]


def measure(containers: list[Container], seconds: float) -> bool:
    engine = [int(each) for each in output_of("pgrep", "-x", "dockerd|containerd").split()]
    engine += [each.shim() for each in containers]

    def reading() -> tuple[float, float, float]:
        inside = sum(each.cpu_seconds() for each in containers)
        return time.monotonic(), inside, sum(map(process_seconds, engine))

    before = reading()
    time.sleep(seconds)
    elapsed, inside, outside = (now - then for now, then in zip(reading(), before, strict=True))
    share = (inside + outside) / elapsed
    print(f"{len(containers)} containers, idle for {elapsed:.0f} s, in shares of one core:")
    print(f"  containers {inside / elapsed:7.2%}")
    print(f"  engine     {outside / elapsed:7.2%}")
    print(f"  total      {share:7.2%}   (target: under {TARGET_SHARE:.0%})")
    print("memory charged to each container, in MiB:")
    for role in ("control", "host", "switch"):
        sizes = [each.memory_bytes() / MIB for each in containers if each.role == role]
        print(f"  {role:8} x{len(sizes):<3} median {statistics.median(sizes):6.1f}", end="")
        print(f"   most {max(sizes):6.1f}")
    print(f"  total {sum(each.memory_bytes() for each in containers) / MIB:.0f}")
    return share < TARGET_SHARE


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--ports", choices=["af_packet", "memif"], default="af_packet")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    name = f"idle-{os.getpid()}"
    try:
        return status_of(lambda: [measure(bring_up(options, name), options.seconds)])
    finally:
        if options.weft.exists():
            down = [options.weft, "down", f"--name={name}"]
            subprocess.run(down, check=False, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    sys.exit(main())
