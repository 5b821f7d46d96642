"""`--on netns` gives exactly the simulation's result, on af_packet and on memif."""

import contextlib
import os
import signal
import sys

import pytest
from netns_fabrics import (
    STAR,
    flow,
    inside,
    on_both_kinds_of_port,
    result_on,
    running,
    same_on_both,
    star_under_way,
    virtual_part,
    write,
)
from processes import PATIENCE_S, needs_root

pytestmark = needs_root

# Pauses, marks, loss, and both all-reduces, on the default fabric.
EVENTFUL = {
    "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 4},
    "switch": {"buffer": "2MiB", "ecn": {"kmin": "50KB", "kmax": "400KB"}},
    "workload": [
        {"kind": "incast", "to": "h0", "senders": 7, "size": "1MB"},
        {"kind": "allreduce", "algorithm": "sharp", "size": 500_004},
        {"kind": "allreduce", "algorithm": "ring", "size": 100_002, "dtype": "bfloat16"},
    ],
    "faults": [{"at": "0us", "link": ["h5", "leaf1"], "loss": 0.02}],
}


def check_eventful(result):
    for counter in ("pause_frames", "ecn_marks", "cnps", "drops", "retransmitted_packets"):
        assert result["totals"][counter] > 0, counter
    assert [each["algorithm"] for each in result["collectives"]] == ["sharp", "ring"]
    assert len(result["flows"]) == 7
    assert any(port["paused_ns"] > 0 for port in result["ports"])


@on_both_kinds_of_port
def test_pauses_marks_loss_and_all_reduces_match_the_simulation(weft, ports):
    result = same_on_both(weft, "run", write(weft, EVENTFUL | {"ports": ports}))
    check_eventful(result)
    assert [each["wrong"] for each in result["collectives"]] == [0, 0]


@on_both_kinds_of_port
def test_they_match_while_every_core_is_busy(weft, ports):
    with contextlib.ExitStack() as loops:
        for _ in os.sched_getaffinity(0):
            loop = ("setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done")
            loops.enter_context(running(*loop))
        check_eventful(same_on_both(weft, "run", write(weft, EVENTFUL | {"ports": ports})))


def test_they_match_without_payloads(weft):
    check_eventful(same_on_both(weft, "run", write(weft, EVENTFUL | {"payload": "none"})))


@on_both_kinds_of_port
def test_they_match_when_a_window_holds_thousands_of_frames(weft, ports):
    # A window of 100 us at 100 Gb/s holds 3,700 frames of this MTU.
    topology = {"kind": "star", "hosts": 3, "link": {"rate": "100Gbps", "delay": "200us"}}
    workload = [{"kind": "incast", "to": "h0", "senders": 2, "size": "3MB"}]
    experiment = {"topology": topology, "nic": {"mtu": 256}, "workload": workload, "ports": ports}
    assert (
        same_on_both(weft, "run", write(weft, experiment))["totals"]["data_packets"]
        >= 6_000_000 / 256
    )


def test_they_match_when_traffic_moves_round_a_link_that_is_down(weft):
    experiment = {
        "topology": EVENTFUL["topology"],
        "nic": {"qps": 8},
        "workload": [flow("4MB", to="h4")],
        "faults": [{"at": "50us", "link": ["leaf0", "spine0"], "state": "down"}],
    }
    result = same_on_both(weft, "run", write(weft, experiment))
    assert result["totals"]["drops"] > 0
    assert result["flows"][0]["fct_ns"] is not None


def test_they_match_when_a_host_is_cut_off(weft):
    experiment = {
        "topology": EVENTFUL["topology"],
        "workload": [{"kind": "allreduce", "algorithm": "sharp", "size": "1MiB"}],
        "faults": [{"at": "20us", "link": ["h3", "leaf0"], "state": "down"}],
    }
    result = same_on_both(weft, "run", write(weft, experiment), status=1)
    assert any("h3" in finding["message"] for finding in result["findings"])


