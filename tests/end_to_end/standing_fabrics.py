"""A standing fabric on namespaces, driven through `weft` as a user would."""

import contextlib
import json
import subprocess
import uuid
from pathlib import Path

from conftest import Weft
from processes import eventually

STAR = ("star", "--set=topology.hosts=2")
ENDLESS = {"kind": "flow", "from": "h0", "to": "h1", "duration": "100s"}


def workload(*items):
    return f"--set=workload={json.dumps(items)}"


class Fabric:
    def __init__(self, folder):
        self.weft = Weft(folder)
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.folder = Path("/run/weft") / self.name

    def __call__(self, command, *arguments, status=0):
        return self.weft(command, "--name", self.name, *arguments, status=status)

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def exec(self, node, *command, status=0):
        return self("exec", node, "--", *command, status=status).stdout

    @contextlib.contextmanager
    def background(self, command, *arguments):
        words = [self.weft.path, command, "--name", self.name, *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(words, cwd=self.weft.folder, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def count(self, field, **where):
        """The sum of a counter over the rows that match."""
        rows = self.json("counters")["ports"]
        return sum(row[field] for row in rows if where.items() <= row.items())

    def daemons(self):
        """Process ids by node."""
        return {node["name"]: node["process"] for node in self.json("status")["nodes"]}

    def await_activity(self, activity):
        eventually(lambda: self.json("status")["activity"] == activity)


@contextlib.contextmanager
def standing(folder, *arguments):
    fabric = Fabric(folder)
    try:
        fabric("up", *arguments)
        yield fabric
    finally:
        fabric("down")
