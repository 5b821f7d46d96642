"""Workloads on a standing fabric: one after another, tuned live, paced, and interrupted."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from processes import PATIENCE_S, eventually, needs_root
from standing_fabrics import ENDLESS, standing, workload

pytestmark = needs_root

UNDER_FIRE = Path(__file__).resolve().parents[2] / "examples" / "allreduce-under-fire.yaml"
RING = workload({"kind": "allreduce", "algorithm": "ring", "size": 100_004})
RUN = ("run", "leaf-spine", "--on=standing")


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("runs"), "leaf-spine", "--metrics=none") as fabric:
        yield fabric


def assert_same_as_simulation(fabric, *arguments):
    results = fabric.json(*arguments, "--on=standing"), fabric.weft.json(*arguments)
    assert [result.pop("runtime") for result in results] == ["standing", "sim"]
    for result in results:
        del result["wall_s"]
    assert results[0] == results[1]


def test_one_workload_after_another_gives_the_simulations_result(fabric):
    assert_same_as_simulation(fabric, "run", UNDER_FIRE, "--set=workload.0.size=256KiB")
    assert_same_as_simulation(fabric, "run", "leaf-spine", RING)
    assert_same_as_simulation(fabric, "bench", "allreduce", "leaf-spine", "-b1K", "-e2K", "-g1")


def test_another_topology_is_refused(fabric):
    assert "topology" in fabric("run", "star", "--on=standing", RING, status=2).stderr


def test_a_paced_run_says_how_late_it_ran(fabric):
    # No machine keeps up with 100G in real time.
    result = fabric.json(*RUN, RING, "--slowdown=1", "--set=nic.timeout=1s")
    assert result["collectives"][0]["wrong"] == 0
    assert result["max_late_ns"] > 0
    assert "late" in [finding["kind"] for finding in result["findings"]]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_an_interrupted_run_leaves_the_fabric_usable(fabric, ending):
    with fabric.background(*RUN, workload(ENDLESS)) as run:
        fabric.await_activity("lockstep")
        run.send_signal(ending)
        assert run.wait(PATIENCE_S) != 0
    fabric.await_activity("idle")
    assert_same_as_simulation(fabric, "run", "leaf-spine", RING)
    assert "1 received" in fabric.exec("h0", "ping", "-c1", "h4")


def test_top_watches_and_set_tunes_a_steady_incast(tmp_path):
    incast = workload({"kind": "incast", "to": "h0", "senders": 2, "duration": "100s"})
    star = ("star", "--set=topology.hosts=3", "--set=switch={ecn: false, buffer: 2MiB}")
    with (
        standing(tmp_path, *star) as fabric,
        fabric.background("run", *star, "--on=standing", incast),
    ):
        eventually(lambda: fabric.count("pauses_sent") > 0)
        rows = fabric.json("top", "--interval=0.5")["ports"]
        assert (rows[0]["peer"], rows[0]["priority"]) == ("h0", 3)
        assert rows[0]["gbps"] == pytest.approx(100, rel=0.1)
        assert rows[0]["queue_bytes"] > 0
        assert fabric("top", "--count=2", "--interval=0.05").stdout.count("Gb/s") == 2
        assert fabric.count("ecn_marks") == 0

        fabric("set", "switch.ecn.enabled=true", "switch.ecn.kmin=10KB", "switch.ecn.kmax=50KB")
        eventually(lambda: fabric.count("ecn_marks", peer="h0") > 0)
        assert "set switch.ecn.kmin=10KB" in fabric.json("status")["changes"]


def test_top_shows_a_short_run_at_its_own_rate(fabric):
    flow = workload({"kind": "flow", "from": "h0", "to": "h1", "size": "2MB"})
    with fabric.background("top", "--json", "--interval=3") as top:
        while top.poll() is None:
            fabric(*RUN, flow)
        assert json.load(top.stdout)["ports"][0]["gbps"] > 80


def test_a_link_that_comes_up_during_a_run_loses_nothing(fabric):
    fabric("link", "leaf0", "spine1", "down")
    fabric("counters", "--clear")
    load = workload({**ENDLESS, "to": "h4"})
    with fabric.background(*RUN, load, "--set=nic.qps=16"):
        fabric.await_activity("lockstep")
        fabric("link", "leaf0", "spine1", "up")
        eventually(lambda: fabric.count("packets", node="spine1", peer="leaf1", priority=3) > 100)
        assert fabric.count("drops") == 0
    fabric.await_activity("idle")


def test_a_live_change_leaves_the_runs_own_loss(fabric):
    fault = "--set=faults=[{link: [h0, leaf0], loss: 0.01}]"
    with fabric.background(*RUN, workload(ENDLESS), fault):
        fabric.await_activity("lockstep")
        fabric("link", "h0", "leaf0", "rate=100G")
        fabric("counters", "--clear")
        eventually(lambda: fabric.count("link_drops") > 10)
    fabric.await_activity("idle")


def test_a_setting_that_a_live_one_would_override_is_refused_until_a_reset(fabric):
    fabric("set", "leaf0", "switch.ecn.kmin=10KB")
    own = (*RUN[:2], RING, "--set=switch.ecn.kmin=800KB")
    assert "weft set --reset" in fabric(*own, "--on=standing", status=2).stderr
    assert fabric.json("set", "--reset")["changes"] == []
    assert_same_as_simulation(fabric, *own)


def test_a_stopped_daemon_is_named_and_no_change_is_half_made(fabric):
    daemon = fabric.daemons()["spine1"]
    os.kill(daemon, signal.SIGSTOP)
    try:
        assert "spine1 does not answer" in fabric("link", "h0", "leaf0", "down", status=3).stderr
    finally:
        os.kill(daemon, signal.SIGCONT)
    status = [fabric.weft.path, "status", "--name", fabric.name]
    eventually(lambda: subprocess.run(status, capture_output=True, check=False).returncode == 0)
    assert_same_as_simulation(fabric, "run", "leaf-spine", RING)
