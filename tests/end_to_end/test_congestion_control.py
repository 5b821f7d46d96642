"""Congestion control and loss recovery, against arithmetic and their papers."""

import struct

import numpy as np
import pytest
from imported_fabrics import sample
from netns_fabrics import same_on_both, write
from processes import needs_root
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from test_capture import frames, tshark

FROM_ACKS = ["timely", "hpcc", "swift"]
ALGORITHMS = ["none", "dcqcn", *FROM_ACKS]
RECOVERIES = ["go-back-n", "selective"]
LENGTHS_ONLY = {"payload": "none"}
SPRAYED = {**LENGTHS_ONLY, "switch.routing": "spray", "nic.recovery": "selective"}
# A full packet on the wire, and what HPCC adds: four bytes, five records and a stamp.
PACKET = 4096 + 82
HPCC_ANNEX = 4 + 5 * 8 + 4


def flow(size, sender="h0", to="h4"):
    return {"kind": "flow", "from": sender, "to": to, "size": size}


def incast(senders, **extent):
    return {"kind": "incast", "to": "h0", "senders": senders, **extent}


def collectives(size):
    return [
        {"kind": "allreduce", "algorithm": "ring", "size": size},
        {"kind": "allreduce", "algorithm": "sharp", "size": size, "dtype": "bfloat16"},
        {"kind": "alltoall", "size": size},
    ]


def transfers(size):
    ends = {"kind": "transfer", "from": "h1", "to": "h5", "count": 5}
    return [
        {**ends, "verb": "send", "size": size, "immediate": True, "segments": 3},
        {**ends, "verb": "read", "size": size, "connect": "cm"},
        {**ends, "verb": "fetch-add"},
    ]


def rates(result):
    return np.array([row["goodput_gbps"] for row in result["flows"]])


def full_gbps(cc, payload=4096, more_headers=0):
    """The goodput of a flow that has a link of 100G to itself."""
    share, annex = (0.95, HPCC_ANNEX) if cc == "hpcc" else (1, 4)
    return share * 100 * payload / (payload + 82 + annex + more_headers)


def fairness(shares):
    """Jain's index."""
    return shares.sum() ** 2 / (len(shares) * (shares**2).sum())


def last_ns(result):
    return max(row["fct_ns"] for row in result["flows"])


def port_to_h0(result):
    (port,) = [row for row in result["ports"] if (row["peer"], row["priority"]) == ("h0", 3)]
    return port


def refusal(weft, settings, workload=None):
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    item = workload or "{kind: flow, from: h0, to: h4, size: 1}"
    return weft("run", "leaf-spine", f"--set=workload=[{item}]", *flags, status=2).stderr


@pytest.mark.parametrize(("flows", "kmax_kb", "fixed_point_kb"), [(2, 200, 23), (10, 590, 158)])
def test_dcqcn_marks_as_at_its_authors_fixed_point(weft, flows, kmax_kb, fixed_point_kb):
    # The fixed point knows only the slope, and the queue of ten flows swings past 200 KB.
    slope = 0.01 / 195
    settings = {
        **LENGTHS_ONLY,
        "topology": {"kind": "star", "hosts": 11, "link": {"rate": "40G"}},
        "nic": {"mtu": 1024, "cc": {"kind": "dcqcn", "parameters": "authors"}},
        "switch.ecn": {"kmin": "5KB", "kmax": f"{kmax_kb}KB", "pmax": slope * (kmax_kb - 5)},
        "statistics.warm_up": "100ms",
    }
    port = port_to_h0(weft.run(incast(flows, duration="200ms"), settings))
    assert 5 + port["ecn_marks"] / port["packets"] / slope == pytest.approx(fixed_point_kb, rel=0.2)
    assert port["utilisation"] > 0.98


def steady_incast(weft, cc):
    settings = {**LENGTHS_ONLY, "nic.cc": cc, "statistics.warm_up": "10ms"}
    return weft.run(incast(7, duration="20ms"), settings)


def test_hpcc_holds_a_link_near_eta_with_next_to_no_queue(weft):
    port = port_to_h0(steady_incast(weft, "hpcc"))
    assert port["utilisation"] == pytest.approx(0.95, abs=0.02)
    assert port["queue_p99_bytes"] < 8 * PACKET


