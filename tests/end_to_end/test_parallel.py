"""Threads and MPI ranks change nothing but the wall time."""

import json
import os
import resource
import shutil
import subprocess

import pytest
from conftest import ROOT, timeless

EXPERIMENT = """\
topology: {kind: fat-tree, k: 4}
switch: {buffer: 1MiB, ecn: {kmin: 20KB, kmax: 200KB}}
workload:
  - {kind: permutation, size: 300KB}
  - {kind: incast, to: h15, senders: 7, size: 300KB}
  - {kind: allreduce, algorithm: sharp, size: 256KiB}
faults: [{at: 10us, link: [edge0, agg0], loss: 0.01}]
"""
RUN = ("run", "e.yaml", "--pcap", "h0,h15,core3")
SWEEP = ("sweep", "e.yaml", "--vary", "nic.cc=none,dcqcn,hpcc", "--repeat", "2")


@pytest.fixture(autouse=True)
def experiment(weft):
    (weft.folder / "e.yaml").write_text(EXPERIMENT)


@pytest.fixture
def mpirun(weft):
    if not (shutil.which("mpirun") and weft.path.with_name("libweft-mpi.so").exists()):
        pytest.skip("needs Open MPI, and a build that found it")

    def launch(ranks, *arguments, status=0):
        flags = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        flags += ["--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]
        launcher = ["mpirun", *flags, "-n", str(ranks)]
        return weft(
            *arguments, status=status, launcher=launcher, stdin=subprocess.DEVNULL, timeout=120
        )

    return launch


def contents(folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert {"ports.csv", "port_series.csv", "core3.pcapng"} <= files.keys()
    return files | {"result.json": timeless(files["result.json"])}


def test_threads_write_the_same_folder(weft):
    weft(*RUN, "-o", "alone")
    for threads in (2, 5, 64):
        weft(*RUN, "--threads", threads, "-o", threads)
        assert contents(weft.folder / str(threads)) == contents(weft.folder / "alone")


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (2, 1), (3, 2)])
def test_ranks_write_the_same_folder_and_print_once(weft, mpirun, ranks, threads):
    alone = weft(*RUN, "--json", "-o", "alone")
    shared = mpirun(ranks, *RUN, "--json", "--threads", threads, "-o", "shared")
    assert timeless(shared.stdout) == timeless(alone.stdout)
    assert contents(weft.folder / "shared") == contents(weft.folder / "alone")


def test_ranks_serve_one_run_after_another(weft, mpirun):
    bench = ("bench", "allreduce", "rail-only", "-b", "4K", "-e", "64K", "-f", "16", "--json")
    bench += ("--algorithms", "ring,hierarchical-sharp", "--repeat", "2", "--set", "nic.cc=hpcc")
    assert timeless(mpirun(2, *bench).stdout) == timeless(weft(*bench).stdout)


def test_ranks_find_the_same_deadlock(weft, mpirun):
    run = ("run", ROOT / "examples" / "pfc-deadlock.yaml", "--json")
    result = timeless(mpirun(2, *run, status=1).stdout)
    assert result == timeless(weft(*run, status=1).stdout)
    assert "deadlock" in [finding["kind"] for finding in result["findings"]]


def test_ranks_share_the_runs_of_a_sweep_out(weft, mpirun):
    alone = weft.json(*SWEEP, "-o", "alone")
    shared = json.loads(mpirun(3, *SWEEP, "--json", "-o", "shared").stdout)
    assert shared["combinations"] == alone["combinations"]
    assert "holds 6 of the 6 runs" in weft(*SWEEP, "-o", "shared").stderr


def test_a_rank_that_sees_other_files_fails_its_runs_of_a_sweep(weft, mpirun):
    (weft.folder / "elsewhere").mkdir()
    (weft.folder / "elsewhere" / "e.yaml").write_text(EXPERIMENT + "data_seed: 2\n")
    second = (":", "-n", 1, "--wdir", weft.folder / "elsewhere", weft.path, *SWEEP)
    assert "it sees other files" in mpirun(1, *SWEEP, *second, status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--set", "topology.k=3"), "use an even number"),
        (("--on", "netns"), "mpirun is for a simulation"),
    ],
)
def test_bad_input_is_reported_once(mpirun, arguments, message):
    assert mpirun(2, "run", "e.yaml", *arguments, status=2).stderr.count(message) == 1


def test_ranks_with_different_command_lines_are_refused(weft, mpirun):
    second = (":", "-n", 1, weft.path, "run", "e.yaml", "--set", "seed=2")
    assert "different command lines" in mpirun(1, "run", "e.yaml", *second, status=2).stderr


def test_a_failure_on_another_rank_ends_the_run_with_its_reason(weft, mpirun):
    # MPI's own shared memory is a file too, which must fit.
    run = ("run", "e.yaml", "--pcap", "h15", "--set", "workload.1.size=3MB")
    second = (":", "-n", 1, "prlimit", f"--fsize={16 << 20}", weft.path, *run)
    done = mpirun(1, *run, *second, status=3)
    assert "rank 1" in done.stderr
    assert "h15.pcapng" in done.stderr


def test_a_build_without_mpi_refuses_to_be_one_of_several_ranks(weft):
    alone = shutil.copy(weft.path, weft.folder)
    done = subprocess.run(
        [alone, "run", "e.yaml"],
        cwd=weft.folder,
        env=os.environ | {"OMPI_COMM_WORLD_SIZE": "2"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (3, "")
    assert "install the package weft-mpi, or libopenmpi-dev" in done.stderr


def test_a_script_under_mpirun_can_run_weft_alone(weft, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")
    monkeypatch.setenv("WEFT_NO_MPI", "1")
    assert weft.json("run", "e.yaml")["totals"]["data_packets"] > 0


def test_threads_that_cannot_start_are_named(weft):
    def limit():
        # A thread's stack takes this many addresses, so a few fit and not all.
        resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, 64 << 20))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    command = [weft.path, "run", "e.yaml", "--threads", "200"]
    done = subprocess.run(
        command, cwd=weft.folder, preexec_fn=limit, capture_output=True, text=True, check=False
    )
    assert done.returncode == 3
    assert "200 threads have only 1 of the cores" in done.stderr
    assert "cannot start 200 threads" in done.stderr


@pytest.mark.parametrize("arguments", [("0",), ("257",), ("2", "--on", "netns")])
def test_threads_that_make_no_sense_are_refused(weft, arguments):
    assert "--threads" in weft("run", "e.yaml", "--threads", *arguments, status=2).stderr


def test_a_run_that_cannot_fit_is_refused_and_its_advice_works(weft):
    def run(*settings):
        # 8 ranks hold an input and an output of 128 MiB each, which is the whole limit.
        workload = "workload=[{kind: allreduce, algorithm: sharp, size: 128MiB}]"
        return subprocess.run(
            [weft.path, "run", "leaf-spine", "--set", workload, *settings],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
            capture_output=True,
            text=True,
            check=False,
        )

    refused = run()
    assert refused.returncode == 3
    assert "2.0 GiB" in refused.stderr
    assert "--set payload=none" in refused.stderr
    assert run("--set", "payload=none").returncode == 0
