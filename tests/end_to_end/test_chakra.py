"""Chakra traces: published ones, ones whose times follow from arithmetic, and broken ones."""

import gzip
import json
import random
import shutil
import subprocess
import tarfile
from itertools import pairwise
from pathlib import Path

import pytest
from chakra_traces import (
    ALL_GATHER,
    ALL_REDUCE,
    ALL_TO_ALL,
    BARRIER,
    BROADCAST,
    COLLECTIVE,
    GATHER,
    METADATA,
    RECEIVE,
    REDUCE,
    REDUCE_SCATTER,
    SEND,
    collective,
    node,
    trace,
    write_traces,
)
from imported_fabrics import DATA
from netns_fabrics import STAR, same_on_both, write
from processes import needs_root
from pytest import approx

PUBLISHED = DATA / "chakra"
needs_traces = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs ../shared/data/chakra")

US = 1000
# A full packet has 4096 bytes of payload and 82 of overhead, at 100 Gb/s.
NS_PER_BYTE = 4178 / 4096 * 8 / 100


def replay(weft, ranks, status=0, pytorch=False, **keys):
    workload = write_traces(weft.folder, ranks, pytorch=pytorch) | keys
    return weft.run(workload, source="star", status=status)


def refusal(weft, path="run", **keys):
    workload = json.dumps([{"kind": "chakra", "path": path, **keys}])
    return weft("run", "star", f"--set=workload={workload}", status=2).stderr


def groups(*entries):
    listed = [{"pg_name": name, "ranks": ranks, "group_size": n} for name, ranks, n in entries]
    return node(100, METADATA, inputs=str([json.dumps(listed)]))


@needs_traces
@pytest.mark.parametrize("name", ["", "all_reduce", "all_reduce.5.et"])
def test_astra_sims_all_reduce_takes_as_long_as_the_same_collective_alone(weft, name):
    result = weft.run({"kind": "chakra", "path": str(PUBLISHED / name)})
    (alone,) = weft.run({"kind": "allreduce", "size": "1MiB"})["collectives"]
    (job,), (row,) = result["training"], result["collectives"]
    assert (row["ranks"], row["bytes"], row["wrong"]) == (8, 1 << 20, 0)
    assert job["step_time_ns"] == row["time_ns"] == alone["time_ns"]


@needs_traces
def test_pytorchs_lone_trace_is_replayed_by_every_rank(weft):
    path = str(PUBLISHED / "feeder_tests_trace.tar.gz")
    workload = {"kind": "chakra", "path": path, "ranks": ["h0", "h1"]}
    result = weft.run(workload, {"payload": "none"})
    # These sizes, and the sums of the durations, are from another decoder.
    gradients = [8_196_000, 31_502_336, 26_255_360, 26_550_272, 9_724_160]
    assert [(row["operation"], row["bytes"]) for row in result["collectives"]] == [
        ("broadcast", 212_480),
        ("broadcast", 424),
        *[("allreduce", size) for size in gradients],
    ]
    kernels_before = [89_997, 101_022, 118_863, 160_651, 287_527]
    for row, us in zip(result["collectives"][2:], kernels_before, strict=True):
        assert row["start_ns"] >= us * US
    (job,) = result["training"]
    assert job["compute_ns"] == approx(292_828 * US)
    assert job["compute_ns"] <= job["step_time_ns"] < (292_828 + 52_252) * US + 1e7
    assert "all 2 ranks replayed that" in result["findings"][0]["message"]
    assert "depends on 7 collectives that compute follows" in result["findings"][1]["message"]


def test_a_stream_runs_one_node_at_a_time_and_streams_overlap(weft):
    nodes = [node(1, us=30), node(2, us=20), node(3, us=40, stream=9), node(4, us=5, ctrl=[2])]
    (job,) = replay(weft, [nodes] * 2)["training"]
    assert job["step_time_ns"] == job["compute_ns"] == 55 * US


