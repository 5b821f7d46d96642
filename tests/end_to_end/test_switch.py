"""Routing modes, static routes, scheduling, DSCP maps, port settings and the PFC watchdog."""

import re

import pytest
from netns_fabrics import same_on_both, write
from processes import needs_root
from pytest import approx
from standing_fabrics import standing, workload

GOODPUT_GBPS = 100 * 4096 / 4178
MODES = ["flowlet", "adaptive", "spray"]
PFC_ALONE = {"nic.cc": "none", "switch.buffer": "1MiB", "payload": "none"}
SELECTIVE = {"nic.recovery": "selective"}


def flow(source, to, size, **more):
    return {"kind": "flow", "from": source, "to": to, "size": size, **more}


def total(result, field, **where):
    return sum(row[field] for row in result["ports"] if where.items() <= row.items())


def data_packets(result, node, peer):
    return total(result, "packets", node=node, peer=peer, priority=3)


def kinds(result):
    return {finding["kind"] for finding in result["findings"]}


def last_finish(result):
    return max(one["fct_ns"] for one in result["flows"])


def ring(switches, **link):
    links = [[f"h{i}", f"s{i}"] for i in range(switches)]
    links += [[f"s{i}", f"s{(i + 1) % switches}"] for i in range(switches)]
    return {
        "kind": "custom",
        "hosts": [f"h{i}" for i in range(switches)],
        "switches": [f"s{i}" for i in range(switches)],
        "links": [{"ends": ends, **link} for ends in links],
    }


# Each flow goes the long way round a ring of three, which makes a cycle of queues.
DEADLOCK = {
    "topology": ring(3),
    "overrides": {
        f"s{i}": {"routes": [{"to": f"h{(i + 2) % 3}", "via": f"s{(i + 1) % 3}"}]} for i in range(3)
    },
}
LONG_WAY = [flow(f"h{i}", f"h{(i + 2) % 3}", "3MB") for i in range(3)]
# spine0 and leaf0 send h4's packets to each other.
LOOP = {
    "leaf0": {"routes": [{"to": "h4", "via": "spine0"}]},
    "spine0": {"routes": [{"to": "h4", "via": "leaf0"}]},
}


@pytest.mark.parametrize("spine", ["spine0", "spine1"])
def test_a_static_route_holds_for_its_destination_alone(weft, spine):
    flows = [flow("h0", to, 64 * 16 * 4096) for to in ("h4", "h5")]
    settings = {"overrides.leaf0.routes": [{"to": "h4", "via": spine}], "switch.routing": "spray"}
    result = weft.run(flows, PFC_ALONE | SELECTIVE | settings)
    assert data_packets(result, "leaf0", spine) == 1024 + 512


def test_a_static_route_gives_way_while_its_link_is_down(weft):
    flows = [flow("h0", "h4", 4096 << i, start=f"{i}ms") for i in range(3)]
    faults = [
        {"at": at, "link": ["leaf0", "spine1"], "state": state}
        for at, state in (("0.5ms", "down"), ("1.5ms", "up"))
    ]
    settings = {"overrides.leaf0.routes": [{"to": "h4", "via": "spine1"}], "faults": faults}
    result = weft.run(flows, settings)
    assert data_packets(result, "leaf0", "spine1") == 1 + 4
    assert data_packets(result, "leaf0", "spine0") == 2


@pytest.mark.parametrize("flow_control", ["pfc", "credits"])
def test_a_packet_in_a_loop_goes_round_until_its_ttl_is_spent(weft, flow_control):
    settings = {"overrides": LOOP, "nic.retries": 0, "topology.link.flow_control": flow_control}
    result = weft.run(flow("h0", "h4", 100), settings, status=1)
    # A TTL of 64 is good for 63 hops.
    assert data_packets(result, "leaf0", "spine0") == 32
    assert data_packets(result, "spine0", "leaf0") == 31
    assert result["totals"]["drops"] == 1


@pytest.mark.parametrize("routing", ["adaptive", "spray"])
def test_one_flow_takes_both_uplinks(weft, routing):
    settings = {"switch.routing": routing, "topology.uplink.rate": "50G"}
    result = weft.run(flow("h0", "h4", "10MB"), PFC_ALONE | SELECTIVE | settings)
    assert last_finish(result) == approx(10e6 * 8 / GOODPUT_GBPS, rel=0.02)


