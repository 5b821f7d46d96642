"""Runs DPDK's testpmd, and whatever is compared with it, in network namespaces that end with us."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator

from runs import MeasurementError


def two_cores() -> list[int]:
    """Raises `MeasurementError` if this machine cannot make the comparison."""
    cores = sorted(os.sched_getaffinity(0))
    if os.geteuid() != 0 or len(cores) < 2 or not shutil.which("dpdk-testpmd"):
        raise MeasurementError("this needs root, two cores and dpdk-testpmd (package dpdk-dev)")
    return cores[:2]


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    """The process ends with the block, and with this program."""
    with subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def namespace() -> Iterator[int]:
    """A network namespace without a name, known by the id of the process that holds it.

    IPv6 is off in it, so that the kernel sends no frames of its own.
    """
    setting = "/proc/sys/net/ipv6/conf/default/disable_ipv6"
    script = f"[ ! -e {setting} ] || echo 1 >{setting}; echo ready; exec cat"
    with running(["unshare", "--net", "sh", "-c", script]) as holder:
        assert holder.stdout
        if (line := holder.stdout.readline().strip()) != "ready":
            raise MeasurementError(line)
        yield holder.pid


def inside(space: int, *command: str) -> list[str]:
    return ["nsenter", f"--target={space}", "--net", *command]


def af_packet_device(interface: str, *arguments: str) -> str:
    device = f"net_af_packet_{interface},iface={interface},blocksz=65536,framesz=8192"
    return ",".join([device, *arguments])


def testpmd(space: int, core: int, folder: str, devices: list[str], *options: str) -> list[str]:
    """The command. `folder` takes the files that DPDK would leave in /var/run."""
    return inside(
        space,
        *("env", f"RUNTIME_DIRECTORY={folder}", "stdbuf", "-oL", "dpdk-testpmd"),
        *("--no-huge", "-m256", "--no-pci", "--no-shconf", "--no-telemetry"),
        f"--file-prefix=in-{space}",
        f"--lcores=(0,1)@{core}",
        *(f"--vdev={device}" for device in devices),
        "--",
        *("--mbuf-size=8320", "--total-num-mbufs=2048"),
        *options,
    )