def test_a_gpu_that_waits_for_its_cpu_is_not_communicating(weft):
    # PyTorch's ctrl_deps name callers, which may be missing or in a cycle.
    launch = node(1, COLLECTIVE, us=70, is_cpu_op=True, ctrl=[1, 77])
    (job,) = replay(weft, [[node(2, us=10, after=[1]), launch]] * 2, pytorch=True)["training"]
    assert (job["cpu_ns"], job["compute_ns"]) == (70 * US, 10 * US)
    assert job["exposed_communication_ns"] == 0


@pytest.mark.parametrize(("pytorch", "start_us"), [(True, 80), (False, 0)])
def test_pytorchs_collectives_wait_for_the_kernels_before_them(weft, pytorch, start_us):
    nodes = [node(1, us=30), node(2, us=50), collective(3)]
    (row,) = replay(weft, [nodes] * 2, pytorch=pytorch)["collectives"]
    assert row["start_ns"] == start_us * US


def test_waiting_for_a_late_rank_is_not_exposed_communication(weft):
    size = 4 << 20
    result = replay(weft, [[node(1, us=us), collective(2, size, after=[1])] for us in (100, 900)])
    (job,), (row,) = result["training"], result["collectives"]
    assert (row["start_ns"], row["wait_ns"]) == (100 * US, 800 * US)
    assert row["start_ns"] + row["time_ns"] == approx(job["step_time_ns"])
    # The early rank's first half has gone ahead, so its link has only the second left to carry.
    assert 0.5 * size * NS_PER_BYTE < job["step_time_ns"] - 900 * US < 1.1 * size * NS_PER_BYTE
    assert job["waiting_ns"] + job["exposed_other_ns"] == approx(job["step_time_ns"] - 500 * US)
    assert 400 * US <= job["waiting_ns"] <= 400 * US + 0.3 * size * NS_PER_BYTE


def test_a_receiver_goes_on_when_the_data_has_come(weft):
    size = 2 << 20
    result = replay(
        weft,
        [
            [node(1, RECEIVE, comm_src=1, comm_size=size), node(2, us=50, after=[1])],
            [node(1, us=200), node(2, SEND, comm_dst=0, comm_size=size, after=[1])],
        ],
    )
    (job,), (flow,) = result["training"], result["flows"]
    assert (flow["from"], flow["to"], flow["start_ns"]) == ("h1", "h0", 200 * US)
    assert job["step_time_ns"] == approx(252 * US + size * NS_PER_BYTE, abs=US)


@needs_root
def test_lockstep_equals_the_simulation(weft):
    transfers = [
        node(3, SEND, comm_dst=1, comm_size=9000),
        node(3, RECEIVE, comm_src=0, comm_size=9000),
    ]
    ranks = [
        [node(1, us=us), collective(2, 50_000, after=[1]), transfer]
        for us, transfer in zip((10, 30), transfers, strict=True)
    ]
    workload = write_traces(weft.folder, ranks) | {"algorithm": "sharp"}
    result = same_on_both(weft, "run", write(weft, {"topology": STAR, "workload": [workload]}))
    assert (len(result["collectives"]), len(result["flows"])) == (1, 1)


def test_tags_match_transfers_out_of_order(weft):
    sends = [node(i, SEND, comm_dst=1, comm_size=1000 * i, comm_tag=i) for i in (1, 2)]
    receives = [node(i, RECEIVE, comm_src=0, comm_size=1000 * i, comm_tag=i) for i in (2, 1)]
    assert [flow["bytes"] for flow in replay(weft, [sends, receives])["flows"]] == [1000, 2000]


def test_every_operation_runs_in_the_order_of_its_group(weft):
    kinds = [ALL_REDUCE, REDUCE, ALL_GATHER, BROADCAST, ALL_TO_ALL, REDUCE_SCATTER, BARRIER]
    nodes = [collective(i, 4096, kind) for i, kind in enumerate(kinds)] + [collective(9, 1001)]
    rows = replay(weft, [nodes] * 4)["collectives"]
    assert [(row["operation"], row["bytes"], row["wrong"]) for row in rows] == [
        ("allreduce", 4096, 0),
        ("reduce", 4096, 0),
        ("allgather", 4 * 4096, 0),
        ("broadcast", 4096, 0),
        ("alltoall", 4096, 0),
        ("reducescatter", 4096, 0),
        ("barrier", 0, 0),
        ("allreduce", 1001, 0),
    ]
    for earlier, later in pairwise(rows):
        assert [rank["start_ns"] for rank in later["rank_times"]] == [
            rank["finish_ns"] for rank in earlier["rank_times"]
        ]


