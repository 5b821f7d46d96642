"""Training steps, against the arithmetic of their schedules."""

import json
import random
import subprocess
import sys

import pytest
from conftest import ROOT
from netns_fabrics import same_on_both, write
from processes import needs_root
from pytest import approx

US = 1000
MIB = 1 << 20
# A full packet has 4096 bytes of payload and 82 of overhead, at 100 Gb/s.
NS_PER_BYTE = 4178 / 4096 * 8 / 100
PARTS = ["compute_ns", "exposed_communication_ns", "bubble_ns", "waiting_ns", "cpu_ns"]
# Four layers on four replicas. A layer's ring takes 128 us.
SMALL = {"layers": 4, "forward": "100us", "gradients": MIB, "bucket": MIB, "data": 4}


def ring_ns(size, ranks=4):
    return 2 * (ranks - 1) / ranks * size * NS_PER_BYTE


def run(weft, keys, settings=None, source="star", status=0):
    settings = {"payload": "none", **(settings or {})}
    return weft.run({"kind": "training", **keys}, settings, source=source, status=status)


def train(weft, keys, settings=None):
    (job,) = run(weft, keys, settings)["training"]
    assert sum(job[part] for part in PARTS) == approx(job["step_time_ns"])
    return job


def totals(job):
    rows = job["communication"]
    return {(row["traffic"], row["operation"]): (row["count"], row["bytes"]) for row in rows}


def test_without_overlap_all_of_the_all_reduce_is_exposed(weft):
    job = train(weft, SMALL | {"overlap": False, "bucket": "4MiB", "optimizer": "50us"})
    assert job["compute_ns"] == approx((4 * 300 + 50) * US)
    assert job["exposed_data_ns"] == approx(ring_ns(4 * MIB), rel=0.03)
    assert job["bubble_ns"] == 0


def test_a_slow_backward_pass_hides_all_buckets_but_the_last(weft):
    job = train(weft, SMALL | {"steps": 3})
    assert job["step_times_ns"] == approx([1200 * US + ring_ns(MIB)] * 3, rel=0.01)
    assert job["exposed_data_ns"] == approx(ring_ns(MIB), rel=0.1)


def test_a_bucket_goes_when_half_a_layer_has_filled_it(weft):
    job = train(weft, SMALL | {"layers": 1, "bucket": "512KiB"})
    assert job["exposed_data_ns"] == approx(ring_ns(MIB / 2), rel=0.15)


def test_behind_a_fast_backward_pass_buckets_queue(weft):
    job = train(weft, SMALL | {"backward": "20us"})
    assert job["step_time_ns"] == approx(420 * US + 4 * ring_ns(MIB), rel=0.03)
    assert job["waiting_ns"] < US


def test_gradients_are_reduced_once_for_all_microbatches(weft):
    job = train(weft, SMALL | {"microbatches": 3, "bucket": "1.5MiB"})
    assert totals(job) == {("data", "allreduce"): (3, 4 * MIB)}
    assert job["compute_ns"] == approx(3 * 1200 * US)


def test_a_sharded_step_hides_its_reduce_scatters_and_not_its_all_gathers(weft):
    job = train(weft, SMALL | {"sharded": True}, {"payload": "real"})
    exposed = {row["operation"]: row["exposed_ns"] for row in job["communication"]}
    half = ring_ns(MIB) / 2
    assert exposed == approx({"reducescatter": half, "allgather": 4 * half}, rel=0.15)


@pytest.mark.parametrize(("stages", "microbatches"), [(2, 1), (4, 2), (4, 8), (8, 5)])
def test_the_bubble_of_a_pipeline_is_not_called_communication(weft, stages, microbatches):
    keys = {"layers": stages, "forward": "10ms", "gradients": MIB, "activations": 8, "data": 1}
    job = train(weft, keys | {"pipeline": stages, "microbatches": microbatches, "steps": 2})
    turns = microbatches + stages - 1
    assert job["step_time_ns"] == approx(turns * 30e6, rel=1e-3)
    assert job["bubble_ns"] / job["step_time_ns"] == approx((stages - 1) / turns, rel=1e-3)
    assert job["exposed_communication_ns"] < 1e-3 * job["step_time_ns"]


