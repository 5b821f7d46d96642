"""`--on netns` gives exactly the simulation's result, and leaves nothing behind however it ends."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import yaml

PATIENCE_S = 120

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")

# Pauses, marks, loss, and both all-reduces, on the default fabric.
EVENTFUL = {
    "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 4},
    "switch": {"buffer": "2MiB", "ecn": {"kmin": "50KB", "kmax": "400KB"}},
    "workload": [
        {"kind": "incast", "to": "h0", "senders": 7, "size": "1MB"},
        {"kind": "allreduce", "algorithm": "sharp", "size": 500_004},
        {"kind": "allreduce", "algorithm": "ring", "size": 100_002, "dtype": "bfloat16"},
    ],
    "faults": [{"at": "0us", "link": ["h5", "leaf1"], "loss": 0.02}],
}
STAR = {"kind": "star", "hosts": 2}
STAR_NODES = 3


def flow(size, to="h1"):
    return {"kind": "flow", "from": "h0", "to": to, "size": size}


@pytest.fixture
def write(tmp_path):
    def write_experiment(experiment):
        path = tmp_path / "experiment.yaml"
        path.write_text(yaml.safe_dump(experiment))
        return path

    return write_experiment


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


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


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


def frames_sent(pid):
    lines = [line.split() for line in read_proc(pid, "net/dev").splitlines()]
    return sum(int(words[10]) for words in lines if words[0].startswith("eth"))


@contextlib.contextmanager
def star_under_way(weft, experiment):
    """Yields `weft` and its daemons once frames flow."""
    command = (weft.path, "run", experiment, "--on", "netns", "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running(*command, **pipes, start_new_session=True) as process:
        eventually(lambda: len(daemons_of(process)) == STAR_NODES)
        daemons = daemons_of(process)
        eventually(lambda: frames_sent(daemons["h0"]) > 0)
        yield process, daemons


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
def endless(weft, write):
    with star_under_way(weft, write({"topology": STAR, "workload": [flow("1000GB")]})) as started:
        yield started


def check_eventful(result):
    for counter in ("pause_frames", "ecn_marks", "cnps", "drops", "retransmitted_packets"):
        assert result["totals"][counter] > 0, counter
    assert [each["algorithm"] for each in result["collectives"]] == ["sharp", "ring"]
    assert len(result["flows"]) == 7
    assert any(port["paused_ns"] > 0 for port in result["ports"])


def test_pauses_marks_loss_and_all_reduces_match_the_simulation(weft, write):
    result = same_on_both(weft, "run", write(EVENTFUL))
    check_eventful(result)
    assert [each["wrong"] for each in result["collectives"]] == [0, 0]


def test_they_match_while_every_core_is_busy(weft, write):
    with contextlib.ExitStack() as loops:
        for _ in os.sched_getaffinity(0):
            loop = ("setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done")
            loops.enter_context(running(*loop))
        check_eventful(same_on_both(weft, "run", write(EVENTFUL)))


def test_they_match_without_payloads(weft, write):
    check_eventful(same_on_both(weft, "run", write(EVENTFUL | {"payload": "none"})))


def test_they_match_when_a_window_holds_thousands_of_frames(weft, write):
    # A window of 100 us at 100 Gb/s holds 3,700 frames of this MTU.
    topology = {"kind": "star", "hosts": 3, "link": {"rate": "100Gbps", "delay": "200us"}}
    workload = [{"kind": "incast", "to": "h0", "senders": 2, "size": "3MB"}]
    experiment = {"topology": topology, "nic": {"mtu": 256}, "workload": workload}
    assert same_on_both(weft, "run", write(experiment))["totals"]["data_packets"] >= 6_000_000 / 256


def test_they_match_when_traffic_moves_round_a_link_that_is_down(weft, write):
    experiment = {
        "topology": EVENTFUL["topology"],
        "nic": {"qps": 8},
        "workload": [flow("4MB", to="h4")],
        "faults": [{"at": "50us", "link": ["leaf0", "spine0"], "state": "down"}],
    }
    result = same_on_both(weft, "run", write(experiment))
    assert result["totals"]["drops"] > 0
    assert result["flows"][0]["fct_ns"] is not None


def test_they_match_when_a_host_is_cut_off(weft, write):
    experiment = {
        "topology": EVENTFUL["topology"],
        "workload": [{"kind": "allreduce", "algorithm": "sharp", "size": "1MiB"}],
        "faults": [{"at": "20us", "link": ["h3", "leaf0"], "state": "down"}],
    }
    result = same_on_both(weft, "run", write(experiment), status=1)
    assert any("h3" in finding["message"] for finding in result["findings"])


def test_they_match_on_three_levels(weft, write):
    workload = [
        {"kind": "permutation", "size": "100KB"},
        {"kind": "allreduce", "algorithm": "sharp", "size": "64KiB"},
    ]
    result = same_on_both(
        weft, "run", write({"topology": {"kind": "fat-tree", "k": 4}, "workload": workload})
    )
    assert result["collectives"][0]["ranks"] == 16


def test_a_sweep_on_one_fabric_matches(weft):
    sweep = ("-b", "8", "-e", "256K", "-f", "8", "--algorithms", "ring,sharp")
    result = same_on_both(weft, "bench", "allreduce", "leaf-spine", *sweep)
    assert len(result["collectives"]) == 6 * 2


@pytest.mark.parametrize("node", ["h5", "leaf0"])
def test_captures_are_the_same_bytes(weft, write, tmp_path, node):
    for runtime in ("sim", "netns"):
        result_on(weft, runtime, "run", write(EVENTFUL), "--pcap", node, "-o", tmp_path / runtime)
    captured = (tmp_path / "netns" / f"{node}.pcapng").read_bytes()
    assert len(captured) > 1_000_000
    same = captured == (tmp_path / "sim" / f"{node}.pcapng").read_bytes()
    assert same


STRANGER = """
import random, socket
port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
port.bind(("weft-port0", 0))
random.seed(1)
for _ in range(2000):
    port.send(random.randbytes(random.randrange(60, 9000)))