def test_a_group_has_the_ranks_that_use_its_name_or_that_pytorch_lists(weft):
    used = [[collective(1, pg_name=name)] for name in "aabbb"]
    assert [row["ranks"] for row in replay(weft, used)["collectives"]] == [2, 3]
    listed = [
        [groups(("7", ranks, len(ranks))), collective(1, pg_name="7")]
        for ranks in [[0, 1, 4], [0, 1, 4], [2, 3], [2, 3], [0, 1, 4]]
    ]
    assert [row["ranks"] for row in replay(weft, listed)["collectives"]] == [3, 2]


def test_a_lone_trace_runs_on_as_many_ranks_as_it_was_recorded_on(weft):
    result = replay(weft, [[groups(("0", [], 3)), collective(1, pg_name="0")]])
    assert result["collectives"][0]["ranks"] == 3


def test_operations_without_a_duration_are_timed_or_owned_up_to(weft):
    ranks = [[node(1, num_ops=10**9)]] * 2
    assert "num_ops" in replay(weft, ranks)["findings"][0]["message"]
    assert replay(weft, ranks, tflops=100)["training"][0]["step_time_ns"] == 10 * US


def test_ranks_that_wait_for_each_other_are_named(weft):
    ranks = [
        [collective(1, pg_name=first), collective(2, pg_name=second, after=[1])]
        for first, second in ("ab", "ba")
    ]
    result = replay(weft, ranks, status=1)
    (finding,) = result["findings"]
    assert finding["kind"] == "stalled"
    assert "h0 waits for collective 1 of process group a" in finding["message"]
    assert "which h1 has not reached; h1 waits" in finding["message"]
    assert result["training"][0]["step_time_ns"] is None


def test_the_path_is_relative_to_the_experiment_file(weft):
    (weft.folder / "study").mkdir()
    write_traces(weft.folder / "study", [[node(1, us=3)]] * 2)
    text = "topology: {kind: star, hosts: 2}\nworkload: [{kind: chakra, path: run}]\n"
    (weft.folder / "study" / "it.yaml").write_text(text)
    assert weft.json("run", "study/it.yaml")["training"][0]["ranks"] == 2


def test_compute_that_does_not_wait_for_a_collective_is_owned_up_to(weft):
    (finding,) = replay(weft, [[collective(1), node(2, us=50)]] * 2)["findings"]
    assert "depends on 1 collective that compute follows" in finding["message"]
    assert replay(weft, [[collective(1), node(2, us=50, after=[1])]] * 2)["findings"] == []


# Only the right order of ranks matches the transfer.
PACKED = [
    [node(1, us=7), node(2, SEND, comm_dst=2, comm_size=64, after=[1])],
    [node(1, us=1)],
    [node(1, RECEIVE, comm_src=0, comm_size=64)],
]


def pack(weft, form):
    (weft.folder / "in" / "traces").mkdir(parents=True)
    write_traces(weft.folder / "in" / "traces", PACKED)
    (weft.folder / "in" / "README").write_text("Three ranks.")
    return Path(shutil.make_archive(str(weft.folder / "all"), form, weft.folder / "in"))


@pytest.mark.parametrize("form", ["tar", "gztar", "zip"])
def test_an_archive_replays_as_its_files_do_unless_it_is_cut_short(weft, form):
    archive = pack(weft, form)
    packed = weft.run({"kind": "chakra", "path": archive.name}, source="star")
    assert packed["training"] == replay(weft, PACKED)["training"]
    archive.write_bytes(archive.read_bytes()[:150])
    assert f"{archive.name}: it cannot be unpacked" in refusal(weft, archive.name)


