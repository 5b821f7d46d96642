"""Unmodified programs run across the fabric on the kernel's soft-RoCE, through `weft exec`."""

import itertools
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from conftest import ROOT
from processes import PATIENCE_S, eventually, is_running, needs_root
from standing_fabrics import STAR, standing

pytestmark = needs_root

TWO_LEAVES = ROOT / "examples/soft-roce.yaml"
ONE_RXE_HOST = (*STAR, "--set=hosts={default: builtin, h0: rxe}", "--slowdown=1")
# Its logarithm to base two is 2.58, which rounds to 3.
SLOWDOWN = 6
DOUBLINGS = 3
# perftest gives up if it loses the CPU at the wrong moment while it measures the CPU's clock.
UNCALIBRATED = "Correlation coefficient"
PORTS = itertools.count(20000)


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("rxe"), TWO_LEAVES, f"--slowdown={SLOWDOWN}") as up:
        yield up


def on_h0(fabric, *command):
    return fabric.background("exec", "h0", "--", *command)


def words_for(fabric, *command):
    return [fabric.weft.path, "exec", "--name", fabric.name, "h0", "--", *command]


def bytes_through_the_spine(fabric):
    return fabric.count("wire_bytes", node="spine0")


def run_pair(fabric, server, client, is_listening, attempts=4):
    """Returns what the client printed, and how many bytes crossed between the leaves."""
    before = bytes_through_the_spine(fabric)
    with fabric.background("exec", "h1", "--", *map(str, server)) as process:
        eventually(lambda: process.poll() is not None or is_listening())
        with on_h0(fabric, *map(str, client)) as peer:
            output, errors = (text.decode() for text in peer.communicate(timeout=PATIENCE_S))
        assert peer.returncode == 0 or UNCALIBRATED in errors, output + errors
        errors += process.communicate(timeout=PATIENCE_S)[1].decode()
    if UNCALIBRATED in errors and attempts > 1:
        return run_pair(fabric, server, client, is_listening, attempts - 1)
    assert (process.returncode, peer.returncode) == (0, 0), output + errors
    return output, bytes_through_the_spine(fabric) - before


def run_meeting_over_tcp(fabric, *command):
    port = next(PORTS)
    command = (*command, "-p", port)
    return run_pair(
        fabric,
        command,
        (*command, "h1"),
        lambda: fabric.exec("h1", "ss", "-Hltn", f"sport = {port}"),
    )


@pytest.mark.parametrize(("transport", "size"), [("rc", 10000), ("uc", 10000), ("ud", 2048)])
def test_pingpong(fabric, transport, size):
    program = (f"ibv_{transport}_pingpong", "-g", 1, "-s", size, "-n", 20, "--events", "--chk")
    output, crossed = run_meeting_over_tcp(fabric, *program)
    assert f"{2 * 20 * size} bytes in" in output
    assert "GID ::ffff:10.0.0.2" in output
    assert crossed > 2 * 20 * size


def test_rping_validates_what_it_reads_and_writes(fabric):
    options = ("-a", "10.0.0.2", "-C", 10, "-S", 5000, "-V")
    output, crossed = run_pair(
        fabric,
        ("rping", "-s", *options),
        ("rping", "-c", "-v", *options),
        lambda: "LISTEN" in fabric.exec("h1", "rdma", "resource", "show", "cm_id"),
    )
    assert re.findall(r"ping data: rdma-ping-(\d+):", output) == [str(n) for n in range(10)]
    assert crossed > 2 * 10 * 5000


@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("verb", ["write", "read", "send", "atomic"])
def test_perftest(fabric, verb, measure):
    size = 8 if verb == "atomic" else 16384
    sizing = () if verb == "atomic" else ("-s", size)
    output, crossed = run_meeting_over_tcp(fabric, f"ib_{verb}_{measure}", "-n", 30, *sizing)
    row = re.search(rf"^ {size} +30 +\S+ +\S+ +\s*(\S+)", output, re.MULTILINE)
    assert float(row[1]) > 0, output
    assert crossed > 30 * size


def test_the_host_has_its_name_address_and_device(fabric):
    script = "hostname; getent ahostsv4 leaf1; ip -oneline address show fabric0; ibv_devinfo -v"
    output = fabric.exec("h1", "sh", "-c", script)
    assert output.split()[:2] == ["h1", "10.0.0.4"]
    assert re.findall(r"inet6? \S+", output) == ["inet 10.0.0.2/8"]
    assert re.search(r"active_mtu:\s+4096", output)
    assert re.search(r"GID\[ +1\]:\s+::ffff:10.0.0.2, RoCE v2", output)


def test_ack_timeouts_are_in_the_fabrics_time(fabric):
    program = fabric.weft.folder / "ack_timeout"
    source = Path(__file__).with_name("ack_timeout.cpp")
    compiler = ["g++", "-std=c++20", source, "-o", program, "-lrdmacm", "-libverbs"]
    subprocess.run(compiler, check=True)

    def timeouts(*prefix):
        return list(map(int, fabric.exec("h0", *prefix, program, "10.0.0.1", 0, 14, 30).split()))

    *asked, managed = timeouts("env", "-u", "LD_PRELOAD")
    assert asked == [0, 14, 30]
    assert timeouts() == [0, 14 + DOUBLINGS, 31, managed + DOUBLINGS]


def test_streams_are_binary_and_apart(fabric):
    data = random.Random(1).randbytes(3_000_000)
    command = words_for(fabric, "sh", "-c", "cat; echo apart >/dev/stderr; exit 7")
    done = subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE_S, check=False)
    assert (done.returncode, done.stderr) == (7, b"apart\n")
    assert done.stdout == data