def test_they_match_on_three_levels(weft):
    workload = [
        {"kind": "permutation", "size": "100KB"},
        {"kind": "allreduce", "algorithm": "sharp", "size": "64KiB"},
    ]
    result = same_on_both(
        weft, "run", write(weft, {"topology": {"kind": "fat-tree", "k": 4}, "workload": workload})
    )
    assert result["collectives"][0]["ranks"] == 16


@on_both_kinds_of_port
def test_a_sweep_on_one_fabric_matches(weft, ports):
    sweep = (
        "-b",
        "8",
        "-e",
        "256K",
        "-f",
        "8",
        "--algorithms",
        "ring,sharp",
        f"--set=ports={ports}",
    )
    result = same_on_both(weft, "bench", "allreduce", "leaf-spine", *sweep)
    assert len(result["collectives"]) == 6 * 2


@pytest.mark.parametrize("node", ["h5", "leaf0"])
def test_captures_are_the_same_bytes(weft, tmp_path, node):
    for runtime in ("sim", "netns"):
        result_on(
            weft, runtime, "run", write(weft, EVENTFUL), "--pcap", node, "-o", tmp_path / runtime
        )
    captured = (tmp_path / "netns" / f"{node}.pcapng").read_bytes()
    assert len(captured) > 1_000_000
    same = captured == (tmp_path / "sim" / f"{node}.pcapng").read_bytes()
    assert same


STRANGER = """
import random, socket
port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
port.bind(("weft-port0", 0))
random.seed(1)
for _ in range(2000):
    port.send(random.randbytes(random.randrange(60, 9000)))
"""


def test_other_frames_on_a_link_change_nothing(weft):
    experiment = write(weft, {"topology": STAR, "workload": [flow("400MB")]})
    with star_under_way(weft, experiment) as (process, daemons):
        # With h1 stopped the run cannot end early, and nothing empties its ring.
        os.kill(daemons["h1"], signal.SIGSTOP)
        for pid in daemons.values():
            inside(pid, sys.executable, "-c", STRANGER)
        os.kill(daemons["h1"], signal.SIGCONT)
        output, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    assert virtual_part(output, "netns") == result_on(weft, "sim", "run", experiment)


@on_both_kinds_of_port
def test_32_ports_work_and_33_are_refused(weft, ports):
    def star(hosts):
        workload = [{"kind": "permutation", "size": "20KB"}]
        topology = {"kind": "star", "hosts": hosts}
        return write(weft, {"topology": topology, "workload": workload, "ports": ports})

    assert len(same_on_both(weft, "run", star(32))["flows"]) == 32
    done = weft("run", star(33), "--on", "netns", status=3)
    assert "has 33 ports, and DPDK gives a process at most 32" in done.stderr


@pytest.mark.parametrize(
    ("topology", "ports"),
    [
        ({"kind": "rail-only", "servers": 2, "rails": 3}, "af_packet"),
        (
            {
                "kind": "rail-optimized",
                "servers": 2,
                "rails": 2,
                "link": {"protocol": "infiniband"},
                "pcie": {
                    "gpudirect_rdma": False,
                    "tree": [{"name": "cpu", "gpus": [0, 1], "nics": [0, 1]}],
                },
            },
            "memif",
        ),
        ({"kind": "ring", "hosts": 5}, "af_packet"),
    ],
    ids=["rail-only", "pcie-infiniband", "ring"],
)
def test_hosts_with_several_links_match_the_simulation(weft, topology, ports):
    experiment = {
        "topology": topology,
        "ports": ports,
        "workload": [
            {"kind": "allreduce", "algorithm": "hierarchical", "size": 300_004},
            {"kind": "allreduce", "algorithm": "hierarchical-sharp", "size": 200_000},
            {"kind": "alltoall", "size": "1MB"},
        ],
        "faults": [{"node": "h1", "loss": 0.01}, {"at": "10us", "node": "h2", "rate": "50G"}],
    }
    result = same_on_both(weft, "run", write(weft, experiment))
    assert [each["wrong"] for each in result["collectives"]] == [0, 0, 0]
    assert result["totals"]["link_drops"] > 0
