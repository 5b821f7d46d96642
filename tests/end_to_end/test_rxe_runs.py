"""Workloads on hosts that run the kernel's rdma_rxe, alone and beside built-in ones."""

import json
import os
import select
import signal
import time
from pathlib import Path

import pytest
from processes import eventually, needs_root
from standing_fabrics import standing, workload

pytestmark = needs_root

FABRIC = ("leaf-spine", "--set=topology.hosts_per_leaf=3")
RXE = ["h0", "h1", "h3", "h4"]
BUILTIN = "h5"
MTU = 4096
LENGTHS = [0, 1, MTU - 1, MTU, MTU + 1, 1_000_000]
# A full packet takes 82 bytes beside its payload, so 100 Gb/s carry this much.
GOODPUT_GBPS = 100 * MTU / (MTU + 82)


def flags(settings):
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    hosts = {"default": "builtin", **dict.fromkeys(RXE, "rxe")}
    # On a slow clock the default timeout would take minutes.
    settings = flags({"hosts": hosts, "nic.timeout": "500us"})
    with standing(tmp_path_factory.mktemp("rxe"), *FABRIC, *settings) as up:
        Path(up.weft.folder, "empty.yaml").write_text("version: 1\n")
        yield up


def run(fabric, items, settings=None, *arguments, status=0):
    words = ["empty.yaml", "--on=standing", workload(*items), *flags(settings or {}), *arguments]
    return fabric.json("run", *words, status=status)


def simulate(fabric, items):
    return fabric.weft.json("run", *FABRIC, workload(*items))


def test_the_slowdown_follows_from_the_measured_speed(fabric):
    status = fabric.json("status")
    assert [node["name"] for node in status["nodes"] if node["rxe"]] == RXE
    # Twice the link's rate over the hosts', rounded up to two digits.
    wanted = 2 * 100 / status["rxe_speed_gbps"]
    assert wanted <= status["slowdown"] <= wanted * 1.1
    assert fabric.count("packets", priority=3) == 0, "the trial left no trace"


def transfers(sender, receiver):
    common = {"kind": "transfer", "from": sender, "to": receiver}
    return [
        {**common, "verb": verb, "size": size, "count": 20 if size < 100_000 else 1}
        for verb in ("send", "write", "read")
        for size in LENGTHS
    ] + [{**common, "verb": verb, "count": 50} for verb in ("fetch-add", "compare-swap")]


DIRECTIONS = pytest.mark.parametrize("ends", [("h0", BUILTIN), (BUILTIN, "h0")], ids="-".join)
# These runs judge data and not times, so the hosts need not keep up with their links.
HURRIED = "--slowdown=1000"


