"""Runs RDMA programs in pairs on a standing fabric."""

import contextlib
import itertools
import re

from processes import PATIENCE_S, eventually

PORTS = itertools.count(21000)


@contextlib.contextmanager
def started(fabric, host, *command):
    with fabric.background("exec", host, "--", *map(str, command)) as process:
        yield process


def output_of(process):
    output, errors = (text.decode() for text in process.communicate(timeout=PATIENCE_S))
    assert process.returncode == 0, output + errors
    return output


@contextlib.contextmanager
def serving(fabric, host, *command):
    """Yields the client's command, once the server listens on a TCP port of its own."""
    command = (*command, "-p", next(PORTS))
    with started(fabric, host, *command) as server:
        listing = ("ss", "-Hltn", f"sport = {command[-1]}")
        eventually(lambda: server.poll() is not None or fabric.exec(host, *listing))
        yield (*command, host)
        output_of(server)


def run_pair(fabric, client, server, *command):
    """Returns what the client printed."""
    with serving(fabric, server, *command) as words:
        return fabric.exec(client, *words)


def perftest_row(output):
    """The numbers behind the size and the count."""
    row = re.search(r"^ \d+ +\d+ +(\d.*)$", output, re.MULTILINE)[1]
    return [float(word) for word in row.split()]


def run_rping(fabric, client, server, address):
    """Returns the numbers of the pings that came back unchanged."""
    options = ("-a", address, "-p", next(PORTS), "-C", 5, "-S", 5000, "-V")
    with started(fabric, server, "rping", "-s", *options) as listener:

        def ping():
            """It is rejected until the server listens."""
            with started(fabric, client, "rping", "-c", "-v", *options) as process:
                output = process.communicate(timeout=PATIENCE_S)[0].decode()
            return re.findall(r"ping data: rdma-ping-(\d+):", output)

        pings = eventually(ping)
        output_of(listener)
    return [int(number) for number in pings]
