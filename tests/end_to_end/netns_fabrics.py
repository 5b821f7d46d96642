"""Runs `weft` with `--on netns`, and looks into the daemons that it starts."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from processes import PATIENCE_S, eventually

STAR = {"kind": "star", "hosts": 2}
STAR_NODES = 3

on_both_kinds_of_port = pytest.mark.parametrize("ports", ["af_packet", "memif"])


def flow(size, to="h1"):
    return {"kind": "flow", "from": "h0", "to": to, "size": size}


def write(weft, experiment):
    path = weft.folder / "experiment.yaml"
    path.write_text(yaml.safe_dump(experiment))
    return path


def run_program(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_S, check=False, **options
    )


def virtual_part(output, runtime):
    """All of a result but what depends on the runtime or the machine."""
    result = json.loads(output)
    assert result.pop("runtime") == runtime
    del result["wall_s"]
    return result


def result_on(weft, runtime, *arguments, status=0):
    done = weft(*arguments, "--on", runtime, "--json", status=status)
    return virtual_part(done.stdout, runtime)


def same_on_both(weft, *arguments, status=0):
    result = result_on(weft, "netns", *arguments, status=status)
    assert result == result_on(weft, "sim", *arguments, status=status)
    return result


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def inside(pid, *command):
    """Runs a command in the network namespace of one of our processes."""
    command = ["nsenter", f"--target={pid}", "--net", *map(str, command)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_proc(pid, name):
    """Empty once the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def daemons_of(process):
    """Process ids by node."""
    assert process.poll() is None, process.stderr.read()
    children = run_program("pgrep", "-P", str(process.pid)).stdout
    commands = {int(pid): read_proc(int(pid), "cmdline").split("\0") for pid in children.split()}
    return {
        words[words.index("--node") + 1]: pid
        for pid, words in commands.items()
        if "--node" in words
    }


def has_sent(pid):
    """On af_packet the veth counts frames. On memif they bring the ring's pages into memory."""
    lines = [line.split() for line in read_proc(pid, "net/dev").splitlines()]
    if any(words[0].startswith("weft-port") and int(words[10]) > 0 for words in lines):
        return True
    ring = re.search(r"memif_region.*?Rss:\s+(\d+) kB", read_proc(pid, "smaps"), re.DOTALL)
    return ring is not None and int(ring[1]) > 64


@contextlib.contextmanager
def star_under_way(weft, experiment):
    """Yields `weft` and its daemons once frames flow."""
    command = (weft.path, "run", experiment, "--on", "netns", "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running(*command, **pipes, start_new_session=True) as process:
        eventually(lambda: len(daemons_of(process)) == STAR_NODES)
        daemons = daemons_of(process)
        eventually(lambda: has_sent(daemons["h0"]))
        yield process, daemons
