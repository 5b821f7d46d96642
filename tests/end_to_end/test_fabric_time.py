"""What a program on weft0 sees of time, and what its faults and its death do to the rest."""

import array
import contextlib
import errno
import mmap
import os
import random
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from processes import eventually, needs_root
from pytest import approx
from standing_fabrics import STAR, standing, workload
from verbs_programs import output_of, started

pytestmark = needs_root

# An 8-byte write has 106 bytes on the wire and its ACK 86. Each crosses two links of 1 us and 100G.
ONE_WAY_NS = 2 * (1000 + 106 * 0.08)
ROUND_TRIP_NS = ONE_WAY_NS + 2 * (1000 + 86 * 0.08)
WAITS = dict.fromkeys(("spinning", "spinning_again", "yielding"), ONE_WAY_NS) | dict.fromkeys(
    ("polling", "channel", "descriptor", "other_thread"), ROUND_TRIP_NS
)
WAITS["interrupted"] = 0


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("probe") / "probe"
    source = Path(__file__).with_name("verbs_probe.cpp")
    subprocess.run(["g++", "-std=c++20", "-O1", source, "-o", program, "-libverbs"], check=True)
    return program


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("time"), "star", "--set=topology.hosts=3") as up:
        yield up


def values(output):
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def descriptors_of(process):
    return len(list(Path(f"/proc/{process}/fd").iterdir()))


def test_every_clock_stands_while_it_computes_and_moves_as_it_sleeps(fabric, probe):
    times = values(fabric.exec("h0", probe, "clocks"))
    assert times["computing"] == 0
    assert (times["usleep"], times["sleep_for"]) == (1_234_000, 777)
    assert (times["realtime"], times["gettimeofday"]) == (1_000_000, 1000)
    assert times["ticks_in_3ms"] == approx(3 * times["ticks_in_1ms"], abs=4)
    assert times["ticks_in_1ms"] > 0
    assert times["spin_on_clock"] == approx(50_000, abs=40)
    assert times["condition"] >= 2_000_000


def test_deadlines_cancelling_and_exec_work_on_a_clock_that_lags(fabric, probe):
    times = values(fabric.exec("h0", probe, "deadlines"))
    assert times["future"] >= 20_000_000
    assert times["replaced"] == 1


def test_every_way_of_waiting_ends_at_the_packets_arrival(fabric, probe):
    assert values(fabric.exec("h0", probe, "waits")) == approx(WAITS, abs=1)


def test_a_program_that_blocks_elsewhere_or_is_stopped_holds_nobody_up(fabric, probe):
    blocked = (
        "from pyverbs.device import Context; c = Context(name='weft0'); print(flush=True); input()"
    )
    with started(fabric, "h0", "/usr/bin/python3", "-c", blocked) as reader:
        reader.stdout.readline()
        with started(fabric, "h1", "sh", "-c", f"echo $$; exec {probe} stream") as stream:
            process = int(stream.stdout.readline())
            stream.stdout.readline()
            fabric.exec("h1", "kill", "-STOP", process)
            assert values(fabric.exec("h0", probe, "waits")) == approx(WAITS, abs=1)
            fabric.exec("h2", "ping", "-c1", "-w30", "h0")


def test_pythons_threads_take_turns_while_time_stands(fabric):
    script = """if True:
        import threading, pyverbs.device
        context, stop = pyverbs.device.Context(name="weft0"), False
        def spin():
            while not stop: pass
        threading.Thread(target=spin).start()
        stop = True
        print("stopped")"""
    assert fabric.exec("h0", "timeout", 60, "/usr/bin/python3", "-c", script) == "stopped\n"


def test_programs_that_keep_coming_do_not_keep_a_sleeper_asleep(fabric, probe):
    with started(fabric, "h0", probe, "deadlines") as sleeper:
        eventually(lambda: fabric.exec("h1", "ibv_devinfo") and sleeper.poll() is not None)
        assert values(output_of(sleeper))["future"] >= 20_000_000


def test_a_spin_that_cannot_be_seen_ends_with_a_warning(fabric, probe):
    assert "ran for 2 s without waiting" in fabric("exec", "h0", "--", probe, "counts").stderr


def test_bad_keys_and_addresses_get_their_errors(fabric, probe):
    local_protection, remote_access = 4, 10
    assert values(fabric.exec("h0", probe, "faults")) == {
        "bad_local_key": local_protection,
        "bad_local_address": local_protection,
        "bad_remote_key": remote_access,
        "past_the_end": remote_access,
        "other_domain": remote_access,
        "bad_opcode": errno.EOPNOTSUPP,
        "too_many_pieces": errno.EINVAL,
        "register_unmapped": errno.EFAULT,
        "write_to_unmapped": 0,
        "queue_full": errno.ENOMEM,
        "domain_in_use": errno.EBUSY,
    }