@pytest.mark.parametrize(("routing", "share"), [("adaptive", 1.25), ("spray", 0.5)])
def test_only_adaptive_routing_uses_what_a_degraded_uplink_leaves(weft, routing, share):
    settings = {
        "switch.routing": routing,
        "faults": [{"at": "0us", "link": ["leaf0", "spine0"], "rate": "25G"}],
    }
    flows = [flow("h0", "h4", "10MB"), flow("h1", "h5", "10MB")]
    result = weft.run(flows, PFC_ALONE | SELECTIVE | settings)
    assert last_finish(result) == approx(20e6 * 8 / (share * GOODPUT_GBPS), rel=0.03)


@pytest.mark.parametrize(("gap", "spines"), [("30us", 2), ("40us", 1)])
def test_a_slow_flow_changes_its_path_only_if_its_packets_are_a_gap_apart(weft, gap, spines):
    # At 1 Gb/s a packet follows another after 33.4 us.
    settings = {"switch.routing": "flowlet", "switch.flowlet_gap": gap}
    result = weft.run(flow("h0", "h4", "200KB", rate="1G"), settings)
    assert sum(data_packets(result, "leaf0", f"spine{i}") > 0 for i in range(2)) == spines
    assert result["totals"]["retransmitted_packets"] == 0


@pytest.mark.parametrize("recovery", ["go-back-n", "selective"])
@pytest.mark.parametrize("routing", MODES)
def test_pfc_loses_nothing_in_any_mode(weft, routing, recovery):
    settings = {
        "switch.routing": routing,
        "switch.flowlet_gap": "1us",
        "switch.latency": "300ns",
        "switch.scheduling": "strict",
        "switch.pfc.priorities": [3, 4],
        "nic.recovery": recovery,
        "payload": "real",
    }
    items = [
        {"kind": "incast", "to": "h0", "size": "300KB"},
        {"kind": "alltoall", "size": "512KiB", "priority": 4},
    ]
    result = weft.run(items, PFC_ALONE | settings, source="fat-tree")
    assert result["totals"]["pause_frames"] > 0
    assert result["totals"]["drops"] == 0


@pytest.mark.parametrize("routing", ["adaptive", "spray"])
def test_credits_still_cannot_deadlock(weft, routing):
    settings = {"topology": ring(6, flow_control="credits"), "switch.routing": routing}
    result = weft.run({"kind": "alltoall", "size": "6MiB"}, PFC_ALONE | SELECTIVE | settings)
    assert result["totals"]["drops"] == 0


def test_hosts_and_pcie_trees_keep_their_own_paths(weft):
    exchange = {"kind": "alltoall", "size": "256KiB"}
    for preset in ("torus", "dgx1-v100"):
        plain = weft.run(exchange, source=preset)
        other = {"switch.routing": "spray", "switch.dscp_map": [{"dscp": 26, "priority": 1}]}
        assert weft.run(exchange, other, source=preset)["ports"] == plain["ports"]


@pytest.mark.parametrize("flow_control", ["pfc", "credits"])
def test_weights_share_a_port_where_strict_priority_starves(weft, flow_control):
    flows = [flow("h1", "h0", "3MB", priority=3), flow("h2", "h0", "3MB", priority=4)]
    settings = PFC_ALONE | {
        "switch.pfc.priorities": [3, 4],
        "topology.link.flow_control": flow_control,
    }
    alone = 3e6 * 8 / GOODPUT_GBPS

    def times(more):
        return [one["fct_ns"] / alone for one in weft.run(flows, settings | more)["flows"]]

    assert times({}) == approx([2, 2], rel=0.03)
    assert times({"switch.scheduling": "strict"}) == approx([2, 1], rel=0.03)
    weights = {"kind": "weighted", "weights": [1, 1, 1, 3, 1]}
    assert times({"overrides.leaf0.ports.h0.scheduling": weights}) == approx([4 / 3, 2], rel=0.03)


def test_a_dscp_map_that_hosts_do_not_share_defeats_pfc(weft):
    incast = {"kind": "incast", "to": "h0", "senders": 3, "size": "1MB"}
    mapped = PFC_ALONE | {"switch.dscp_map": [{"dscp": 26, "priority": 4}]}
    lossy = weft.run(incast, mapped)
    assert lossy["totals"]["pause_frames"] == 0
    assert total(lossy, "buffer_drops", node="leaf0", priority=4) > 0
    unheeded = weft.run(incast, mapped | {"switch.pfc.priorities": [4]})
    assert total(unheeded, "pauses_sent", node="leaf0", priority=4) > 0
    assert total(unheeded, "paused_ns", node="h1", priority=3) == 0
    assert total(unheeded, "buffer_drops", node="leaf0", priority=4) > 0
    # Hosts that put their data at 4 are paused, and lose nothing.
    agreed = weft.run(incast | {"priority": 4}, mapped | {"switch.pfc.priorities": [4]})
    assert agreed["totals"]["drops"] == 0


