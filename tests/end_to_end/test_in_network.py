"""Switches that compute: what they gain, what limits them, and what happens when they fail."""

import socket
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from netns_fabrics import same_on_both, write
from processes import needs_root
from test_capture import frames

MIB = 2**20
# A chunk of 4,096 bytes on a link of 100 Gb/s, with its headers and its immediate.
CHUNK_NS = (4096 + 86) * 0.08
GOODPUT = 4096 / CHUNK_NS
OPERATIONS = ["allreduce", "reduce", "broadcast", "reducescatter", "allgather", "barrier"]
NO_PAYLOAD = {"payload": "none"}
SPINES = {"topology": {"kind": "leaf-spine", "leaves": 4, "spines": 2, "hosts_per_leaf": 2}}
BEST_EFFORT = {"sharp.policy": "best-effort"}


def job(size=MIB, kind="allreduce", algorithm="sharp", **more):
    return {
        "kind": kind,
        "algorithm": algorithm,
        **({} if kind == "barrier" else {"size": size}),
    } | more


def only(result):
    (collective,) = result["collectives"]
    return collective


def kinds(result):
    return {finding["kind"] for finding in result["findings"]}


def switches(collective):
    return {each["node"] for each in collective["switches"]}


def on_star(weft, item, settings=None, hosts=8):
    return weft.run(item, NO_PAYLOAD | {"topology.hosts": hosts} | (settings or {}), source="star")


def down(node, at="20us"):
    return {"node": node, "at": at, "state": "down"}


@pytest.mark.parametrize("ranks", [4, 8, 16, 32, 64])
def test_the_speedup_on_one_switch_is_that_of_the_bytes(weft, ranks):
    ring, sharp = (
        only(on_star(weft, job(16 * MIB, algorithm=name), hosts=ranks))
        for name in ("ring", "sharp")
    )
    assert sharp["fallback"] is None
    assert ring["time_ns"] / sharp["time_ns"] == pytest.approx(2 * (ranks - 1) / ranks, rel=0.05)


@pytest.mark.parametrize(
    ("kind", "tensors"),
    [("allreduce", 1), ("reduce", 1), ("broadcast", 1), ("reducescatter", 1), ("allgather", 7 / 8)],
)
def test_each_operation_keeps_its_busiest_link_full(weft, kind, tensors):
    result = on_star(weft, job(8 * MIB, kind))
    bound = tensors * 8 * MIB / GOODPUT
    assert bound < only(result)["time_ns"] < 1.05 * bound
    assert not kinds(result)


def test_a_barrier_is_one_way_to_the_switch_and_back(weft):
    assert only(on_star(weft, job(kind="barrier")))["time_ns"] == pytest.approx(
        2 * (1000 + 86 * 0.08), abs=20
    )


@pytest.mark.parametrize("slots", [1, 2, 4])
def test_too_few_slots_carry_one_window_each_round_trip(weft, slots):
    result = on_star(weft, job(4 * MIB), {"sharp.slots": slots})
    round_trip = 2 * (1000 + CHUNK_NS)
    assert only(result)["time_ns"] == pytest.approx(1024 / slots * round_trip, rel=0.02)
    assert only(result)["switches"][0]["peak_slots"] <= slots
    assert kinds(result) == {"few-slots"}


@pytest.mark.parametrize(("hosts", "gbps"), [(8, 200), (8, 400), (16, 400)])
def test_a_slow_alu_takes_every_operand_at_its_rate(weft, hosts, gbps):
    result = on_star(weft, job(4 * MIB), {"sharp.alu_rate": f"{gbps}Gbps"}, hosts)
    assert only(result)["time_ns"] == pytest.approx(hosts * 4 * MIB * 8 / gbps, rel=0.02)
    assert kinds(result) == {"slow-alu"}


def test_jobs_share_a_switchs_alu(weft):
    halves = [job(4 * MIB, ranks=[f"h{first + i}" for i in range(4)]) for first in (0, 4)]
    result = on_star(weft, halves, {"sharp.alu_rate": "400Gbps"})
    slower = max(each["time_ns"] for each in result["collectives"])
    assert slower == pytest.approx(8 * 4 * MIB * 8 / 400, rel=0.02)
    assert kinds(result) == {"slow-alu"}


@pytest.mark.parametrize(
    ("jobs", "faults"), [(3, []), (1, [{"link": ["h0", "switch0"], "rate": "10Gbps"}])]
)
def test_slots_are_not_blamed_where_a_link_is_the_limit(weft, jobs, faults):
    result = on_star(weft, [job()] * jobs, {"sharp.slots": 4, "faults": faults})
    assert "few-slots" not in kinds(result)