def test_a_programs_own_faults_and_children_are_as_without_the_trap(fabric, probe):
    output = fabric.exec("h0", probe, "signals", status=128 + signal.SIGSEGV)
    assert values(output) == {"has_ticks": 1, "child": 7}


def test_a_killed_program_leaves_nothing_and_harms_no_other(fabric, probe):
    agent = fabric.daemons()["h0"]
    # The last test's programs may be on their way out.
    eventually(lambda: "weft-verbs" not in Path(f"/proc/{agent}/maps").read_text())
    before = descriptors_of(agent)
    with started(fabric, "h0", probe, "stream") as survivor:
        survivor.stdout.readline()
        for _ in range(3):
            with started(fabric, "h0", probe, "stream") as victim:
                victim.stdout.readline()
        sent = fabric.count("wire_bytes", node="h0")
        eventually(lambda: fabric.count("wire_bytes", node="h0") > sent + 2**21)
        assert survivor.poll() is None
    eventually(lambda: descriptors_of(agent) == before)
    assert values(fabric.exec("h0", probe, "waits")) == approx(WAITS, abs=1)


def test_a_link_that_goes_down_and_up_is_told(fabric, probe):
    port_active, port_error = 9, 10
    with started(fabric, "h2", probe, "port") as program:
        program.stdout.readline()
        for state, event in (("down", port_error), ("up", port_active)):
            fabric("link", "h2", "switch0", state)
            assert values(program.stdout.readline().decode()) == {"event": event}
        output_of(program)


def test_a_run_in_between_costs_a_program_no_frame_and_no_time(weft, fabric, probe):
    flow = workload({"kind": "flow", "from": "h0", "to": "h1", "size": "1MB"})
    star = ("star", "--set=topology.hosts=3", flow)
    with started(fabric, "h0", probe, "slowest") as writer:
        writer.stdout.readline()
        for _ in range(3):
            ran = fabric.json("run", *star, "--on=standing")
        assert values(output_of(writer)) == approx({"slowest": ROUND_TRIP_NS}, abs=1)
    assert ran["flows"] == weft.json("run", *star)["flows"]


def test_a_host_with_several_links_reaches_itself(tmp_path, probe):
    with standing(tmp_path, "star", "--set=topology={kind: torus, dimensions: [3]}") as fabric:
        assert values(fabric.exec("h0", probe, "faults"))["write_to_unmapped"] == 0


def test_time_goes_on_without_a_dead_node(tmp_path, probe):
    with standing(tmp_path, *STAR) as fabric, started(fabric, "h1", probe, "stream") as stream:
        stream.stdout.readline()
        os.kill(fabric.daemons()["h1"], signal.SIGKILL)
        assert values(fabric.exec("h0", probe, "waits")) == approx(WAITS, abs=1)


CALL = struct.Struct("II320s")


class RawProgram:
    """Speaks to the agent without the library and on the wall clock."""

    def __init__(self, fabric):
        self.stream = socket.socket(socket.AF_UNIX)
        self.stream.connect(str(fabric.folder / "verbs-h0.sock"))
        # A child lends its memory, so that no call can write to that of the tests.
        self.child = subprocess.Popen(["sleep", "100"])
        files = [os.open(f"/proc/{self.child.pid}/{name}", os.O_RDONLY) for name in ("mem", "task")]
        socket.send_fds(self.stream, [CALL.pack(0, 0, struct.pack("II", 1, 0))], files)
        _, given, *_ = socket.recv_fds(self.stream, 4096, 2)
        self.shared = mmap.mmap(given[0], 0)
        for file in files + given:
            os.close(file)

    def call(self, op, handle, body=b""):
        """Returns the new handle, or None if the call was refused."""
        self.stream.sendall(CALL.pack(op, handle, body))
        error, value = struct.unpack_from("iI", self.stream.recv(4096))
        return None if error else value

    def close(self):
        self.stream.close()
        self.child.kill()
        self.child.wait()


@pytest.mark.parametrize("seed", range(4))
def test_no_call_and_no_scribble_harms_the_agent(fabric, probe, seed):
    draw = random.Random(seed)
    with contextlib.closing(RawProgram(fabric)) as program:
        handles = [0, 1, 2, 3]
        for _ in range(6000):
            words = [draw.choice([*handles[-6:], 0, 1, 1, 2, 0x106, 2**32 - 1]) for _ in range(80)]
            op, handle = draw.randint(1, 25), draw.choice(handles[-12:])
            if made := program.call(op, handle, array.array("I", words).tobytes()):
                handles.append(made)
        assert len(handles) > 100
        program.shared[:] = draw.randbytes(len(program.shared))
        # The agent drops a program whose work makes no sense.
        with pytest.raises((struct.error, ConnectionError)):
            program.call(1, 0)
    assert values(fabric.exec("h0", probe, "waits")) == approx(WAITS, abs=1)