def test_swift_fills_a_link_and_holds_its_target(weft):
    port = port_to_h0(steady_incast(weft, {"kind": "swift", "fs_range": 0}))
    # The target is 20 us less one link's round trip above that of an empty path.
    assert port["queue_p50_bytes"] == pytest.approx((20 - 2.35) * 12_500, rel=0.15)
    assert port["utilisation"] > 0.98


def test_timely_keeps_the_delay_below_t_high_where_pfc_alone_does_not(weft):
    cc = {"kind": "timely", "t_low": "20us", "t_high": "100us"}
    timely, none = (port_to_h0(steady_incast(weft, each)) for each in (cc, "none"))
    assert timely["queue_p99_bytes"] < 100 * 12_500 < none["queue_p50_bytes"]


@pytest.mark.parametrize("cc", ["dcqcn", *FROM_ACKS])
def test_near_and_far_senders_share_a_link(weft, cc):
    shares = rates(steady_incast(weft, cc))
    assert len(shares) == 7
    assert fairness(shares) > 0.9


@pytest.mark.parametrize("at", ["0us", "100us"])
@pytest.mark.parametrize("cc", ["hpcc", "swift"])
def test_a_flow_fills_a_detour_fifteen_times_as_long(weft, cc, at):
    settings = {
        **LENGTHS_ONLY,
        "topology": {"kind": "ring", "hosts": 16, "link": {"flow_control": "pfc"}},
        "nic": {"cc": cc, "timeout": "300us"},
        "faults": [{"at": at, "link": ["h0", "h1"], "state": "down"}],
        "statistics.warm_up": "5ms",
    }
    item = {"kind": "flow", "from": "h0", "to": "h1", "duration": "7ms"}
    ports = weft.run(item, settings)["ports"]
    busiest = max(row["utilisation"] for row in ports if row["peer"] == "h15")
    assert busiest == pytest.approx(0.95 if cc == "hpcc" else 1, abs=0.02)


@pytest.mark.parametrize("recovery", RECOVERIES)
@pytest.mark.parametrize("cc", ["hpcc", "swift"])
def test_short_packets_take_only_their_own_length_of_a_window(weft, cc, recovery):
    item = {**flow(1024), "kind": "transfer", "count": 10_000}
    result = weft.run(item, {**LENGTHS_ONLY, "nic": {"cc": cc, "recovery": recovery}})
    # Each has a RETH, and under selective repeat a placement.
    more = 16 + (12 if recovery == "selective" else 0)
    assert rates(result)[0] == pytest.approx(full_gbps(cc, 1024, more), rel=0.05)


def test_hpcc_fills_a_path_whose_round_trip_is_above_base_rtt(weft):
    result = weft.run(flow("20MB"), {"nic.cc": {"kind": "hpcc", "base_rtt": "2us"}})
    assert rates(result)[0] == pytest.approx(full_gbps("hpcc"), rel=0.05)


def test_timely_under_spray_keeps_the_slow_path_below_t_high(weft):
    settings = {
        **SPRAYED,
        "nic.cc": "timely",
        "faults": [{"link": ["leaf1", "spine0"], "rate": "10G"}],
        "statistics.warm_up": "10ms",
    }
    result = weft.run({"kind": "flow", "from": "h0", "to": "h4", "duration": "20ms"}, settings)
    assert max(row["queue_p99_bytes"] for row in result["ports"]) < 500 * 1250
    # Half of the packets take the slow link.
    assert 10 < rates(result)[0] < 2 * 10


def test_hpcc_shares_a_link_when_sprayed_over_128_paths(weft):
    topology = {"kind": "leaf-spine", "leaves": 5, "spines": 128, "hosts_per_leaf": 1}
    settings = {**SPRAYED, "topology": topology, "nic.cc": "hpcc", "statistics.warm_up": "2ms"}
    shares = rates(weft.run(incast(4, duration="4ms"), settings))
    assert shares.sum() == pytest.approx(full_gbps("hpcc", more_headers=12), rel=0.03)
    assert fairness(shares) > 0.9


