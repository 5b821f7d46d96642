"""Flapping, corruption and the faults of NICs, in the simulation and in lockstep."""

import pytest
from netns_fabrics import same_on_both, write
from processes import needs_root

SMALL = {"kind": "leaf-spine", "hosts_per_leaf": 2}
# Each host has a link to its server's switch beside its cable.
RAILS = {"kind": "rail-optimized", "servers": 2, "rails": 2}
FLOW = {"kind": "flow", "from": "h0", "to": "h2", "size": "2MB"}


@pytest.mark.parametrize("topology", [SMALL, RAILS])
def test_a_slow_receiver_sets_the_goodput_and_loses_nothing(weft, topology):
    settings = {"topology": topology, "nic.cc": "none", "faults": [{"node": "h2", "drain": "5G"}]}
    result = weft.run(FLOW, settings)
    assert result["flows"][0]["goodput_gbps"] == pytest.approx(5 * 4096 / 4178, rel=0.01)
    assert result["totals"]["drops"] == 0
    assert sum(port["pauses_sent"] for port in result["ports"] if port["node"] == "h2") > 0


@pytest.mark.parametrize("topology", [SMALL, RAILS])
def test_a_nic_that_pauses_for_ever_blocks_a_flow_until_a_later_fault(weft, topology):
    stuck = {"at": "10us", "node": "h2", "pause": "forever"}
    blocked = weft.run(FLOW, {"topology": topology, "faults": [stuck]}, status=1)
    assert blocked["flows"][0]["fct_ns"] is None
    mended = {"at": "2ms", "node": "h2", "pause": "off"}
    result = weft.run(FLOW, {"topology": topology, "faults": [stuck, mended]})
    assert 2e6 < result["flows"][0]["fct_ns"] < 2.2e6
    assert result["totals"]["drops"] == 0


def test_a_faulty_nic_leaves_nvlink_alone(weft):
    inside = {**FLOW, "from": "h3"}
    faults = [{"node": "h2", "drain": "1G", "pause": "forever"}]
    healthy = weft.run(inside, {"topology": RAILS})["flows"][0]
    faulty = weft.run(inside, {"topology": RAILS, "faults": faults})["flows"][0]
    assert faulty["fct_ns"] == healthy["fct_ns"]


def test_a_stuck_host_in_a_ring_stops_what_it_would_relay_too(weft):
    flows = [FLOW, {**FLOW, "to": "h3"}, {**FLOW, "from": "h1", "to": "h0"}]
    settings = {
        "topology": {"kind": "ring", "hosts": 5, "link": {"flow_control": "pfc"}},
        "faults": [{"node": "h1", "pause": "forever"}],
    }
    result = weft.run(flows, settings, status=1)
    assert [flow["fct_ns"] is not None for flow in result["flows"]] == [False, True, True]


def test_a_host_that_sends_no_pause_frames_is_refused(weft):
    fault = "--set=faults=[{node: h1, drain: 1G}]"
    assert "have credits" in weft("run", "torus", fault, status=2).stderr


def test_routes_follow_each_outage_of_a_flapping_link(weft):
    # A datagram leaves every microsecond, by one spine for as long as routes lead over it.
    item = {**FLOW, "kind": "transfer", "service": "ud", "size": 1160, "count": 1000, "rate": "10G"}
    flap = {"down": "150us", "up": "150us", "times": 3}
    ports = weft.run(item, {"topology": SMALL})["ports"]
    used = next(port["peer"] for port in ports if port["node"] == "leaf0" and port["packets"] > 0)
    for spine in ("spine0", "spine1"):
        faults = [{"at": "50us", "link": ["leaf0", spine], "flap": flap}]
        settings = {"topology": SMALL, "switch.reconvergence": "20us", "faults": faults}
        lost = weft.run(item, settings, status=int(spine == used))["totals"]["link_drops"]
        # What is sent during the reconvergence is lost, and what was in flight 1.1 us before it.
        assert lost == (pytest.approx(3 * 21.1, abs=3) if spine == used else 0)


@needs_root
@pytest.mark.parametrize("payload", ["real", "none"])
def test_lockstep_equals_the_simulation_under_every_fault(weft, payload):
    experiment = {
        "payload": payload,
        "topology": SMALL,
        "nic": {"timeout": "200us", "retries": 100},
        "workload": [
            {"kind": "permutation", "size": "400KB"},
            {**FLOW, "size": "100KB", "priority": 0},
            {"kind": "allreduce", "algorithm": "sharp", "size": "64KiB"},
        ],
        "faults": [
            {"node": "leaf0", "corruption": 0.01},
            {"at": "5us", "link": ["leaf1", "spine1"], "flap": {"down": "4us", "up": "9us"}},
            {"node": "h2", "drain": "10G", "buffer": "16KiB"},
            {"at": "10us", "node": "h1", "pause": "forever"},
            {"at": "400us", "node": "h1", "pause": "off"},
            {"at": "20us", "node": "h3", "loss": 0.01, "rate": "50G"},
            {"at": "30us", "node": "spine0", "state": "down"},
            {"at": "60us", "node": "spine0", "state": "up"},
        ],
    }
    totals = same_on_both(weft, "run", write(weft, experiment))["totals"]
    for counter in ("bad_icrc", "link_drops", "buffer_drops", "pause_frames"):
        assert totals[counter] > 0, counter


@needs_root
def test_lockstep_equals_the_simulation_with_faulty_nics_in_servers(weft):
    experiment = {
        "topology": RAILS,
        "workload": [{"kind": "alltoall", "size": "512KiB"}],
        "faults": [
            {"node": "h2", "drain": "10G", "buffer": "16KiB"},
            {"at": "2us", "node": "h1", "pause": "forever"},
            {"at": "50us", "node": "h1", "pause": "off"},
        ],
    }
    ports = same_on_both(weft, "run", write(weft, experiment))["ports"]
    assert {port["node"] for port in ports if port["pauses_sent"] > 0} == {"h1", "h2"}


@needs_root
def test_lockstep_ends_like_the_simulation_behind_a_stuck_nic(weft):
    experiment = {
        "topology": {"kind": "star", "hosts": 3},
        "nic": {"timeout": "200us", "retries": 1},
        "workload": [{**FLOW, "size": "300KB"}],
        "faults": [{"at": "10us", "node": "h2", "pause": "forever"}],
    }
    same_on_both(weft, "run", write(weft, experiment), status=1)