def test_activations_cross_the_fabric_between_stages(weft):
    keys = {"layers": 3, "forward": "100us", "gradients": 0, "activations": MIB}
    result = run(weft, keys | {"pipeline": 3, "data": 1}, {"payload": "real"})
    pairs = [(flow["from"], flow["to"]) for flow in result["flows"]]
    assert sorted(pairs) == [("h0", "h1"), ("h1", "h0"), ("h1", "h2"), ("h2", "h1")]
    hop = MIB * NS_PER_BYTE + 2.3 * US
    assert result["training"][0]["step_time_ns"] == approx(900 * US + 4 * hop, rel=0.002)


def test_tensor_ranks_share_the_compute_and_stop_four_times_a_layer(weft):
    job = train(weft, SMALL | {"layers": 2, "data": 1, "tensor": 4, "activations": MIB})
    assert job["compute_ns"] == approx(2 * 300 * US / 4)
    assert job["exposed_tensor_ns"] == approx(8 * ring_ns(MIB), rel=0.1)


def test_a_bucket_in_the_background_is_not_charged_for_the_tensor_traffic(weft):
    keys = {"data": 2, "tensor": 2, "activations": MIB, "gradients": 8192, "bucket": 4096}
    job = train(weft, SMALL | keys)
    assert job["exposed_data_ns"] < 10 * US
    assert job["exposed_tensor_ns"] == approx(16 * ring_ns(MIB, 2), rel=0.1)


def test_all_four_kinds_together_move_what_the_split_says(weft):
    keys = {"layers": 2, "forward": "20us", "activations": 4096, "experts_per_token": 2}
    keys |= {"gradients": 16_000, "expert_gradients": 64_000, "microbatches": 3}
    keys |= {"tensor": 2, "pipeline": 2, "expert": 2}
    assert totals(train(weft, keys, {"topology.hosts": 16, "payload": "real"})) == {
        # Eight groups of each kind, whose one layer has four collectives for a microbatch.
        ("tensor", "allreduce"): (96, 96 * 4096),
        ("expert", "alltoall"): (96, 96 * 8192),
        ("pipeline", "send"): (48, 48 * 4096),
        ("data", "allreduce"): (4 + 8, 4 * 8000 + 8 * 16_000),
    }


def test_late_launches_count_as_waiting_and_the_common_launch_as_communication(weft):
    keys = SMALL | {"layers": 1, "gradients": 8, "steps": 20}
    job = train(weft, keys, {"collectives.launch_time": "1ms"})
    assert (job["exposed_data_ns"], job["waiting_ns"]) == approx((1e6, 0), abs=20 * US)
    job = train(weft, keys, {"collectives.start_jitter": "1ms"})
    # The latest of four is on average 4/5 of the way.
    assert job["waiting_ns"] == approx(0.8e6, rel=0.15)
    assert job["exposed_data_ns"] < 20 * US


@pytest.mark.parametrize(
    ("model", "layers", "parameters", "embeddings"),
    [
        ("gpt2", 12, 124e6, (50_257 + 1024) * 768),
        ("bert-large", 24, 335e6, (30_522 + 512) * 1024),
        ("llama3-8b", 32, 8.03e9, 2 * 128_256 * 4096),
        ("llama3-70b", 80, 70.6e9, 2 * 128_256 * 8192),
        ("gpt3-175b", 96, 175e9, 50_257 * 12_288),
        ("mixtral-8x7b", 32, 46.7e9, 2 * 32_000 * 4096),
    ],
)
def test_a_models_gradients_add_up_to_its_published_size(
    weft, model, layers, parameters, embeddings
):
    # The plan says what would be sent. A dead link spares the sending.
    dead = {"faults": [{"at": "0us", "link": ["h0", "switch0"], "state": "down"}]}
    keys = {"model": model, "data": 2, "bucket": "64GiB"}
    (job,) = run(weft, keys, dead, status=1)["training"]
    assert job["name"] == f"{model}, {layers} layers"
    assert totals(job)["data", "allreduce"][1] / 2 + embeddings == approx(parameters, rel=0.005)