"""


def test_other_frames_on_a_link_change_nothing(weft, write):
    experiment = write({"topology": STAR, "workload": [flow("400MB")]})
    with star_under_way(weft, experiment) as (process, daemons):
        # With h1 stopped the run cannot end early, and nothing empties its ring.
        os.kill(daemons["h1"], signal.SIGSTOP)
        for pid in daemons.values():
            inside(pid, sys.executable, "-c", STRANGER)
        os.kill(daemons["h1"], signal.SIGCONT)
        output, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    assert virtual_part(output, "netns") == result_on(weft, "sim", "run", experiment)


def test_each_node_has_a_namespace_of_its_own_and_every_core(endless):
    process, daemons = endless
    everybody = [process.pid, *daemons.values()]
    assert len({Path(f"/proc/{pid}/ns/net").readlink() for pid in everybody}) == len(everybody)
    assert all(os.sched_getaffinity(pid) == os.sched_getaffinity(0) for pid in everybody)


@pytest.mark.parametrize(
    ("sent", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)],
)
def test_a_signal_to_weft_leaves_nothing(endless, sent, status):
    process, daemons = endless
    with leaving_nothing(daemons):
        # To the group, as a terminal sends Ctrl-C.
        os.killpg(process.pid, sent)
        assert process.wait(PATIENCE_S) == status


@pytest.mark.parametrize("index", range(STAR_NODES))
def test_a_dead_daemon_is_named_and_leaves_nothing(endless, index):
    process, daemons = endless
    node = sorted(daemons)[index]
    with leaving_nothing(daemons):
        os.kill(daemons[node], signal.SIGKILL)
        output, errors = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, output) == (3, "")
    assert f"the daemon of {node} was ended by signal 9" in errors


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


def test_32_ports_work_and_33_are_refused(weft, write):
    def star(hosts):
        workload = [{"kind": "permutation", "size": "20KB"}]
        return write({"topology": {"kind": "star", "hosts": hosts}, "workload": workload})

    assert len(same_on_both(weft, "run", star(32))["flows"]) == 32
    done = weft("run", star(33), "--on", "netns", status=3)
    assert "has 33 ports, and DPDK gives a process at most 32" in done.stderr


@pytest.mark.parametrize("daemon", ["weft-switchd", "weft-hostagent"])
def test_a_daemon_started_by_hand_points_to_weft(weft, daemon):
    program = weft.path.with_name(daemon)
    assert "--on netns" in run_program(program, "--help").stdout
    assert run_program(program).returncode == 2
