"""Waits for and looks at the processes that tests start."""

import subprocess
import time
from pathlib import Path

import pytest

PATIENCE_S = 180


def succeeds(*command):
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


# Root in an ordinary container has no such right either.
HAS_NAMESPACES = succeeds("unshare", "--net", "--mount", "true")
needs_root = pytest.mark.skipif(not HAS_NAMESPACES, reason="namespaces need root with privileges")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        pause = min(pause * 1.2, 0.2)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
