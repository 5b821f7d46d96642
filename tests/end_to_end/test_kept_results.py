"""A result survives a full disk, a reader that leaves, and a later run; and its folder reruns."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml
from conftest import timeless
from netns_fabrics import flow, running
from processes import PATIENCE_S, eventually, needs_root
from standing_fabrics import ENDLESS, workload

RUN = ("run", "leaf-spine", workload(flow("1MB")))
BENCH = ("bench", "reduce", "star", "-b", "1 K", "-e", "4K", "-d", "int32", "-o", "max", "-r", "2")
SWEEP = ("sweep", *RUN[1:], "--vary", "nic.cc=none,hpcc")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def rerun(weft, folder):
    """By the command with which its experiment opens."""
    first_line = (folder / "experiment.yaml").read_text().partition("\n")[0]
    words = shlex.split(first_line.partition(": weft ")[2])
    words[words.index("experiment.yaml")] = folder / "experiment.yaml"
    return timeless(weft.json(*words))


@pytest.mark.parametrize(
    "command",
    [
        (*RUN, "--set=faults=[{link: [h0, leaf0], loss: 1%}]", "--repeat=2", "--metrics=drops"),
        (*BENCH, "--algorithms=sharp,ring", "--repeat=2"),
    ],
    ids=["run", "bench"],
)
def test_a_folder_says_how_to_get_its_result_again(weft, command):
    first = timeless(weft.json(*command, "--out", "out"))
    again = rerun(weft, weft.folder / "out")
    # These quote the command line.
    for result in (first, again):
        result.pop("sweep", None)
    assert again == first


def test_a_folder_reruns_after_it_has_moved_and_its_inputs_have_gone(weft):
    inputs = weft.folder / "in"
    inputs.mkdir()
    (inputs / "flows.csv").write_text("from,to,bytes\nh0,h1,5000\n")
    (inputs / "sizes.txt").write_text("1000 0\n9000 100\n")
    poisson = {"kind": "poisson", "sizes": "in/sizes.txt", "duration": "10us"}
    command = ("leaf-spine", workload({"kind": "file", "path": "in/flows.csv"}, poisson))
    first = weft.json("run", *command, "-o", "out")
    assert len(first["flows"]) > 1
    weft("sweep", *command, "--case", "only", "-o", "swept")
    shutil.rmtree(inputs)
    weft("run", "out/experiment.yaml", "--set=seed=2", "-o", "out")
    moved = (weft.folder / "out/earlier-1").rename(weft.folder / "elsewhere")
    (swept,) = weft.folder.glob("swept/runs/*")
    assert rerun(weft, moved) == rerun(weft, swept) == timeless(first)


def test_a_long_list_is_kept_no_longer_than_it_was_written(weft):
    flows = [flow("1KB") | {"start": f"{1 + index}us"} for index in range(1001)]
    flows[7]["priority"] = 1
    (weft.folder / "e.yaml").write_text(json.dumps({"topology": "leaf-spine", "workload": flows}))
    first = weft.json("run", "e.yaml", "-o", "out")
    kept = yaml.safe_load((weft.folder / "out/experiment.yaml").read_text())["workload"]
    assert [set(item) for item in kept] == [set(item) for item in flows]
    assert rerun(weft, weft.folder / "out") == timeless(first)


def test_no_capture_is_overwritten_or_left_beside_another_result(weft):
    weft(*RUN, "--pcap", "h0")
    first = (weft.folder / "h0.pcapng").read_bytes()
    weft(*RUN, "--pcap", "h0", "--set=workload.0.size=1KB")
    assert (weft.folder / "earlier-1/h0.pcapng").read_bytes() == first
    assert len((weft.folder / "h0.pcapng").read_bytes()) < len(first)

    weft(*RUN, "--pcap", "h0", "-o", "out")
    out = weft.folder / "out"
    (out / "tcpdump.pcapng").write_bytes(first)
    weft(*RUN, "-o", "out")
    assert set(out.glob("**/*.pcapng")) == {out / "earlier-1/h0.pcapng", out / "tcpdump.pcapng"}
    weft.folder = out
    assert "add -o DIR" in weft(*RUN, "--pcap", "h0", status=2).stderr


@pytest.mark.parametrize("command", [["run"], ["bench", "barrier"]], ids=["run", "bench"])
def test_the_users_own_experiment_is_not_replaced_by_the_resolved_one(weft, command):
    source = weft.folder / "experiment.yaml"
    source.write_text("topology: {kind: leaf-spine}\n")
    assert "would replace" in weft(*command, source.name, "--out", ".", status=2).stderr
    assert list(weft.folder.iterdir()) == [source]


def test_an_earlier_result_stays_in_place_if_the_next_run_is_killed(weft):
    weft(*RUN, "-o", "out")
    out = weft.folder / "out"
    before = files_in(out)
    with running(weft.path, "run", "star", workload(ENDLESS), "-o", out):
        eventually((out / "incomplete-1/experiment.yaml").exists)
    assert files_in(out) == before


def test_commands_that_share_a_folder_each_keep_a_whole_result(weft):
    commands = [[weft.path, *RUN, f"--set=seed={seed}", "-o", "out"] for seed in range(6)]
    processes = [subprocess.Popen(each, cwd=weft.folder) for each in commands]
    assert [process.wait(PATIENCE_S) for process in processes] == [0] * 6
    seeds = []
    for result in weft.folder.glob("out/**/result.json"):
        seeds.append(json.loads(result.read_text())["seed"])
        assert f"\nseed: {seeds[-1]}\n" in result.with_name("experiment.yaml").read_text()
    assert sorted(seeds) == list(range(6))


@pytest.mark.parametrize("command", [RUN, BENCH], ids=["run", "bench"])
def test_without_room_the_result_is_printed_and_the_earlier_one_stays(weft, command):
    first = weft.json(*command, "--out", "out")
    before = files_in(weft.folder / "out")
    # A report carries Chart.js, which alone is larger.
    done = weft(
        *command, "--out", "out", "--json", launcher=["prlimit", "--fsize=100000"], status=3
    )
    assert re.search(r"cannot write \S+report.html: File too large; make room", done.stderr)
    assert "is in out/incomplete-1" in done.stderr
    assert files_in(weft.folder / "out") == before
    kept = (weft.folder / "out/incomplete-1/result.json").read_text()
    assert timeless(done.stdout) == timeless(kept) == timeless(first)


@needs_root
@pytest.mark.parametrize("command", [RUN, (*RUN, "--pcap=h0"), BENCH, SWEEP])
def test_a_full_disk_is_named(weft, command):
    (weft.folder / "disk").mkdir()
    mounted = 'mount -t tmpfs -o size=64k full disk && exec "$@"'
    launcher = ["unshare", "--mount", "sh", "-c", mounted, "-"]
    done = weft(*command, "--out", "disk/out", launcher=launcher, status=3)
    assert "No space left on device; make room" in done.stderr


@pytest.mark.parametrize(
    "command", [(*RUN, "--repeat=2"), BENCH, SWEEP], ids=["run", "bench", "sweep"]
)
def test_the_folder_is_written_though_nobody_reads_the_output(weft, command):
    # So that each has something to say on standard error before its own result is whole.
    weft(*command, "--out", "out")
    (weft.folder / "out/result.json").unlink()
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as nobody:
        words = [weft.path, *command, "--out", "out"]
        done = subprocess.run(words, cwd=weft.folder, stdout=nobody, stderr=nobody, check=False)
    assert done.returncode == 3
    assert json.loads((weft.folder / "out/result.json").read_text())["partial"] is False
