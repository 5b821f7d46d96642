"""Starts programs on the hosts of a standing fabric, and has them call libweft."""

import contextlib
import os
import pickle
import select
import sys
from pathlib import Path

from conftest import ROOT, Weft
from processes import PATIENCE_S
from verbs_programs import output_of

sys.path.append(str(ROOT / "python"))

BUILD = Weft(ROOT).path.parents[1]
PYTHON_VARIABLES = {
    "PYTHONPATH": str(ROOT / "python"),
    "WEFT_LIBRARY": str(BUILD / "lib" / "libweft.so"),
    "OMP_NUM_THREADS": "1",
}


def on_host(fabric, host, *command, **variables):
    settings = [f"{name}={value}" for name, value in (PYTHON_VARIABLES | variables).items()]
    return fabric.background("exec", host, "--", "env", *settings, *command)


def outputs_of(fabric, hosts, *command, **variables):
    """Runs `command RANK RANKS` on each host."""
    with contextlib.ExitStack() as stack:
        started = [
            stack.enter_context(
                on_host(fabric, host, *command, str(rank), str(len(hosts)), **variables)
            )
            for rank, host in enumerate(hosts)
        ]
        return [output_of(process) for process in started]


class Program:
    """A libweft_rank.py."""

    def __init__(self, process):
        self.process = process

    def begin(self, *call):
        pickle.dump(call, self.process.stdin)
        self.process.stdin.flush()

    def answer(self):
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "it hangs"
        assert self.process.stdout.peek(1), os.read(self.process.stderr.fileno(), 9999).decode()
        return pickle.load(self.process.stdout)

    def __call__(self, *call):
        self.begin(*call)
        return self.answer()


@contextlib.contextmanager
def programs_on(fabric, *hosts, **variables):
    command = (sys.executable, Path(__file__).with_name("libweft_rank.py"))
    with contextlib.ExitStack() as stack:
        yield [
            Program(stack.enter_context(on_host(fabric, host, *command, **variables)))
            for host in hosts
        ]


def together(programs, call_of):
    """The answers to `call_of(rank)`."""
    for rank, program in enumerate(programs):
        program.begin(*call_of(rank))
    return [program.answer() for program in programs]


def join(programs, name, algorithm="ring", timeout_s=0):
    nothing = [None] * len(programs)
    assert together(programs, lambda r: ("create", name, r, len(programs), timeout_s)) == nothing
    assert together(programs, lambda _: ("set_algorithm", name, algorithm)) == nothing