@pytest.mark.parametrize("suffix", [".et", ".et.gz"])
def test_a_gzipped_trace_replays(weft, suffix):
    (weft.folder / f"run.0{suffix}").write_bytes(gzip.compress(trace([node(1, us=7)])))
    (job,) = weft.run({"kind": "chakra", "path": "run"}, source="star")["training"]
    assert job["step_time_ns"] == 7 * US


GOOD = [node(1), collective(2, after=[1])]
BROKEN = {
    "empty": (b"", "it is empty"),
    "cut in a node": (trace(GOOD)[:-5], "cut short"),
    "cut between nodes": (trace(GOOD[:1]), "it lacks number 1 of the group of all ranks"),
    "text": (b"id,name,duration\n1,matmul,30\n" * 9, "another kind of file"),
    "json": (b'{"schema": "1.0.1", "nodes": []}', "it is JSON"),
    "cut gzip": (gzip.compress(trace(GOOD), mtime=0)[:-20], "it cannot be unpacked"),
    "zeros": (bytes(4096), "damaged"),
    "cycle": (trace([node(1, after=[2]), node(2, ctrl=[1]), node(3, after=[2])]), "in a cycle"),
    "dangling": (trace([node(1, after=[9])]), "depends on node 9"),
    "same id": (trace([node(1), node(1)]), "id of an earlier node"),
    "other size": (trace([collective(1, 8)]), "here the all-reduce of 8 bytes"),
    "other operation": (trace([collective(1, operation=REDUCE)]), "does not match"),
    "gather": (trace([collective(1, operation=GATHER)]), "comm_type 3"),
    "no size": (trace([node(1, COLLECTIVE, comm_type=0)]), "no comm_size"),
    "negative size": (trace([collective(1, -8)]), "comm_size of -8"),
    "endless": (trace([node(1, us=1 << 63)]), "over an hour"),
    "dimensions": (trace([collective(1, involved_dim=[1, 0])]), "involved_dim"),
    "no receive": (trace([*GOOD, node(3, SEND, comm_dst=0, comm_size=8)]), "has no receive"),
    "no peer": (trace([*GOOD, node(3, RECEIVE, comm_src=2, comm_size=8)]), "rank 2 as its peer"),
    "larger job": (trace([groups(("0", [], 4)), *GOOD]), "4 ranks, but there are 2 files"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_trace_is_refused_by_file_and_cause(weft, case):
    data, cause = BROKEN[case]
    write_traces(weft.folder, [GOOD])
    (weft.folder / "run.1.et").write_bytes(data)
    message = refusal(weft)
    assert "run.1.et: " in message
    assert cause in message


def test_files_that_make_no_whole_job_are_refused(weft):
    write_traces(weft.folder, [GOOD] * 3)
    assert "traces are run" in refusal(weft, "ran")
    assert "needs 3 hosts, but `ranks` lists 2" in refusal(weft, ranks=["h0", "h1"])
    (weft.folder / "run.1.et").rename(weft.folder / "other.0.et")
    assert "no file for rank 1" in refusal(weft)
    assert "other, run" in refusal(weft, ".")
    with tarfile.open(weft.folder / "both.tar", "w") as archive:
        for name in ("run.0.et", "other.0.et"):
            archive.add(weft.folder / name, name)
    assert "unpack it and name one of them: other, run" in refusal(weft, "both.tar")
    with (weft.folder / "other.0.et").open("wb") as sparse:
        sparse.truncate(2 << 30)
    assert "other.0.et: it is over 1GiB" in refusal(weft, "other")


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_with_random_damage_runs_or_is_refused(weft, seed):
    draw = random.Random(seed)
    nodes = [groups(("0", [0, 1], 2)), node(1, us=5), collective(2, 64, after=[1], pg_name="0")]
    workload = json.dumps([write_traces(weft.folder, [nodes] * 2)])
    for _ in range(15):
        data = bytearray(trace(nodes))
        data[draw.randrange(len(data))] = draw.randrange(256)
        (weft.folder / "run.1.et").write_bytes(data)
        command = [weft.path, "run", "star", f"--set=workload={workload}", "--json"]
        done = subprocess.run(command, cwd=weft.folder, capture_output=True, check=False)
        assert done.returncode == 0 or (done.returncode == 2 and b"run." in done.stderr), data