def test_a_port_takes_the_rest_of_its_settings_from_its_switch(weft):
    incasts = [
        {"kind": "incast", "to": to, "from": senders, "size": "100KB"}
        for to, senders in (("h0", ["h2", "h3"]), ("h1", ["h4", "h5", "h2"]))
    ]
    settings = {
        "switch.ecn": {"enabled": False, "kmin": 0},
        "overrides.leaf0": {"ports": {"H0": {"ecn": True}}, "ecn": {"kmax": 0}},
    }
    result = weft.run(incasts, settings)
    assert total(result, "ecn_marks") == total(result, "ecn_marks", node="leaf0", peer="h0") > 20


@pytest.mark.parametrize("action", ["drop", "forward"])
def test_the_watchdog_breaks_a_deadlock(weft, action):
    assert "deadlock" in kinds(weft.run(LONG_WAY, PFC_ALONE | DEADLOCK, status=1))
    # Far longer than a run waits before it calls pauses a deadlock.
    watchdog = {"detect": "2ms", "restore": "100us", "action": action}
    result = weft.run(LONG_WAY, PFC_ALONE | DEADLOCK | {"switch.pfc.watchdog": watchdog})
    assert total(result, "watchdog_trips") > 0
    assert last_finish(result) > 2e6
    assert "deadlock" not in kinds(result)


def test_the_watchdog_breaks_a_deadlock_among_relaying_hosts(weft):
    # A host gives half of its link to its own flow, which leaves too little for two relayed ones.
    flows = [flow(f"h{i}", f"h{(i + 3) % 7}", "1MB") for i in range(7)]
    topology = {"kind": "ring", "hosts": 7, "link": {"flow_control": "pfc"}}
    settings = PFC_ALONE | {"topology": topology, "switch.pfc.xoff": "100KB"}
    assert "deadlock" in kinds(weft.run(flows, settings, status=1))
    assert total(weft.run(flows, settings | {"switch.pfc.watchdog": True}), "watchdog_trips") > 0


def test_a_watchdog_outside_the_cycle_leaves_the_deadlock_to_be_found(weft):
    settings = PFC_ALONE | DEADLOCK | {"overrides.s0.ports.h0.pfc.watchdog": True}
    result = weft.run(LONG_WAY, settings, status=1)
    assert "deadlock" in kinds(result)
    assert total(result, "watchdog_trips") == 0


def test_the_watchdog_contains_a_nic_that_pauses_for_ever(weft):
    flows = [flow("h0", "h4", "5MB"), flow("h0", "h5", "5MB")]
    settings = PFC_ALONE | {"faults": [{"at": "10us", "node": "h4", "pause": "forever"}]}
    stormed = weft.run(flows, settings, status=1)
    assert [one["fct_ns"] for one in stormed["flows"]] == [None, None]
    result = weft.run(flows, settings | {"switch.pfc.watchdog.detect": "500us"}, status=1)
    assert result["flows"][0]["fct_ns"] is None
    assert result["flows"][1]["fct_ns"] < 500e3 + 10e6 * 8 / GOODPUT_GBPS
    assert total(result, "watchdog_trips", node="leaf1", peer="h4") == 1
    assert total(result, "watchdog_trips") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ports: {h00: {ecn: false}}", "ports.h00: leaf0 has no link to 'h00'; did you mean 'h0'"),
        ("ports: {h0: {ecnn: false}}", "ports.h0.ecnn: unknown key; did you mean 'ecn'"),
        ("ports: {h0: {buffer: 1MB}}", "ports.h0.buffer: unknown key"),
        ("prots: {h0: {}}", "prots: unknown key; did you mean 'ports'"),
        ("ports: {h0: {ecn: {kmin: 2MB}}}", "ports.h0.ecn.kmin: kmin .* is above kmax"),
        ("routes: [{to: h4, via: spin1}]", "routes.0.via: .* did you mean 'spine1'"),
        ("routes: [{to: h4, via: h1}]", "routes.0.via: h1 passes nothing on to h4"),
        ("routes: [{to: h4, via: []}]", "routes.0.via: the list is empty"),
        ("routes: [{to: h44, via: spine1}]", "routes.0.to: the fabric has no node 'h44'"),
        ("routes: [{to: [h4, H4], via: spine1}]", "routes.0.to: H4 has a route already"),
        ("routes: [{to: leaf0, via: spine1}]", "routes.0.to: leaf0 needs no route to itself"),
        ("dscp_map: [{dscp: [1, 1], priority: 2}]", "dscp_map.0.dscp: DSCP 1 is listed twice"),
        (f"scheduling: {{kind: weighted, weights: {[1] * 9}}}", "scheduling.weights: there are 9"),
    ],
)
def test_a_bad_override_names_its_line_and_key(weft, text, message):
    (weft.folder / "e.yaml").write_text(
        "topology: {kind: leaf-spine}\nworkload: [{kind: permutation, size: 1}]\n"
        f"overrides:\n  leaf0:\n    {text}\n"
    )
    assert re.search(f"e.yaml:5: overrides.leaf0.{message}", weft("run", "e.yaml", status=2).stderr)