def test_a_models_compute_follows_from_its_operations(weft):
    job = train(weft, {"model": "gpt3-175b", "data": 1, "tflops": 150})
    # Narayanan et al.'s count for a layer, without recomputation: 72 s h^2 (1 + s / 6h).
    operations = 96 * 72 * 2048 * 12_288**2 * (1 + 2048 / (6 * 12_288))
    assert job["step_time_ns"] == approx(operations / 150e3)


@pytest.mark.parametrize("seed", range(12))
def test_any_split_finishes_with_right_data_and_parts_that_add_up(weft, seed):
    draw = random.Random(seed)
    keys = {name: draw.randint(1, 3) for name in ("tensor", "pipeline", "microbatches", "steps")}
    keys |= {"expert": draw.randint(1, 2), "layers": draw.randint(3, 4), "data": 4}
    keys |= {name: draw.random() < 0.5 for name in ("overlap", "sharded")}
    for name in ("gradients", "expert_gradients", "activations", "bucket"):
        keys[name] = draw.randint(2000, 9000)
    keys |= {"forward": f"{draw.randint(0, 20)}us", "algorithm": draw.choice(["ring", "sharp"])}
    settings = {"topology.hosts": 36, "payload": "real", "collectives.start_jitter": "3us"}
    job = train(weft, keys | {"compare": False}, settings)
    each = int(keys["forward"][:-2]) * 3 * US * keys["layers"] * keys["microbatches"]
    assert job["compute_ns"] == approx(each / keys["tensor"] / keys["pipeline"], rel=1e-5)


def test_a_communicator_takes_one_group_of_a_switch_and_falls_back_once(weft):
    keys = SMALL | {"tensor": 2, "activations": 64, "algorithm": "sharp", "compare": False}
    result = run(weft, keys | {"gradients": "64KiB", "bucket": "16KiB"}, {"sharp.groups": 1})
    rows = [row for row in result["collectives"] if row["requested_algorithm"] == "sharp"]
    assert [row["algorithm"] for row in rows] == ["sharp"] * 8 + ["ring"] * 8
    assert [finding["kind"] for finding in result["findings"]] == ["fallback"]


def test_a_dead_link_ends_the_run_and_says_who_waits(weft):
    dead = {"faults": [{"at": "2ms", "link": ["h1", "switch0"], "state": "down"}]}
    result = run(weft, SMALL | {"steps": 3}, dead, status=1)
    (job,) = result["training"]
    assert (len(job["step_times_ns"]), job["step_time_ns"]) == (1, None)
    stalls = [one["message"] for one in result["findings"] if one["kind"] == "stalled"]
    assert len(stalls) == 2
    assert "h0 and 3 more wait for collective 5 of the data group of rank 0" in stalls[0]
    assert result["collectives"][-1]["start_ns"] is None


def spine_dies(at, **more):
    return {
        "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 2},
        "switch.reconvergence": "50us",
        "sharp.rebuild_time": "100us",
        "faults": [{"at": at, "node": "spine0", "state": "down"}],
        "payload": "real",
        **more,
    }


# Each of three steps computes for 300 us, and then reduces for over 20 us.
ONE_BUCKET = SMALL | {"layers": 1, "gradients": "256KiB", "steps": 3, "algorithm": "sharp"}
ONE_BUCKET |= {"compare": False}


