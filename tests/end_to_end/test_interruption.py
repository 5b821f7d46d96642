"""Ctrl-C keeps what has finished, marked as partial, on every runtime."""

import contextlib
import json
import os
import re
import signal
import subprocess

import pytest
from netns_fabrics import flow, running
from processes import PATIENCE_S, needs_root
from standing_fabrics import standing, workload

STAR = ("star", "--set=topology.hosts=3")
SHORT = flow("20KB", to="h2")
INTERRUPTED = 128 + signal.SIGINT


def beside_a_flow_of(duration):
    return workload(SHORT, {"kind": "flow", "from": "h1", "to": "h2", "duration": duration})


@contextlib.contextmanager
def interrupted(weft, *arguments):
    """Sends Ctrl-C as a terminal does, once the block has waited for its moment."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = (weft.path, *arguments, "--out", "out")
    with running(*words, cwd=weft.folder, start_new_session=True, **pipes) as process:
        yield process
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == INTERRUPTED, errors


def await_progress(process, label=""):
    for line in process.stderr:
        shown = re.search(f"{label}: .* done at (.*) ms", line)
        if shown and float(shown[1]) > 0.02:
            return
    raise AssertionError("it ended by itself")


def kept(weft):
    result = json.loads((weft.folder / "out/result.json").read_text())
    assert result["partial"] is True
    assert [one["kind"] for one in result["findings"] if one["kind"] != "late"] == ["interrupted"]
    return result


def flows_until_ctrl_c(weft, *flags):
    with interrupted(weft, "run", *STAR, beside_a_flow_of("1000s"), *flags) as process:
        await_progress(process)
    result = kept(weft)
    assert result["ports"] == []
    short, endless = result["flows"]
    assert short["fct_ns"] < result["simulated_ns"]
    assert (endless["fct_ns"], endless["goodput_gbps"]) == (None, None)
    return short


def finished_flow(weft):
    return weft.json("run", *STAR, beside_a_flow_of("100us"))["flows"][0]


@pytest.mark.parametrize(
    "flag", ["--threads=1", "--threads=2", pytest.param("--on=netns", marks=needs_root)]
)
def test_a_flow_that_finished_has_its_exact_time(weft, flag):
    assert flows_until_ctrl_c(weft, flag) == finished_flow(weft)


@needs_root
def test_a_standing_fabric_gives_what_finished_and_stays_usable(weft):
    with standing(weft.folder, *STAR) as fabric:
        on_it = ("--on=standing", f"--name={fabric.name}")
        assert flows_until_ctrl_c(weft, *on_it) == finished_flow(weft)
        assert flows_until_ctrl_c(weft, *on_it, "--slowdown=20000")["bytes"] == 20_000
        whole = weft.json("run", *STAR, beside_a_flow_of("100us"), *on_it)
        assert (whole["partial"], whole["flows"][0]) == (False, finished_flow(weft))


def test_timeout_may_send_its_signal_twice(weft):
    words = ("timeout", "1000", weft.path, "run", *STAR, beside_a_flow_of("1000s"), "-o", "out")
    with running(*words, cwd=weft.folder, stderr=subprocess.PIPE) as timeout:
        try:
            await_progress(timeout)
        finally:
            timeout.send_signal(signal.SIGALRM)
        timeout.communicate(timeout=PATIENCE_S)
    assert kept(weft)["flows"][0] == finished_flow(weft)


def test_the_report_says_that_it_is_partial(weft, browser):
    flows_until_ctrl_c(weft)
    text = "".join(browser.open(weft.folder / "out/report.html").texts("main"))
    assert "Partial" in text
    assert "1 of 2" in text


def test_bench_keeps_the_sizes_that_it_has_done(weft):
    sweep = ("bench", "allreduce", *STAR, "-c", "0", "-b", "64", "-f", "32768")
    with interrupted(weft, *sweep, "-e", "64G") as process:
        await_progress(process, "64GiB")
    result = kept(weft)
    assert "2 of 3 sizes" in result["findings"][0]["message"]
    assert result["collectives"][:4] == weft.json(*sweep, "-e", "2M")["collectives"]
    assert [row["time_ns"] for row in result["collectives"][4:]] == [None, None]
    assert result["speedups"][-1]["speedup"] is None


def test_a_size_that_some_algorithms_did_not_finish_has_no_winner(weft):
    # Chunks so small keep the switches busy long after the hosts' algorithms are done.
    sweep = ("bench", "allreduce", *STAR, "-c", "0", "-b", "256M", "-e", "256M")
    slow = ("--set=sharp={chunk: 64, slots: 1}", "--algorithms=ring,tree,sharp")
    with interrupted(weft, *sweep, *slow) as process:
        await_progress(process, "sharp 256MiB")
    result = kept(weft)
    assert [row["time_ns"] is None for row in result["collectives"]] == [False, False, True]
    assert (result["winners"][0]["algorithm"], result["crossovers"]) == (None, [])


def test_a_rank_whose_start_was_still_to_come_has_none(weft):
    items = workload(
        {"kind": "barrier"}, {"kind": "flow", "from": "h0", "to": "h1", "duration": "99s"}
    )
    late = "--set=collectives.stragglers={hosts: [h2], delay: 100s}"
    with interrupted(weft, "run", *STAR, items, late) as process:
        await_progress(process)
    (barrier,) = kept(weft)["collectives"]
    assert [rank["start_ns"] for rank in barrier["rank_times"]] == [0, 0, None]
    assert barrier["wait_ns"] is None


@pytest.mark.parametrize(
    "command",
    [("run", *STAR, workload(SHORT)), ("bench", "allreduce", *STAR, "-b", "1M", "-e", "1M")],
    ids=["run", "bench"],
)
def test_a_repeat_keeps_its_whole_seeds(weft, command):
    # With a large fabric's worth of work in each, the seeds take far longer than the signal.
    slow = (*command, "--set=topology.hosts=64", "--set=payload=none")
    if command[0] == "run":
        slow += ("--set=workload=[{kind: permutation, size: 2MB}]",)
    with interrupted(weft, *slow, "--repeat=1000") as process:
        last_of_first_seed = "of fabric time took" if command[0] == "run" else " float32 "
        assert any(last_of_first_seed in line for line in process.stdout)
    result = json.loads((weft.folder / "out/result.json").read_text())
    seeds = len(result["repeat"]["seeds"])
    assert result["partial"] is True
    assert f"{seeds} of 1000 seeds" in result["findings"][0]["message"]
    assert result["repeat"] == weft.json(*slow, f"--repeat={seeds}")["repeat"]
