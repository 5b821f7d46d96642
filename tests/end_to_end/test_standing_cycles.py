"""Fabrics come and go while their processes are killed at random, and nothing stays behind."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

from netns_fabrics import run_program
from processes import PATIENCE_S, eventually, needs_root
from standing_fabrics import ENDLESS, Fabric, workload

CYCLES = 20
SEED = int(os.environ.get("WEFT_CYCLES_SEED", "1"))
FABRIC = ("leaf-spine", "--set=topology.hosts_per_leaf=1")
STEPS = ("up", "run", "down")
VICTIMS = ("command", "supervisor", "daemon", "all")


def processes_of(fabric):
    """Command lines by process id."""
    found = run_program("pgrep", "-af", fabric.name)
    return {
        int(pid): line for pid, line in (row.split(" ", 1) for row in found.stdout.splitlines())
    }


def traces(fabric):
    """What it could leave on the machine, but for processes."""
    folders = ("/run/netns", "/run/dpdk", "/dev/shm", "/sys/class/net")
    files = [path for folder in folders for path in Path(folder).glob("*weft*")]
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    return [
        *files,
        *Path("/run").glob(f"*/{fabric.name}"),
        *(m for m in mounts if fabric.name in m),
    ]


def kill(fabric, command, victim, chance):
    everybody = processes_of(fabric)
    daemons = [pid for pid, line in everybody.items() if "--node" in line]
    chosen = {
        "command": [command.pid],
        "supervisor": [pid for pid, line in everybody.items() if " serve " in line],
        "daemon": chance.sample(daemons, min(len(daemons), 1)),
        "all": list(everybody),
    }[victim]
    for pid in chosen:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return bool(chosen)


def cycle(fabric, fatal_step, victim, chance, took):
    """`took` has how long each step lasted when it was last left alone."""
    ports = f"--set=ports={chance.choice(['af_packet', 'memif'])}"
    work = ENDLESS if fatal_step == "run" else {"kind": "allreduce", "size": "64KiB"}
    arguments = {
        "up": (*FABRIC, ports),
        "run": (*FABRIC, ports, "--on=standing", workload(work)),
        "down": (),
    }
    for step in STEPS:
        started = time.monotonic()
        with fabric.background(step, *arguments[step]) as command:
            if step == fatal_step:
                time.sleep(chance.uniform(0, took[step] * (2 if step == "run" else 1)))
                has_killed = kill(fabric, command, victim, chance)
                command.communicate(timeout=PATIENCE_S)
                assert command.returncode in (0, 3, -signal.SIGKILL)
                return has_killed
            errors = command.communicate(timeout=PATIENCE_S)[1]
            assert command.returncode == 0, errors
        took[step] = time.monotonic() - started
    return False


@needs_root
def test_twenty_cycles_with_kills_leak_nothing(tmp_path):
    chance = random.Random(SEED)
    # One name throughout, so that any remains would also be in the next one's way.
    fabric = Fabric(tmp_path)
    took, killed = {}, set()
    try:
        cycle(fabric, None, None, chance, took)
        for index in range(CYCLES):
            step, victim = STEPS[index % len(STEPS)], VICTIMS[index % len(VICTIMS)]
            print(f"seed {SEED}, cycle {index}: {victim} during {step}")
            if cycle(fabric, step, victim, chance, took):
                killed.add(victim)
            fabric("down")
            eventually(lambda: not processes_of(fabric))
            assert traces(fabric) == []
        cycle(fabric, None, None, chance, took)
    finally:
        fabric("down")
    assert killed == set(VICTIMS)