def test_a_tree_that_breaks_in_mid_step_costs_that_step_its_restart(weft):
    calm = run(weft, ONE_BUCKET, spine_dies("1s"))
    alone = calm["collectives"][0]["time_ns"]
    result = run(weft, ONE_BUCKET, spine_dies("310us"))
    (job,), rows = result["training"], result["collectives"]
    assert [row["wrong"] for row in rows] == [0] * 3
    assert [row["checksum"] for row in rows] == [row["checksum"] for row in calm["collectives"]]
    lost = (10 + 50 + 100) * US
    assert (rows[0]["start_ns"], rows[0]["wait_ns"]) == (300 * US, 0)
    assert {rank["start_ns"] for rank in rows[0]["rank_times"]} == {300 * US}
    assert [row["time_ns"] for row in rows] == approx([lost + alone, alone, alone], abs=US)
    assert job["step_times_ns"] == approx([300 * US + row["time_ns"] for row in rows], abs=US)
    assert job["exposed_data_ns"] == approx(alone + lost / 3, abs=US)
    assert [finding["kind"] for finding in result["findings"]].count("restart") == 1


@needs_root
def test_lockstep_equals_the_simulation_in_both_runs_of_a_split_job(weft):
    keys = {"layers": 2, "forward": "20us", "activations": 4096, "gradients": 64_000, "steps": 2}
    keys |= {"tensor": 2, "pipeline": 2, "microbatches": 2, "algorithm": "sharp"}
    experiment = {
        "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 4},
        "collectives": {"start_jitter": "2us"},
        "workload": [{"kind": "training", **keys}],
    }
    result = same_on_both(weft, "run", write(weft, experiment))
    assert result["training"][0]["speedup"] > 0
    assert {row["algorithm"] for row in result["collectives"]} == {"ring", "sharp"}


def test_a_job_that_loses_its_last_tree_shows_what_ran_after_that(weft):
    result = run(weft, ONE_BUCKET, spine_dies("400us", **{"sharp.switches": ["spine0"]}))
    first, later = result["training"][0]["communication"]
    assert (first["algorithm"], first["count"], first["fallback"]) == ("sharp", 1, None)
    assert (later["algorithm"], later["count"]) == ("ring", 2)
    assert "spine0 failed at 400us" in later["fallback"]
    assert [row["wrong"] for row in result["collectives"]] == [0] * 3
    assert [finding["kind"] for finding in result["findings"]] == ["fallback"]


def test_a_late_launch_is_waiting_in_a_collective_that_could_be_rebuilt_too(weft):
    settings = spine_dies("1s", **{"collectives.start_jitter": "1ms"})
    job = train(weft, ONE_BUCKET | {"gradients": 8}, settings)
    assert job["exposed_data_ns"] < 20 * US < 300 * US < job["waiting_ns"]


def test_what_slows_every_bucket_is_told_once(weft):
    keys = SMALL | {"algorithm": "sharp", "compare": False}
    findings = run(weft, keys, {"sharp.alu_rate": "10Gbps"})["findings"]
    assert [finding["kind"] for finding in findings] == ["slow-alu"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "it needs a model"),
        ({"model": "gpt-5"}, "gpt2"),
        (SMALL | {"tensor": 2}, "activations"),
        (SMALL | {"tokens": 2}, "name one"),
        (SMALL | {"tflops": 300}, "name one"),
        ({"model": "gpt2", "tflops": "40%"}, "is a percentage"),
        ({"model": "gpt2", "bucket": 25}, "is too low"),
        ({"model": "gpt2", "tensor": 3}, "does not divide the 8 hosts"),
        ({"model": "gpt2", "data": 9}, "9 hosts, but the fabric has 8"),
        ({"model": "gpt2", "expert": 2}, "has no experts"),
        ({"model": "mixtral-8x7b", "expert": 4, "data": 6}, "6 data-parallel replicas"),
        (SMALL | {"baseline": "direct"}, "baseline: direct is the all-to-all's"),
        ({"model": "gpt2", "pipeline": 4, "layers": 2}, "needs a layer"),
        ({"model": "gpt3-175b", "bucket": "1KB"}, "more than 100000 collectives"),
    ],
)
def test_a_job_that_cannot_run_is_refused(weft, keys, words):
    workload = json.dumps([{"kind": "training", **keys}])
    assert words in weft("run", "star", f"--set=workload={workload}", status=2).stderr