@DIRECTIONS
def test_every_verb_and_length_between_rxe_and_the_builtin_nic(fabric, ends):
    items = transfers(*ends)
    result = run(fabric, items, {"nic.timeout": "4ms"}, HURRIED)
    assert [(flow["verb"], flow["bytes"]) for flow in result["flows"]] == [
        (item["verb"], item.get("size", 8) * item["count"]) for item in items
    ]
    assert result["totals"]["drops"] == 0
    # On rare occasions rxe waits for a timeout of its own. Nothing else may make a flow resend.
    resending = [flow for flow in result["flows"] if flow["retransmitted_packets"]]
    assert len(resending) == result["totals"]["timeouts"] <= 1
    packets = sum(max(1, -(-item.get("size", 8) // MTU)) * item["count"] for item in items)
    assert result["totals"]["data_packets"] == packets


@DIRECTIONS
def test_the_same_with_one_percent_lost(fabric, ends):
    links = [["h0", "leaf0"], [BUILTIN, "leaf1"]]
    faults = [{"at": 0, "link": link, "loss": 0.01} for link in links]
    result = run(fabric, transfers(*ends), {"faults": faults}, HURRIED)
    assert all(flow["fct_ns"] for flow in result["flows"])
    assert result["totals"]["link_drops"] > 10
    for verb in ("send", "write", "read"):
        resent = [f["retransmitted_packets"] for f in result["flows"] if f["verb"] == verb]
        assert sum(resent) > 0, verb


@DIRECTIONS
def test_uc_ud_gather_and_the_connection_manager(fabric, ends):
    common = {"kind": "transfer", "from": ends[0], "to": ends[1], "count": 3}
    variations = [
        {"verb": "send", "service": "uc", "size": 3 * MTU + 1},
        {"verb": "write", "service": "uc", "size": 3 * MTU + 1, "immediate": True},
        {"verb": "send", "service": "ud", "size": MTU, "immediate": True},
        {"verb": "send", "size": 3 * MTU + 1, "segments": 5},
        {"verb": "read", "size": 3 * MTU + 1, "segments": 5},
        {"verb": "send", "size": 3 * MTU + 1, "connect": "cm"},
        {"verb": "read", "size": 3 * MTU + 1, "connect": "cm"},
    ]
    result = run(fabric, [common | each for each in variations], {}, HURRIED)
    assert [flow["bytes"] for flow in result["flows"]] == [3 * v["size"] for v in variations]


@pytest.mark.parametrize("algorithm", ["ring", "sharp"])
@pytest.mark.parametrize("ranks", [RXE, ["h0", "h2", "h3", "h5"]], ids=["rxe", "mixed"])
def test_allreduce_gives_the_simulations_checksum(fabric, algorithm, ranks):
    item = {"kind": "allreduce", "algorithm": algorithm, "size": 400_004, "ranks": ranks}
    result = run(fabric, [item])
    [real], [simulated] = result["collectives"], simulate(fabric, [item])["collectives"]
    assert result["rxe"]["hosts"] == [rank for rank in ranks if rank in RXE]
    assert (real["algorithm"], real["wrong"]) == (algorithm, 0)
    assert real["checksum"] == simulated["checksum"]
    # Nothing beats the wire: a ring's rank sends 2(n-1)/n of the tensor, a tree's all of it.
    sent_bits = 8 * item["size"] * (1.5 if algorithm == "ring" else 1)
    assert real["time_ns"] > sent_bits / GOODPUT_GBPS


def test_connections_take_the_simulations_paths(fabric):
    def on_spines(result):
        rows = [row for row in result["ports"] if row["node"].startswith("spine")]
        return {row["node"]: row["packets"] for row in rows if row["priority"] == 3}

    # Sizes of 1, 2, 4 ... packets, so that a spine's count tells which flows crossed it.
    items = [{"kind": "flow", "from": "h0", "to": "h3", "size": MTU << n} for n in range(8)]
    simulated = on_spines(simulate(fabric, items))
    assert len(simulated) == 2
    assert on_spines(run(fabric, items)) == simulated


def test_bench_compares_the_two(fabric):
    sweep = ("-b", "64", "-e", "256K", "-f", "4096")
    real = fabric.json("bench", "allreduce", "empty.yaml", *sweep, "--on=standing")
    simulated = fabric.weft.json("bench", "allreduce", *FABRIC, *sweep)
    assert real["rxe"]["hosts"] == RXE
    assert len(real["collectives"]) == 4
    assert [row["checksum"] for row in real["collectives"]] == [
        row["checksum"] for row in simulated["collectives"]
    ]
    assert all(row["speedup"] for row in real["speedups"])


INCAST = {"kind": "incast", "to": RXE[0], "from": RXE[1:], "size": "1MB"}
# rxe keeps 128 packets in flight, so three senders can queue 1.5 MB.
SMALL_BUFFER = {"switch.buffer": "1MiB", "nic.cc": "none"}


def is_late(result):
    return any(finding["kind"] == "late" for finding in result["findings"])


def incast(fabric, settings):
    """As a user would, it repeats a run in which the machine fell behind."""
    for _ in range(4):
        result = run(fabric, [INCAST], {"nic.timeout": "300us", **settings})
        if not is_late(result):
            break
    return result["totals"]


def test_drops_behind_a_late_pause_are_blamed_on_the_machine(fabric):
    leaf = fabric.daemons()["leaf0"]
    # The leaf stands still for 6 us of fabric time, over twice a pause's round trip.
    stall_s = 6e-6 * fabric.json("status")["slowdown"]
    words = ("empty.yaml", "--on=standing", "--json", workload(INCAST), *flags(SMALL_BUFFER))

    def run_that_drops():
        with fabric.background("run", *words, "--set=nic.timeout=300us") as process:
            while not select.select([process.stdout], [], [], 2 * stall_s)[0]:
                os.kill(leaf, signal.SIGSTOP)
                time.sleep(stall_s)
                os.kill(leaf, signal.SIGCONT)
            result = json.loads(process.stdout.read())
        return result["totals"]["buffer_drops"] > 0 and result

    assert is_late(eventually(run_that_drops))


def test_an_incast_is_paused_with_pfc_and_dropped_without(fabric):
    lossless = incast(fabric, SMALL_BUFFER)
    assert lossless["pause_frames"] > 0
    assert lossless["drops"] == 0
    lossy = incast(fabric, {**SMALL_BUFFER, "switch.pfc": False})
    assert lossy["pause_frames"] == 0
    assert lossy["buffer_drops"] > 0
    assert lossy["retransmitted_packets"] >= lossy["buffer_drops"]


def test_dcqcn_shortens_an_incasts_queue(fabric):
    marks = {"switch.ecn": {"kmin": "20KB", "kmax": "100KB"}}
    unpaced = incast(fabric, {**marks, "nic.cc": "none"})
    before = fabric.json("counters")["nodes"][0]["cnps"]
    paced = incast(fabric, marks)
    assert fabric.json("counters")["nodes"][0]["cnps"] - before == paced["cnps"]
    assert unpaced["cnps"] == 0 < paced["cnps"]
    assert paced["max_queue_bytes"] < unpaced["max_queue_bytes"] * 0.75


def test_a_slowdown_that_the_hosts_cannot_follow_is_reported(fabric):
    item = {"kind": "flow", "from": "h0", "to": "h3", "size": "1MB"}
    result = run(fabric, [item], {"nic.timeout": "10s"}, "--slowdown=1")
    assert result["findings"][0]["kind"] == "host-bound"
    assert result["rxe"]["builtin_ns"] == [simulate(fabric, [item])["flows"][0]["fct_ns"]]


def test_builtin_hosts_alone_still_run_in_lockstep(fabric):
    item = {"kind": "flow", "from": "h2", "to": "h5", "size": "1MB"}
    result = run(fabric, [item])
    assert "slowdown" not in result
    assert result["flows"] == simulate(fabric, [item])["flows"]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"hosts": "rxe"}, 2, "h2 is a built-in host in the standing fabric"),
        ({"workload.0.size": "4GiB"}, 3, "h0: the workload needs 8192 MiB"),
    ],
)
def test_what_the_hosts_cannot_run_is_refused(fabric, change, status, words):
    item = {"kind": "allreduce", "size": "1KiB", "ranks": ["h0"]}
    arguments = ("empty.yaml", "--on=standing", workload(item), *flags(change))
    assert words in fabric("run", *arguments, status=status).stderr