@pytest.mark.parametrize(
    ("preset", "assignment", "message"),
    [
        ("leaf-spine", "switch.routes=[{to: h4, via: spine0}]", "under `overrides`"),
        ("rail-only", "overrides.s0-nvswitch.routing=spray", "s0-nvswitch is none"),
        ("rail-only", "overrides.s0-nvswitch.ports.h0.pfc=false", "this link has credits"),
        ("superpod-a100", "switch.dscp_map=[{dscp: 26, priority: 4}]", "must agree"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(weft, preset, assignment, message):
    item = workload(flow("h0", "h1", 1))
    assert message in weft("run", preset, item, "--set", assignment, status=2).stderr


@needs_root
@pytest.mark.parametrize("routing", MODES)
def test_lockstep_equals_the_simulation_in_each_mode(weft, routing):
    experiment = {
        "topology": {"kind": "leaf-spine", "hosts_per_leaf": 2},
        "switch": {
            "routing": routing,
            "flowlet_gap": "500ns",
            "scheduling": {"kind": "weighted", "weights": [1, 1, 1, 3, 2]},
            "pfc": {"priorities": [3, 4], "xoff": "20KB"},
            "dscp_map": [{"dscp": 48, "priority": 7}],
        },
        "nic": {"recovery": "selective"},
        "overrides": {"leaf1": {"ports": {"h2": {"ecn": {"kmin": "5KB", "kmax": "20KB"}}}}},
        "faults": [{"at": "5us", "link": ["leaf0", "spine0"], "rate": "25G"}],
        "workload": [
            flow("h0", "h2", "300KB"),
            flow("h1", "h2", "300KB", priority=4),
            flow("h3", "h2", "300KB"),
        ],
    }
    result = same_on_both(weft, "run", write(weft, experiment))
    assert result["totals"]["pause_frames"] > 0
    assert result["totals"]["ecn_marks"] > 0
    assert total(result, "packets", node="leaf0", priority=7) > 0


@needs_root
@pytest.mark.parametrize("action", ["drop", "forward"])
def test_lockstep_equals_the_simulation_with_a_watchdog_in_a_loop(weft, action):
    experiment = {
        "topology": {"kind": "leaf-spine", "spines": 1},
        "switch": {"pfc": {"xoff": "10KB", "watchdog": {"detect": "50us", "action": action}}},
        "nic": {"retries": 0},
        "overrides": LOOP,
        "workload": [flow("h0", "h4", "200KB")],
    }
    result = same_on_both(weft, "run", write(weft, experiment), status=1)
    assert total(result, "watchdog_trips") > 0


@needs_root
def test_a_standing_fabric_takes_each_setting_or_refuses_it(tmp_path):
    with standing(tmp_path, "leaf-spine", "--set=topology.hosts_per_leaf=1") as fabric:
        for words, message in [
            (["leaf0", "switch.routes=[{to: h1, via: spine0}]"], "cannot change live"),
            (["switch.ports.h0.ecn=false"], "name it"),
            (["leaf0", "switch.ports.h1.ecn=false"], "leaf0 has no link to 'h1'"),
        ]:
            assert message in fabric("set", *words, status=2).stderr

        fabric("set", "leaf0", "switch.ports.h0.dscp_map=[{dscp: 0, priority: 5}]")
        fabric.exec("h0", "ping", "-c1", "-W5", "h1")
        assert fabric.count("packets", node="leaf0", priority=5) == 1

        fabric("set", "switch.routing=spray", "switch.scheduling=strict")
        fabric("set", "switch.pfc.watchdog=true")
        item = workload(flow("h0", "h1", 20 * 4096))
        result = fabric.json(
            "run", "leaf-spine", "--set=topology.hosts_per_leaf=1", item, "--on=standing"
        )
        assert min(data_packets(result, "leaf0", f"spine{i}") for i in range(2)) >= 10
        assert fabric.count("watchdog_trips") == 0