def test_under_websearch_hpcc_has_shorter_queues_and_a_better_tail_than_dcqcn(weft):
    sizes = str(sample("hpcc/WebSearch_distribution.txt"))
    workload = {"kind": "poisson", "sizes": sizes, "load": 0.5, "duration": "20ms"}

    def queue_and_tail(cc):
        result = weft.run(workload, {**LENGTHS_ONLY, "topology.spines": 4, "nic.cc": cc})
        short = [row["slowdown"] for row in result["flows"] if row["bytes"] < 100_000]
        assert len(short) > 200
        return max(row["queue_p99_bytes"] for row in result["ports"]), np.percentile(short, 99)

    hpcc, dcqcn = queue_and_tail("hpcc"), queue_and_tail("dcqcn")
    assert hpcc[0] < dcqcn[0] / 5
    assert hpcc[1] < dcqcn[1] / 2


def test_spraying_with_selective_repeat_nears_the_ideal_on_the_permutation(weft):
    workload = {"kind": "file", "path": str(sample("htsim/perm_128n_128c_2MB.cm"))}
    settings = {**LENGTHS_ONLY, "topology.k": 8, "nic.recovery": "selective"}
    spray, ecmp = (
        weft.run(workload, {**settings, "switch.routing": routing}, source="fat-tree")
        for routing in ("spray", "ecmp")
    )
    ideal_ns = 2e6 * 8 / 100
    assert len(spray["flows"]) == 128
    assert ideal_ns < last_ns(spray) < 1.4 * ideal_ns < last_ns(ecmp)
    assert spray["totals"]["retransmitted_packets"] == 0


@pytest.mark.parametrize("cc", ALGORITHMS)
def test_at_one_percent_loss_all_finish_and_selective_repeat_is_faster(weft, cc):
    settings = {"nic.cc": cc, "faults": [{"link": ["h0", "leaf0"], "loss": 0.01}]}
    back, selective = (
        weft.run(flow("20MB"), {**settings, "nic.recovery": each}) for each in RECOVERIES
    )
    assert last_ns(selective) < last_ns(back)
    # About one in a hundred of its packets is lost, and only those are sent again.
    totals = selective["totals"]
    assert 0.005 * 20e6 / 4096 < totals["retransmitted_packets"] <= totals["drops"]
    assert totals["timeouts"] == 0


@pytest.mark.parametrize("routing", ["spray", "adaptive"])
@pytest.mark.parametrize("cc", ALGORITHMS)
def test_data_stays_exact_under_reordering_loss_and_corruption(weft, cc, routing):
    workload = collectives("512KiB") + transfers(50_001)
    faults = [{"node": "spine0", "loss": 0.02}, {"node": "leaf1", "corruption": 0.01}]
    settings = {"nic": {"cc": cc, "recovery": "selective"}, "switch.routing": routing}
    calm, rough = weft.run(workload), weft.run(workload, {**settings, "faults": faults})
    assert [(row["wrong"], row["fallback"]) for row in rough["collectives"]] == [(0, None)] * 3
    for expected, row in zip(calm["collectives"], rough["collectives"], strict=True):
        assert row["checksum"] == expected["checksum"]
    assert rough["totals"]["link_drops"] > 0
    assert rough["totals"]["bad_icrc"] > 0


@pytest.mark.parametrize("cc", FROM_ACKS)
def test_go_back_n_carries_every_workload_under_loss(weft, cc):
    settings = {"nic.cc": cc, "faults": [{"node": "leaf0", "loss": 0.01}]}
    result = weft.run(collectives("256KiB") + transfers(50_001), settings)
    assert [row["wrong"] for row in result["collectives"]] == [0] * 3
    assert result["totals"]["retransmitted_packets"] > 0


@pytest.mark.parametrize("cc", FROM_ACKS)
def test_a_servers_own_links_have_no_congestion_control_and_its_nics_do(weft, cc):
    topology = {"kind": "rail-optimized", "servers": 4, "rails": 2}
    workload = [flow("50MB", *ends) for ends in (("h2", "h3"), ("h4", "h0"), ("h6", "h0"))]
    with_cc, without = (
        weft.run(workload, {**LENGTHS_ONLY, "topology": topology, "nic.cc": each})
        for each in (cc, "none")
    )
    assert with_cc["flows"][0]["fct_ns"] == without["flows"][0]["fct_ns"]
    assert port_to_h0(with_cc)["queue_p50_bytes"] < port_to_h0(without)["queue_p50_bytes"]


