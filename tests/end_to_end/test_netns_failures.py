"""`--on netns` says what went wrong, and leaves nothing behind however it ends."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from netns_fabrics import (
    STAR,
    STAR_NODES,
    flow,
    inside,
    on_both_kinds_of_port,
    read_proc,
    run_program,
    running,
    star_under_way,
    write,
)
from processes import PATIENCE_S, eventually, needs_root

pytestmark = needs_root


@contextlib.contextmanager
def leaving_nothing(daemons):
    # The kernel removes a veth pair with the namespace of either end, so a pair from each daemon's
    # namespace to ours shows when that one has really ended.
    holder = ("unshare", "--net", "sh", "-c", "echo; exec cat")
    with running(*holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as witness:
        witness.stdout.readline()
        for node, pid in daemons.items():
            inside(witness.pid, *f"ip link add to-{node} type veth peer name w netns {pid}".split())
        assert read_proc(witness.pid, "net/dev").count("to-") == len(daemons)
        maps = read_proc(daemons["h0"], "maps").splitlines()
        (board,) = [line.split(maxsplit=4)[4] for line in maps if "memfd:weft-board" in line]
        yield
        eventually(lambda: not any(read_proc(pid, "cmdline") for pid in daemons.values()))
        eventually(lambda: "to-" not in read_proc(witness.pid, "net/dev"))
    assert not any(board in read_proc(entry.name, "maps") for entry in Path("/proc").glob("[0-9]*"))
    for folder in ("/dev/shm", "/var/run/dpdk", "/var/run/netns"):
        assert not list(Path(folder).glob("*weft*"))


@pytest.fixture
def ports():
    return "af_packet"


@pytest.fixture
def endless(weft, ports):
    experiment = {"topology": STAR, "workload": [flow("1000GB")], "ports": ports}
    with star_under_way(weft, write(weft, experiment)) as started:
        yield started


def test_each_node_has_a_namespace_of_its_own_and_every_core(endless):
    process, daemons = endless
    everybody = [process.pid, *daemons.values()]
    assert len({Path(f"/proc/{pid}/ns/net").readlink() for pid in everybody}) == len(everybody)
    assert all(os.sched_getaffinity(pid) == os.sched_getaffinity(0) for pid in everybody)


@pytest.mark.parametrize(
    ("sent", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)],
)
@on_both_kinds_of_port
def test_a_signal_to_weft_leaves_nothing(endless, sent, status):
    process, daemons = endless
    with leaving_nothing(daemons):
        # To the group, as a terminal sends Ctrl-C.
        os.killpg(process.pid, sent)
        assert process.wait(PATIENCE_S) == status


@pytest.mark.parametrize("index", range(STAR_NODES))
@on_both_kinds_of_port
def test_a_dead_daemon_is_named_and_leaves_nothing(endless, index):
    process, daemons = endless
    node = sorted(daemons)[index]
    with leaving_nothing(daemons):
        os.kill(daemons[node], signal.SIGKILL)
        output, errors = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, output) == (3, "")
    assert f"the daemon of {node} was ended by signal 9" in errors


@pytest.mark.parametrize("ports", ["memif"])
def test_memif_needs_no_interface_and_no_socket_that_others_can_see(endless):
    _, daemons = endless
    sockets = set()
    for pid in daemons.values():
        assert "weft-port" not in read_proc(pid, "net/dev")
        sockets.update(word for word in read_proc(pid, "net/unix").split() if "/" in word)
    assert len(sockets) == STAR["hosts"]
    assert all(path.startswith("/proc/self/fd/") for path in sockets)


def test_a_frame_lost_in_the_kernel_is_not_network_loss(endless):
    process, daemons = endless
    inside(daemons["h1"], "ip", "link", "set", "weft-port0", "mtu", 1500)
    output, errors = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, output) == (3, "")
    assert "h1: the kernel lost frame" in errors


def test_without_root_it_says_what_to_do(weft):
    # The checkout may lie where nobody else can read.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        program = shutil.copy(weft.path, folder)
        sweep = ("bench", "allreduce", "leaf-spine", "--on", "netns")
        done = run_program(program, *sweep, user="nobody", cwd=folder)
    assert done.returncode == 3
    assert "needs root" in done.stderr
    assert "sudo" in done.stderr


def test_a_missing_daemon_is_named(weft, tmp_path):
    program = shutil.copy(weft.path, tmp_path)
    done = run_program(program, "bench", "allreduce", "leaf-spine", "--on", "netns")
    assert done.returncode == 3
    assert f"cannot run {tmp_path}/weft-hostagent" in done.stderr


@pytest.mark.parametrize("daemon", ["weft-switchd", "weft-hostagent"])
def test_a_daemon_started_by_hand_points_to_weft(weft, daemon):
    program = weft.path.with_name(daemon)
    assert "--on netns" in run_program(program, "--help").stdout
    assert run_program(program).returncode == 2