def test_the_speedup_is_that_of_a_second_run(weft):
    keys = SMALL | {"forward": "0us", "bucket": "4MiB", "data": 8}
    ring, sharp = train(weft, keys), train(weft, keys | {"algorithm": "sharp"})
    assert (ring["speedup"], sharp["baseline"]) == (None, "ring")
    assert sharp["baseline_step_time_ns"] == ring["step_time_ns"]
    assert sharp["speedup"] == approx(2 * 7 / 8, rel=0.05)
    assert train(weft, keys | {"algorithm": "sharp", "compare": False})["speedup"] is None
    slower = train(weft, keys | {"baseline": "sharp"})
    assert slower["speedup"] == approx(1 / sharp["speedup"])


def test_auto_is_compared_with_the_best_that_hosts_can_do(weft):
    keys = SMALL | {"layers": 1, "forward": "0us", "data": 8, "bucket": "16KiB"}
    job = train(weft, keys | {"algorithm": "auto"})
    assert (job["communication"][0]["algorithm"], job["baseline"]) == ("sharp", "auto-hosts")
    barred = train(weft, keys | {"algorithm": "auto"}, {"sharp.groups": 0})
    assert job["baseline_step_time_ns"] == barred["step_time_ns"]
    assert barred["step_time_ns"] < train(weft, keys)["step_time_ns"] / 2


def test_the_second_run_is_named_by_both_of_its_algorithms(weft):
    keys = SMALL | {"kind": "training", "tensor": 2, "activations": 4096}
    keys |= {"algorithm": "tree", "tensor_algorithm": "sharp"}
    text = weft("run", "star", f"--set=workload={json.dumps([keys])}").stdout
    assert "Run again with tree (ring for tensors)" in text


def test_the_summary_the_sweep_and_the_report_show_the_step(weft, browser):
    keys = SMALL | {"kind": "training", "algorithm": "sharp", "bucket": "64KiB"}
    flags = ["star", f"--set=workload={json.dumps([keys])}", "--set=payload=none"]
    text = weft("run", *flags, "-o", "out").stdout
    (job,) = json.loads((weft.folder / "out" / "result.json").read_text())["training"]
    assert f"a step takes {job['step_time_ns'] / 1e6:.3f} ms" in text
    assert f"a speedup of {job['speedup']:.2f}" in text
    assert len(text.splitlines()) < 20
    assert "step_time_ns" in (weft.folder / "out" / "training.csv").read_text()
    table = weft("sweep", *flags, "--vary=workload.0.overlap=true,false").stdout
    assert f"{job['step_time_ns'] / 1e3:.2f}" in table
    assert "exposed_communication (us)" in table
    cells = browser.open(weft.folder / "out" / "report.html").texts("#training td")
    assert cells[:3] == ["training, 4 layers", "4", "1"]
    assert float(cells[8]) == approx(job["speedup"], abs=0.01)


def test_the_example_gains_from_the_switches_on_both_fabrics(weft):
    command = [sys.executable, ROOT / "examples" / "training.py", "--weft", weft.path]
    command += ["--layers=1", "--tokens=2048"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    speedups = {line.split()[0]: float(line.split()[-1]) for line in lines[1:]}
    # No step can gain more than its all-reduce: 2(n-1)/n, over 16 hosts or over 4 servers.
    assert 1.2 < speedups["leaf-spine"] < 2 * 15 / 16
    assert 1.1 < speedups["rail-only"] < 2 * 3 / 4