def test_an_interrupted_run_leaves_the_hosts_usable(fabric):
    endless = {"kind": "flow", "from": "h0", "to": "h3", "duration": "10s"}
    before = fabric.count("packets", node="h0", priority=3)
    with fabric.background("run", "empty.yaml", "--on=standing", workload(endless)):
        eventually(lambda: fabric.count("packets", node="h0", priority=3) > before)
    fabric.await_activity("idle")
    [flow] = run(fabric, [endless | {"duration": "20us"}])["flows"]
    # What the device held when the time was up goes out too: at most 512 KiB and a message.
    assert 0 < flow["bytes"] <= 20_000 * GOODPUT_GBPS / 8 + (512 + 64) * 1024


def test_a_run_on_namespaces_makes_its_own_fabric_and_removes_it(weft):
    item = {"kind": "flow", "from": "h0", "to": "h1", "size": "1MB"}
    settings = {"topology.hosts": 2, "hosts": {"default": "builtin", "h0": "rxe"}}
    before = set(Path("/run/weft").glob("run-*"))
    result = weft.run(item, settings, "--on=netns", source="star")
    assert result["rxe"]["hosts"] == ["h0"]
    assert result["totals"]["data_packets"] == -(-1_000_000 // MTU)
    assert result["flows"][0]["goodput_gbps"] < GOODPUT_GBPS
    assert set(Path("/run/weft").glob("run-*")) <= before


def test_a_simulation_says_that_it_stands_in_for_rxe(weft):
    item = {"kind": "flow", "from": "h0", "to": "h4", "size": "1MB"}
    result = weft.run(item, {"hosts": "rxe"})
    assert [finding["kind"] for finding in result["findings"]] == ["rxe-simulated"]
    assert result["flows"] == weft.run(item)["flows"]
