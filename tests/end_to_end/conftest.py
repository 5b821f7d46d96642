"""Runs the built `weft` as a user would."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from headless import start_browser

ROOT = Path(__file__).resolve().parents[2]

# A shell makes its background jobs ignore Ctrl-C, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def timeless(result):
    """All of a result, or of its text, but what depends on the runtime or the machine."""
    fields = json.loads(result) if isinstance(result, str | bytes) else result
    return {key: value for key, value in fields.items() if key not in ("runtime", "wall_s")}


class Weft:
    """The program, with a scratch folder as its working directory."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("WEFT_BIN", ROOT / "build" / "bin")) / "weft"
        self.folder = folder

    def __call__(self, *arguments, status=0, launcher=(), stdin=None, timeout=600):
        done = subprocess.run(
            [*launcher, self.path, *map(str, arguments)],
            cwd=self.folder,
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def run(self, workload, settings=None, *arguments, source="leaf-spine", status=0):
        """The result of one item, or a list of them, with `settings` given by dotted key."""
        items = workload if isinstance(workload, list) else [workload]
        assignments = {"workload": items, **(settings or {})}
        flags = [f"--set={key}={json.dumps(value)}" for key, value in assignments.items()]
        return self.json("run", source, *flags, *arguments, status=status)


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        yield started