def test_the_129th_group_falls_back_with_its_reason(weft):
    result = weft.run([job(64)] * 129, {"topology.hosts": 3}, source="star")
    *served, last = result["collectives"]
    assert {(each["algorithm"], each["fallback"]) for each in served} == {("sharp", None)}
    assert last["algorithm"] == "ring"
    assert "no free group (sharp.groups is 128)" in last["fallback"]
    assert {each["wrong"] for each in result["collectives"]} == {0}


def test_slot_memory_is_given_out_until_none_is_left(weft):
    result = weft.run([job()] * 3, {"sharp.slots": 8, "sharp.memory": "48KiB"}, source="star")
    first, second, third = result["collectives"]
    assert [each["switches"][0]["slots"] for each in (first, second)] == [8, 4]
    assert third["algorithm"] == "ring"
    assert "sharp.memory is 48KiB" in third["fallback"]


def test_jobs_spread_over_the_spines(weft):
    first, second = weft.run([job()] * 2, SPINES)["collectives"]
    assert switches(first) ^ switches(second) == {"spine0", "spine1"}


def test_trees_on_a_fat_tree_climb_different_links(weft):
    jobs = [job(ranks=["h0", "h4"]), job(ranks=["h1", "h5"])]
    alone = only(weft.run(jobs[0], source="fat-tree"))["time_ns"]
    for each in weft.run(jobs, source="fat-tree")["collectives"]:
        assert each["time_ns"] == pytest.approx(alone, rel=0.001)
    slow = NO_PAYLOAD | {"topology.uplink.rate": "25Gbps"}
    one, two = (
        only(weft.run(job(), slow | {"sharp.trees": trees}, source="fat-tree")) for trees in (1, 2)
    )
    assert one["time_ns"] / two["time_ns"] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("kind", OPERATIONS[:5])
def test_two_trees_use_two_slow_uplinks(weft, kind):
    fabric = SPINES | {"topology.uplink.rate": "25Gbps"}
    one, two = (
        only(weft.run(job(2 * MIB, kind), fabric | {"sharp.trees": trees})) for trees in (1, 2)
    )
    assert switches(two) >= {"spine0", "spine1"}
    assert one["time_ns"] / two["time_ns"] == pytest.approx(2, rel=0.06)
    assert (two["wrong"], two["checksum"]) == (0, one["checksum"])


def test_under_a_spine_that_alone_reduces_each_uplink_carries_all_its_ranks(weft):
    result = only(weft.run(job(4 * MIB), SPINES | {"sharp.switches": ["spine0"]}))
    assert switches(result) == {"spine0"}
    assert result["wrong"] == 0
    assert result["time_ns"] > 2 * 4 * MIB / GOODPUT


def test_leaves_that_alone_reduce_root_the_tree_in_one_of_them(weft):
    result = only(weft.run(job(), SPINES | {"sharp.switches": ["leaf*"]}))
    assert switches(result) == {"leaf0", "leaf1", "leaf2", "leaf3"}
    assert (result["algorithm"], result["wrong"]) == ("sharp", 0)


def test_without_a_switch_that_reduces_the_job_says_so(weft):
    result = only(weft.run(job(), {"sharp.switches": []}))
    assert (result["algorithm"], result["wrong"]) == ("ring", 0)
    assert "no switch that can reduce" in result["fallback"]


def test_a_name_that_is_no_switch_is_refused(weft):
    refused = weft("run", "leaf-spine", "--set=sharp.switches=[h0]", status=2)
    assert "sharp.switches.0" in refused.stderr
    assert "names no switch" in refused.stderr


@pytest.mark.parametrize("kind", OPERATIONS)
def test_a_spine_that_dies_costs_time_and_no_correctness(weft, kind):
    healthy = only(weft.run(job(kind=kind), SPINES))
    assert "spine0" in switches(healthy)
    result = weft.run(job(kind=kind), SPINES | {"faults": [down("spine0", "2us")]})
    rebuilt = only(result)
    assert (rebuilt["algorithm"], rebuilt["wrong"]) == ("sharp", 0)
    assert rebuilt["checksum"] == healthy["checksum"]
    assert rebuilt["restarts"] == 1
    assert rebuilt["time_ns"] > healthy["time_ns"] + 100_000
    assert "spine1" in switches(rebuilt)
    (finding,) = (each for each in result["findings"] if each["kind"] == "restart")
    assert "spine0 failed at 2us" in finding["message"]


def test_a_spine_that_dies_afterwards_costs_no_job_anything(weft):
    jobs = [job(ranks=["h0", "h2"]), job(ranks=["h4", "h6"])]
    healthy, late = (
        weft.run(jobs, SPINES | {"sharp.groups": 1, "faults": faults})["collectives"]
        for faults in ([], [down("spine0", "5ms")])
    )
    assert [(each["algorithm"], each["time_ns"], each["restarts"]) for each in late] == [
        ("sharp", each["time_ns"], 0) for each in healthy
    ]