def test_telemetry_is_in_the_packets_and_takes_time_on_the_wire(weft):
    packets = 20
    result = weft.run(flow(packets * 4096), {"nic.cc": "hpcc"}, "--pcap", "h4")
    sent = next(row for row in result["ports"] if (row["node"], row["priority"]) == ("h0", 3))
    captured = [data for data in frames(weft.folder / "h4.pcapng") if len(data) > 4096]
    assert len(captured) == packets
    assert sent["wire_bytes"] == sum(len(data) + 24 for data in captured)

    middle = captured[5]
    assert len(middle) + 24 == PACKET + HPCC_ANNEX
    room, count = struct.unpack_from("BB", middle, 54)
    assert (room, count) == (5, 3)
    clocks = [int.from_bytes(middle[58 + 8 * hop :][:3], "big") for hop in range(count)]
    # From one switch to the next is a cable and the packet's own time, which the first one, longer
    # by its RETH, lengthens for all behind it.
    assert np.diff(clocks) == pytest.approx(1000 + (PACKET + HPCC_ANNEX) * 0.08, abs=3)


def test_tshark_and_scapy_accept_packets_with_an_annex(weft):
    settings = {
        "nic": {"cc": "hpcc", "recovery": "selective"},
        "faults": [{"node": "spine0", "loss": 0.1}, {"node": "spine1", "loss": 0.1}],
    }
    weft.run([flow(100_001), *transfers(5001)], settings, "--pcap", "leaf1")
    path = weft.folder / "leaf1.pcapng"
    assert tshark(path, "-Y", "_ws.malformed || _ws.expert.severity >= error || !infiniband") == []
    annexes = set()
    for data in frames(path):
        packet = Ether(data)
        packet[BTH].icrc = None
        assert bytes(packet) == data
        annexes.add(data[50] & 0x1F)
    # Telemetry, a stamp and a placement; their echoes and a selective ACK.
    assert {1 | 4 | 8, 2 | 4 | 16} <= annexes


@needs_root
@pytest.mark.parametrize(
    ("cc", "recovery", "ports"),
    [
        ({"kind": "dcqcn", "parameters": "authors"}, "go-back-n", "af_packet"),
        ({"kind": "dcqcn", "parameters": "mellanox"}, "selective", "memif"),
        ({"kind": "timely", "t_low": "10us"}, "go-back-n", "memif"),
        ("swift", "selective", "af_packet"),
        ("hpcc", "go-back-n", "af_packet"),
        ("hpcc", "selective", "memif"),
    ],
)
def test_lockstep_equals_the_simulation(weft, cc, recovery, ports):
    read = {"kind": "transfer", "from": "h1", "to": "h2", "verb": "read", "size": "50KB"}
    experiment = {
        "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 2},
        "ports": ports,
        "nic": {"cc": cc, "recovery": recovery, "timeout": "200us"},
        "switch": {
            "routing": "spray" if recovery == "selective" else "ecmp",
            "ecn": {"kmin": "10KB", "kmax": "50KB"},
        },
        "workload": [incast(3, size="300KB"), read, *collectives("32KiB")],
        "faults": [{"node": "leaf1", "loss": 0.01, "corruption": 0.02}],
    }
    totals = same_on_both(weft, "run", write(weft, experiment))["totals"]
    assert min(totals["bad_icrc"], totals["link_drops"], totals["retransmitted_packets"]) > 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"nic.cc": "hpcc", "hosts": "rxe"}, "soft-RoCE on h0 does not know; use dcqcn"),
        ({"nic.recovery": "selective", "hosts": "rxe"}, "does not know; use go-back-n"),
        ({"nic.cc": "{kind: hpcc, hops: 2}"}, "raise hops to 3"),
        ({"nic.cc": "timely", "topology.link.delay": "100us"}, "above t_high"),
        ({"nic.cc": "{kind: swift, base_delay: 1us}"}, "above the target"),
        ({"nic.cc": "swift", "topology.link.protocol": "infiniband"}, "is for Ethernet"),
    ],
)
def test_what_cannot_work_is_refused_with_the_fix(weft, settings, words):
    assert words in refusal(weft, settings)


def test_a_service_without_acks_is_refused(weft):
    transfer = "{kind: transfer, from: h0, to: h4, service: uc}"
    assert "use service rc" in refusal(weft, {"nic.cc": "swift"}, workload=transfer)