def test_statuses_are_the_shells(fabric):
    fabric.exec("h0", "no-such-program", status=127)
    fabric.exec("h0", "/etc/passwd", status=126)
    fabric.exec("h0", "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
    with on_h0(fabric, "yes") as process:
        process.stdout.close()
        assert process.wait(PATIENCE_S) == 128 + signal.SIGPIPE


def test_the_environment_and_the_files_are_the_machines(fabric, monkeypatch):
    monkeypatch.setenv("ODD", "a b\n$c")
    for text in ("first", "second, longer"):
        (fabric.weft.folder / "in").write_text(text)
        fabric.exec("h0", "sh", "-c", 'cat in >out; printf %s "$ODD" >>out')
        assert (fabric.weft.folder / "out").read_text() == text + "a b\n$c"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_passes_input_that_nobody_reads(fabric, sent):
    script = f"trap 'exit 9' {sent.value}; echo; while :; do sleep 0.1; done"
    with (
        Path("/dev/zero").open() as endless,
        subprocess.Popen(
            words_for(fabric, "sh", "-c", script), stdin=endless, stdout=subprocess.PIPE
        ) as process,
    ):
        process.stdout.readline()
        process.send_signal(sent)
        assert process.wait(PATIENCE_S) == 9


def test_under_nohup_a_hangup_is_not_passed_on(fabric):
    script = "trap 'exit 1' HUP; trap 'exit 15' TERM; echo; while :; do sleep 0.1; done"
    command = ["nohup", *words_for(fabric, "sh", "-c", script)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_S) == 15


def test_a_command_that_nobody_reads_holds_up_no_other(fabric):
    with on_h0(fabric, "yes") as stalled:
        stalled.stdout.readline()
        assert len(fabric.exec("h0", "head", "-c", 2_000_000, "/dev/zero")) == 2_000_000


def test_a_daemon_stays_and_a_killed_clients_command_does_not(fabric):
    def state_of(pid):
        return fabric.exec("h0", "sh", "-c", f"cat /proc/{pid}/comm || :")

    daemon = int(fabric.exec("h0", "sh", "-c", "(sleep 1; echo late; exec sleep 1000) & echo $!"))
    with on_h0(fabric, "sh", "-c", "echo $$; exec sleep 1000") as process:
        command = int(process.stdout.readline())
        assert state_of(command)
    eventually(lambda: not state_of(command))
    eventually(lambda: state_of(daemon) == "sleep\n")


def test_a_terminal_has_its_size_and_keys(fabric):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (31, 97))
    modes = termios.tcgetattr(theirs)
    script = 'stty size </dev/tty; read -r line; echo "got $line"; exec sleep 1000'
    seen = b""

    def expect(text):
        nonlocal seen
        while text not in seen:
            seen += os.read(ours, 1024)

    with subprocess.Popen(
        [
            "setsid",
            "--ctty",
            *words_for(fabric, "timeout", "--foreground", "120", "sh", "-c", script),
        ],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    ) as process:
        os.close(theirs)
        expect(b"31 97\r\n")
        os.write(ours, b"\x1a")
        expect(b"^Z")
        os.write(ours, b"abx\x7fc\r")
        expect(b"got abc\r\n")
        os.write(ours, b"\x03")
        assert process.wait(PATIENCE_S) == 128 + signal.SIGINT
    assert termios.tcgetattr(ours) == modes
    os.close(ours)


def descendants(pid):
    """By id, with each one's name."""
    found = {}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            found |= {child: Path(f"/proc/{child}/comm").read_text().strip(), **descendants(child)}
    return found


@pytest.mark.parametrize("end", ["down", "weft-rxe", "daemon"])
def test_no_guest_outlives_its_host(tmp_path, end):
    with standing(tmp_path, *ONE_RXE_HOST) as fabric, on_h0(fabric, "cat") as client:
        daemon = fabric.daemons()["h0"]
        processes = {daemon: "daemon", **descendants(daemon)}
        assert len(processes) >= 3
        client.stdin.write(b"\n")
        client.stdin.flush()
        client.stdout.readline()
        if end == "down":
            fabric("down")
        else:
            os.kill(next(pid for pid, name in processes.items() if name == end), signal.SIGKILL)
        eventually(lambda: not any(map(is_running, processes)))
        assert client.wait(PATIENCE_S) == 128 + signal.SIGKILL
    assert not fabric.folder.exists()


def test_doctor_names_the_way_that_hosts_take(weft, fabric):
    (check,) = (each for each in weft.json("doctor")["checks"] if each["name"] == "rxe")
    children = descendants(fabric.daemons()["h0"])
    commands = "".join(Path(f"/proc/{pid}/cmdline").read_text() for pid in children)
    accelerator = re.search(r"-accel\0(kvm|tcg)", commands)
    assert check["ok"]
    assert check["way"] == (accelerator[1] if accelerator else "kernel")


def test_without_the_guest_up_and_doctor_name_the_script(weft):
    weft.path = shutil.copytree(weft.path.parent, weft.folder / "bin") / "weft"
    if any(each.get("way") == "kernel" for each in weft.json("doctor")["checks"]):
        pytest.skip("this kernel's own rxe works, so no guest is needed")
    assert "scripts/guest" in weft("up", *ONE_RXE_HOST, "--name=no-guest", status=3).stderr
    assert re.search(r"NO +rxe .*\n.*Fix: .*scripts/guest", weft("doctor").stdout)