def test_a_single_rank_outlives_its_switch(weft):
    result = weft.run(job(64, ranks=["h0"]), {"faults": [down("leaf0", "1s")]})
    assert only(result)["wrong"] == 0


@pytest.mark.parametrize(("off", "on"), [(190, 100), (150, 60), (150, 30)])
def test_a_tree_leaves_a_spine_that_flaps(weft, off, on):
    flap = {"down": f"{off}us", "up": f"{on}us", "times": 400}
    result = only(
        weft.run(job(), SPINES | {"faults": [{"node": "spine0", "at": "20us", "flap": flap}]})
    )
    assert (result["algorithm"], result["restarts"], result["wrong"]) == ("sharp", 1, 0)
    assert result["time_ns"] < 1_000_000


def test_an_outage_that_outlasts_the_retries_is_followed_by_a_new_tree(weft):
    faults = [down("spine0"), {"node": "spine0", "at": "500ms", "state": "up"}]
    result = only(weft.run(job(), SPINES | {"faults": faults, "sharp.rebuild_time": "1s"}))
    assert (result["restarts"], result["wrong"]) == (1, 0)


def test_the_result_is_right_whenever_the_spine_dies(weft):
    # The last of these times find some ranks finished and others not.
    fabric = SPINES | {"faults": [{"link": ["leaf3", "spine0"], "rate": "50Gbps"}]}
    healthy = only(weft.run(job(65536), fabric))
    restarts = set()
    for at in range(500, int(healthy["time_ns"]) + 1000, 750):
        faults = [*fabric["faults"], down("spine0", f"{at}ns")]
        result = only(weft.run(job(65536), fabric | {"faults": faults}))
        assert (result["wrong"], result["checksum"]) == (0, healthy["checksum"]), at
        restarts.add(result["restarts"])
    assert restarts == {0, 1}


def test_a_job_whose_only_reducing_spine_dies_ends_on_the_ring(weft):
    settings = SPINES | {"sharp.switches": ["spine0"], "faults": [down("spine0")]}
    result = only(weft.run(job(), settings))
    assert (result["algorithm"], result["wrong"]) == ("ring", 0)
    assert "over links that are up" in result["fallback"]


def test_best_effort_slots_give_the_same_bits_as_reserved_ones(weft):
    jobs = [job(dtype="bfloat16"), job(kind="reducescatter")]
    reserved = weft.run(jobs, SPINES)["collectives"]
    for memory in ("0", "8KiB", "64KiB"):
        result = weft.run(jobs, SPINES | BEST_EFFORT | {"sharp.memory": memory})
        for one, other in zip(result["collectives"], reserved, strict=True):
            assert (one["algorithm"], one["wrong"]) == ("sharp", 0)
            assert one["checksum"] == other["checksum"]
        assert "overflow" in kinds(result)


def test_without_any_slot_one_host_takes_in_every_operand(weft):
    result = only(
        on_star(weft, job(4 * MIB), BEST_EFFORT | {"sharp.memory": 0, "nic.cc": "none"}, hosts=4)
    )
    (engine,) = result["switches"]
    assert (engine["reduced_chunks"], engine["overflowed_chunks"]) == (0, 1024)
    # Four operands, and the result like every other rank.
    assert result["time_ns"] == pytest.approx(5 * 4 * MIB / GOODPUT, rel=0.05)


def test_a_job_that_runs_alone_gets_the_whole_shared_pool(weft):
    jobs = [job(start=f"{turn}ms") for turn in range(4)]
    small = {"sharp.slots": 16, "sharp.memory": "64KiB"}
    reserved, shared = (
        on_star(weft, jobs, settings)["collectives"] for settings in (small, small | BEST_EFFORT)
    )
    assert [each["algorithm"] for each in reserved] == ["sharp", "ring", "ring", "ring"]
    assert [each["time_ns"] for each in shared] == [reserved[0]["time_ns"]] * 4


def test_nvls_sends_a_tensor_and_one_block_from_each_gpu(weft):
    server = NO_PAYLOAD | {"topology.servers": 1, "topology.rails": 8}
    ring, nvls = (
        only(weft.run(job(64 * MIB, algorithm=name), server, source="rail-only"))
        for name in ("ring", "nvls")
    )
    assert nvls["fallback"] is None
    assert ring["time_ns"] / nvls["time_ns"] == pytest.approx(2 * 7 / 9, rel=0.05)


def test_the_two_steps_of_nvls_share_its_memory(weft):
    settings = NO_PAYLOAD | {"nvls": {"memory": "64KiB", "alu_rate": "1Tbps"}}
    (engine,) = only(weft.run(job(algorithm="nvls"), settings, source="dgx-h100"))["switches"]
    assert engine["peak_slots"] <= engine["slots"] == 16


