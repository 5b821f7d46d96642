"""What a sweep keeps: after a change, a crash or an interruption."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from processes import eventually

EXPERIMENT = """\
topology: {kind: star, hosts: 4}
payload: none
workload: [{kind: flow, from: h0, to: h1, size: 4KB}]
"""
SWEEP = ("sweep", "e.yaml", "-o", "out")
# The second run would take minutes.
ENDLESS = (*SWEEP, "--json", "-j", "1", "--vary", "workload.0.size=1KB,1000GB,2KB")


@pytest.fixture(autouse=True)
def experiment(weft):
    (weft.folder / "e.yaml").write_text(EXPERIMENT)


def folders(weft, result):
    return [
        weft.folder / "out" / run["folder"] for c in result["combinations"] for run in c["runs"]
    ]


def stamps(paths):
    """A run that is done again has another wall time."""
    return [(path / "result.json").read_text() for path in paths]


def is_running(process):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    return False


def has_worked(process):
    return int(Path(f"/proc/{process}/stat").read_text().split()[13]) > 1


def children_of(process):
    listing = ["ps", "-o", "pid=", "--ppid", str(process.pid)]
    return [
        int(word)
        for word in subprocess.run(listing, capture_output=True, check=False).stdout.split()
    ]


@contextlib.contextmanager
def in_the_endless_run(weft):
    """The sweep, in a process group of its own, and the id of its child."""

    def second_child():
        # The first may outlast the making of its folder, but it has written far more.
        if not list(weft.folder.glob("out/runs/" + "?" * 16)):
            return None
        child = max(children_of(sweep), default=0)
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            written = Path(f"/proc/{child}/io").read_text().split()[3]
            return child if int(written) < 100 and is_running(child) else None
        return None

    with subprocess.Popen(
        [weft.path, *ENDLESS],
        cwd=weft.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as sweep:
        try:
            yield sweep, eventually(second_child)
        finally:
            sweep.kill()


def test_a_rerun_does_only_what_is_missing(weft):
    first = weft.json(*SWEEP, "--vary", "nic.mtu=1024,4096")
    before = stamps(folders(weft, first))
    # The same two experiments in other words, a third, and a second seed of each.
    flags = ["--vary", "nic.mtu=1KiB,4KiB,512", "--repeat", "2", "--metrics", "data_packets"]
    second = weft.json(*SWEEP, *flags)
    assert (first["reused_runs"], second["reused_runs"]) == (0, 2)
    assert stamps(folders(weft, second)[0:4:2]) == before
    packets = [one["metrics"]["data_packets"]["samples"] for one in second["combinations"]]
    assert packets == [[4, 4], [1, 1], [8, 8]]
    assert weft.json(*SWEEP, *flags) == {**second, "reused_runs": 6}
    assert json.loads((weft.folder / "out" / "earlier-1" / "result.json").read_text()) == first


def test_equal_combinations_share_a_run(weft):
    one, other = folders(weft, weft.json(*SWEEP, "--vary", "topology.link.rate=100G,100Gbps"))
    assert one == other


def test_a_changed_experiment_or_program_is_run_again(weft):
    def reused():
        return weft.json(*SWEEP, "--vary", "seed=1")["reused_runs"]

    assert reused() == 0
    (weft.folder / "e.yaml").write_text(EXPERIMENT + "# A remark changes nothing.\n")
    assert reused() == 1
    (weft.folder / "e.yaml").write_text(EXPERIMENT + "switch: {latency: 1ns}\n")
    assert reused() == 0
    weft.path = shutil.copy(weft.path, weft.folder / "another")
    assert reused() == 1
    with weft.path.open("ab") as program:
        program.write(b"\0")
    assert reused() == 0
    weft.path.unlink()


@pytest.mark.parametrize(
    ("item", "text"),
    [
        ("{kind: file, path: input}", "from,to,size\nh0,h1,%d\n"),
        ("{kind: poisson, sizes: input, duration: 5us, from: [h0]}", "%d 100\n"),
    ],
)
def test_a_changed_file_of_the_workload_is_run_again(weft, item, text):
    folder = weft.folder / "elsewhere"
    folder.mkdir()
    (folder / "e.yaml").write_text(f"topology: {{kind: star, hosts: 4}}\nworkload: [{item}]\n")

    def reused_and_sizes(size):
        (folder / "input").write_text(text % size)
        # Neither the length nor the date gives a change away.
        os.utime(folder / "input", (0, 0))
        result = weft.json("sweep", "elsewhere/e.yaml", "-o", "out", "--vary", "seed=1")
        run = json.loads(stamps(folders(weft, result))[0])
        return result["reused_runs"], {flow["bytes"] for flow in run["flows"]}

    found = [reused_and_sizes(size) for size in (1000, 1000, 2000, 1000)]
    assert found == [(0, {1000}), (1, {1000}), (0, {2000}), (1, {1000})]


@pytest.mark.parametrize("command", [["sweep", "--vary", "seed=1,2"], ["run", "--repeat", "2"]])
def test_a_pipe_is_refused_where_several_runs_would_read_it(weft, command):
    os.mkfifo(weft.folder / "pipe")
    done = weft(*command, "e.yaml", "--set", "workload=[{kind: file, path: pipe}]", status=2)
    assert "pipe: several runs must each read it" in done.stderr


def test_a_sweep_leaves_its_own_inputs_where_they_are(weft):
    weft("run", "e.yaml", "-o", "out")
    before = sorted((weft.folder / "out").iterdir())
    replay = "b={workload: [{kind: file, path: out/flows.csv}]}"
    assert (
        "would replace flows.csv" in weft(*SWEEP, "--case", "a", "--case", replay, status=2).stderr
    )
    done = weft("sweep", "out/experiment.yaml", "-o", "out", "--case", "a", status=2)
    assert "would move experiment.yaml" in done.stderr
    assert sorted((weft.folder / "out").iterdir()) == before


def test_a_damaged_run_is_done_again(weft):
    flags = [*SWEEP, "--vary", "seed=1..5"]
    first = weft.json(*flags)
    paths = folders(weft, first)
    (paths[0] / "flows.csv").unlink()
    os.truncate(paths[1] / "result.json", 100)
    os.truncate(paths[2] / "sweep-run.json", 100)
    paths[3].rename(paths[3].with_suffix(".partial"))
    assert weft.json(*flags) == {**first, "reused_runs": 1}
    assert sorted((weft.folder / "out" / "runs").iterdir()) == sorted(paths)
    assert weft.json(*flags)["reused_runs"] == 5


def test_ctrl_c_leaves_no_child_and_keeps_what_finished(weft):
    with in_the_endless_run(weft) as (sweep, child):
        assert "another sweep" in weft(*SWEEP, "--vary", "seed=1", status=2).stderr
        os.killpg(sweep.pid, signal.SIGINT)
        result = json.loads(sweep.communicate(timeout=60)[0])
    assert sweep.returncode == 128 + signal.SIGINT
    assert not is_running(child)
    assert [one["status"] for one in result["combinations"]] == ["done", "not-run", "not-run"]
    assert weft.json(*SWEEP, "--vary", "workload.0.size=1KB,2KB")["reused_runs"] == 1


def test_a_killed_sweep_takes_its_children_along_and_keeps_what_finished(weft):
    with in_the_endless_run(weft) as (sweep, child):
        sweep.kill()
        sweep.wait()
        flags = ["--vary", "workload.0.size=1KB,2KB"]
        fresh = weft.json("sweep", "e.yaml", *flags, "-o", "fresh")
        assert weft.json(*SWEEP, *flags) == {**fresh, "reused_runs": 1}
        eventually(lambda: not is_running(child))


def test_as_many_runs_as_j_allows_go_on_at_once(weft):
    flags = ["sweep", "e.yaml", "-j", "3", "--set=workload.0.size=1000GB", "--vary", "seed=1..5"]
    with subprocess.Popen([weft.path, *flags], cwd=weft.folder) as sweep:
        try:
            # Then each has used the processor, long after the last could have been started.
            eventually(lambda: sum(map(has_worked, children_of(sweep))) >= 3)
            assert len(children_of(sweep)) == 3
        finally:
            sweep.kill()


def test_a_run_that_is_killed_loses_only_itself(weft):
    with in_the_endless_run(weft) as (sweep, child):
        os.kill(child, signal.SIGKILL)
        rows = json.loads(sweep.communicate(timeout=60)[0])["combinations"]
    assert sweep.returncode == 3
    assert [one["status"] for one in rows] == ["done", "failed", "done"]
    assert "signal 9" in rows[1]["reason"]
    assert len(list((weft.folder / "out" / "runs").iterdir())) == 2


def test_a_run_that_runs_out_of_memory_loses_only_itself(weft):
    settings = ["--set", "payload=real", "--set", "workload=[{kind: allreduce, size: 8}]"]
    done = subprocess.run(
        [weft.path, *SWEEP, *settings, "--json", "--vary", "workload.0.size=256MiB,1KiB"],
        cwd=weft.folder,
        capture_output=True,
        timeout=600,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20)),
    )
    assert done.returncode == 3, done.stderr
    rows = json.loads(done.stdout)["combinations"]
    assert [one["status"] for one in rows] == ["failed", "done"]
    assert "memory" in rows[0]["reason"]
