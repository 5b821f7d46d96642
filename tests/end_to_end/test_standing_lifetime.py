"""Standing fabrics come up, stand side by side, and leave nothing behind however they end."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from processes import PATIENCE_S, eventually, is_running, needs_root
from standing_fabrics import ENDLESS, STAR, Fabric, standing, workload


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def processes_of(fabric):
    return [int(pid) for pid in output_of("pgrep", "-f", str(fabric.folder)).split()]


def assert_nothing_is_left(fabric):
    assert not fabric.folder.exists()
    assert processes_of(fabric) == []


def with_daemons_replaced(tmp_path, script):
    """A fabric whose switches run a script."""
    fabric = Fabric(tmp_path)
    (tmp_path / "weft-hostagent").symlink_to(fabric.weft.path.with_name("weft-hostagent"))
    (tmp_path / "weft-switchd").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "weft-switchd").chmod(0o755)
    fabric.weft.path = Path(shutil.copy(fabric.weft.path, tmp_path))
    return fabric


@needs_root
def test_two_fabrics_stand_side_by_side(tmp_path):
    with standing(tmp_path, *STAR) as one, standing(tmp_path, *STAR, "--set=ports=memif") as other:
        assert one.json("status")["metrics"] != other.json("status")["metrics"]
        message = one.weft("counters", status=2).stderr
        assert one.name in message and other.name in message
        switch = one.json("status")["nodes"][-1]["name"]
        one("link", "h0", switch, "down")
        one.exec("h0", "ping", "-c1", "-W0.2", "h1", status=1)
        one("down")
        assert "1 received" in other.exec("h0", "ping", "-c1", "h1")


@needs_root
def test_down_ends_all_that_exec_started(tmp_path):
    with standing(tmp_path, *STAR) as fabric:
        fabric.exec("h1", "iperf3", "--server", "--daemon")
        daemon = str(fabric.daemons()["h1"])
        server = int(eventually(lambda: output_of("pgrep", "-x", "-P", daemon, "iperf3")))
    assert not is_running(server)
    assert_nothing_is_left(fabric)
    assert fabric.json("status", status=3)["ready"] is False
    assert fabric.json("down")["removed"] is False


@needs_root
def test_a_killed_daemon_ends_a_run_with_its_name(tmp_path):
    with standing(tmp_path, *STAR) as fabric:
        with fabric.background("run", *STAR, "--on=standing", workload(ENDLESS)) as run:
            fabric.await_activity("lockstep")
            os.kill(fabric.daemons()["h1"], signal.SIGKILL)
            assert run.wait(PATIENCE_S) == 3
            assert b"h1" in run.stderr.read()
        states = [node["state"] for node in fabric.json("status", status=3)["nodes"]]
        assert states == ["up", "dead", "up"]
        assert "h1" in fabric("exec", "h1", "--", "true", status=3).stderr
    assert_nothing_is_left(fabric)


@needs_root
@pytest.mark.parametrize("down_first", [True, False])
def test_up_works_again_after_a_kill(tmp_path, down_first):
    with standing(tmp_path, *STAR) as fabric:
        daemons = list(fabric.daemons().values())
        supervisor = int(output_of("ps", "-o", "ppid=", "-p", str(daemons[0])))
        for pid in [*daemons, supervisor] if down_first else [supervisor]:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not any(map(is_running, [*daemons, supervisor])))
        assert "weft down" in fabric("status", status=3).stderr
        if down_first:
            fabric("down")
            assert_nothing_is_left(fabric)
        fabric("up", *STAR)
        assert "1 received" in fabric.exec("h0", "ping", "-c1", "h1")
    assert_nothing_is_left(fabric)


@needs_root
def test_up_shows_why_a_daemon_failed_and_leaves_nothing(tmp_path):
    fabric = with_daemons_replaced(tmp_path, "echo out of luck; exit 5")
    message = fabric("up", *STAR, status=3).stderr
    assert "out of luck" in message and "exited with status 5" in message
    assert_nothing_is_left(fabric)


@needs_root
def test_an_interrupted_up_leaves_nothing(tmp_path):
    fabric = with_daemons_replaced(tmp_path, "sleep 600")
    with fabric.background("up", *STAR) as up:
        eventually(lambda: len(processes_of(fabric)) == 4)
        up.send_signal(signal.SIGINT)
        assert up.wait(PATIENCE_S) == 128 + signal.SIGINT
    assert_nothing_is_left(fabric)


@needs_root
def test_a_metrics_address_that_is_taken_fails_up(tmp_path):
    fabric = Fabric(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert address in fabric("up", *STAR, "--metrics", address, status=3).stderr
    eventually(lambda: not processes_of(fabric))
    assert_nothing_is_left(fabric)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("up", "bad.yaml"), "bad.yaml:3"),
        (("up", "star", "--name", "A/b"), "cannot name a fabric"),
        (("up", "star", "--slowdown", "nan"), "from 1 to"),
        (("up", "star", "--metrics", "9464"), "an IPv4 address and a port"),
        (("run", "star", "--slowdown", "10"), "--on standing"),
        (("bench", "leaf-spine"), "the operation is missing"),
        (("bench", "allreduce"), "FILE is missing"),
    ],
)
def test_bad_usage_is_refused_with_the_fix(weft, arguments, message):
    (weft.folder / "bad.yaml").write_text(
        "topology: {kind: leaf-spine}\nswitch:\n  ecn: {kmin: 9MB}\n"
    )
    assert message in weft(*arguments, status=2).stderr


@needs_root
def test_doctor_tries_things_and_names_what_is_missing(weft):
    checks = {check["name"]: check["ok"] for check in weft.json("doctor")["checks"]}
    assert all(checks[name] for name in ("sim", "daemons", "namespaces", "veth", "tun"))
    weft.path = Path(shutil.copy(weft.path, weft.folder))
    lacks = {row["command"]: row["lacks"] for row in weft.json("doctor")["commands"]}
    assert lacks["weft up --on netns"] == ["daemons"]
    assert lacks["weft run --on sim"] == []