def test_nvls_with_trees_on_the_rails_sends_each_nic_its_block_once(weft):
    result = only(weft.run(job(4 * MIB, algorithm="nvls-sharp"), source="rail-only"))
    assert (result["fallback"], result["wrong"]) == (None, 0)
    assert switches(result) >= {"rail0", "rail1", "rail2", "rail3"}
    assert result["time_ns"] == pytest.approx(MIB / GOODPUT, rel=0.06)


@pytest.mark.parametrize(
    ("source", "algorithm", "ran", "reason"),
    [
        ("dgx-a100", "nvls", "ring", "no switch that can reduce"),
        ("mi300x", "nvls", "ring", "no scale-up switch"),
        ("leaf-spine", "nvls", "ring", "no two ranks share a server"),
        ("rail-only", "nvls", "hierarchical", "nvls-sharp joins"),
        ("dgx-h100", "nvls-sharp", "nvls", "one server"),
    ],
)
def test_nvls_falls_back_with_its_reason(weft, source, algorithm, ran, reason):
    result = only(weft.run(job(65536, algorithm=algorithm), source=source))
    assert (result["algorithm"], result["wrong"]) == (ran, 0)
    assert reason in result["fallback"]


def messages(path, source):
    """The immediate and the payload of each SEND with immediate from an address."""
    return [
        (int.from_bytes(frame[54:58], "big"), frame[58:-4])
        for frame in frames(path)
        if frame[42] == 5 and socket.inet_ntoa(frame[26:30]) == source
    ]


def test_the_wire_is_as_the_manual_says(weft):
    settings = {"topology.hosts": 3, "sharp.chunk": 512}
    item = job(3 * 1024 + 8, "reducescatter", dtype="int32")
    weft.run(item, settings, *(f"--pcap=h{host}" for host in range(3)), "-o", "out", source="star")
    captures = [weft.folder / "out" / f"h{host}.pcapng" for host in range(3)]
    sent = [messages(captures[host], f"10.0.0.{host + 1}") for host in range(3)]
    # Blocks of 1,032, 1,024 and 1,024 bytes, which take turns.
    sizes = [512] * 6 + [8, 0, 0]
    for host in range(3):
        assert [(k, len(data)) for k, data in sent[host]] == list(enumerate(sizes))
    sums = [
        sum(np.frombuffer(each[k][1], "<i4") for each in sent).tobytes() for k in range(len(sizes))
    ]
    for host in range(3):
        owed = [(k, data if k % 3 == host else b"") for k, data in enumerate(sums)]
        assert messages(captures[host], "10.0.0.4") == owed


def test_the_example_finds_cases_that_pay_and_cases_that_do_not(weft):
    script = [ROOT / "examples" / "in_network.py", "--weft", weft.path]
    lines = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    speedups = {line[:28].strip(): float(line.split()[-1]) for line in lines[1:]}
    assert speedups["16 ranks on one switch"] == pytest.approx(2 * 15 / 16, rel=0.02)
    assert speedups["64 bytes"] == pytest.approx(4, rel=0.02)
    assert speedups["only a spine reduces"] < 2 * 15 / 16 / 4


ALGORITHMS = ["ring", "tree", "halving-doubling", "parameter-server", "auto", "sharp"]
LOCKSTEP = {
    "every operation and algorithm": SPINES
    | {
        "sharp": {"trees": 2},
        "collectives": {"start_jitter": "3us", "stragglers": {"hosts": ["h2"], "delay": "5us"}},
        "workload": [job(20_008, kind, name) for kind in OPERATIONS for name in ALGORITHMS]
        + [job(20_008, algorithm="sharp-fixed"), job(20_008, dtype="float8_e4m3", op="avg")],
    },
    "shared slots, loss and a dead spine": SPINES
    | {
        "sharp": {"policy": "best-effort", "memory": "16KiB"},
        "nic": {"timeout": "200us"},
        "workload": [job(200_000), job(200_000, "reducescatter")],
        "faults": [down("spine0", "10us"), {"link": ["h5", "leaf2"], "loss": 0.02}],
    },
    "nvls": {
        "topology": {"kind": "rail-optimized", "servers": 2, "rails": 2},
        "workload": [job(100_000, algorithm="nvls-sharp")]
        + [job(100_000, kind, "nvls", ranks=["h0", "h1"]) for kind in OPERATIONS],
    },
}


@needs_root
@pytest.mark.parametrize("name", LOCKSTEP)
def test_lockstep_equals_the_simulation(weft, name):
    result = same_on_both(weft, "run", write(weft, LOCKSTEP[name]))
    for asked, ran in zip(LOCKSTEP[name]["workload"], result["collectives"], strict=True):
        assert ran["wrong"] == 0
        assert ran["fallback"] is None or asked["algorithm"] == "tree"
