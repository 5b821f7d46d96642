"""Every example runs, shows what its comment says to look for, and changes as the comment says."""

import re
import shlex

import pytest
from conftest import ROOT

EXAMPLES = ROOT / "examples"
INCIDENTS = {
    "incast": "incast",
    "parking-lot": "unfairness",
    "victim-flow": "victim-flow",
    "hash-collision": "hash-collision",
    "pfc-deadlock": "deadlock",
    "routing-loop": "deadlock",
    "pause-storm": "pause-storm",
    "lossy-roce": "retransmission-storm",
    "long-distance": "headroom",
}


def findings(result):
    return {one["kind"]: one["message"] for one in reversed(result["findings"])}


def rates(result):
    return [flow["goodput_gbps"] for flow in result["flows"]]


def as_it_is(weft, name):
    path = EXAMPLES / f"{name}.yaml"
    return weft.json("run", path, status=int("exit status is 1" in path.read_text()))


def as_suggested(weft, name, status=0):
    path = EXAMPLES / f"{name}.yaml"
    flags = re.search(r"# With((?: --set \S+)+)", path.read_text())[1]
    return weft.json("run", path, *shlex.split(flags), status=status)


@pytest.mark.parametrize("name", sorted({p.stem for p in EXAMPLES.glob("*.yaml")} - set(INCIDENTS)))
def test_an_example_of_something_else_runs(weft, name):
    smaller = ["--set=topology.servers=2"] if name == "rails" else []
    assert weft.json("run", EXAMPLES / f"{name}.yaml", *smaller)["totals"]["data_packets"] > 0


@pytest.mark.parametrize(("name", "kind"), INCIDENTS.items())
def test_an_incident_yields_its_finding_and_a_setting_to_try(weft, name, kind):
    assert f"`{kind}`" in (EXAMPLES / f"{name}.yaml").read_text()
    assert re.search(r" Try .*\w\.\w+=", findings(as_it_is(weft, name))[kind])


def test_dcqcn_ends_the_pauses_of_the_incast(weft):
    assert as_it_is(weft, "incast")["totals"]["pause_frames"] > 0
    assert as_suggested(weft, "incast")["totals"]["pause_frames"] == 0


def test_the_near_sender_of_the_parking_lot_gets_half(weft):
    assert rates(as_it_is(weft, "parking-lot")) == pytest.approx([98 / 6] * 3 + [49], rel=0.05)
    late_marks = weft.json("run", EXAMPLES / "parking-lot.yaml", "--set=nic.cc=dcqcn")
    assert "inner to sink" in findings(late_marks)["ecn-preempted"]
    even = as_suggested(weft, "parking-lot")
    assert max(rates(even)) < 1.5 * min(rates(even))
    assert "unfairness" not in findings(even)


def test_the_victim_is_told_whose_congestion_it_suffered_for(weft):
    result = as_it_is(weft, "victim-flow")
    (message,) = [one["message"] for one in result["findings"] if one["kind"] == "victim-flow"]
    assert re.match("The flow from h0 to h5 .* the congestion at leaf1 to h4,", message)
    assert rates(result)[-1] < 30
    apart = as_suggested(weft, "victim-flow")
    assert rates(apart)[-1] > 90
    assert "victim-flow" not in findings(apart)


def test_the_collision_names_the_link_that_carried_two_flows_and_one_that_carried_none(weft):
    result = as_it_is(weft, "hash-collision")
    full, idle = re.findall(r"leaf0 to (spine\d)", findings(result)["hash-collision"])
    uplinks = [one for one in result["ports"] if (one["node"], one["priority"]) == ("leaf0", 3)]
    packets = {one["peer"]: one["packets"] for one in uplinks}
    assert (packets[full], packets.get(idle, 0)) == (2 * 977, 0)
    assert sorted(rates(result))[1] < 49
    sprayed = as_suggested(weft, "hash-collision")
    assert min(rates(sprayed)) > 90
    assert sprayed["findings"] == []


def test_the_deadlock_names_its_cycle_in_order_and_no_host(weft):
    message = findings(as_it_is(weft, "pfc-deadlock"))["deadlock"]
    assert ": s0 to s1; s1 to s2; s2 to s0." in message
    assert "deadlock" not in findings(as_suggested(weft, "pfc-deadlock"))


def test_a_loop_below_its_rate_pauses_nothing(weft):
    slower = as_suggested(weft, "routing-loop", status=1)
    assert slower["totals"]["pause_frames"] == slower["totals"]["data_packets"] == 0
    assert "s0, s1, s0" in findings(slower)["routing-loop"]
    assert "deadlock" not in findings(slower)


def test_the_storm_names_its_origin_and_the_watchdog_contains_it(weft):
    found = findings(as_it_is(weft, "pause-storm"))
    assert found["pause-storm"].startswith("The NIC of h4 ")
    assert "h1 to h5" in found["victim-flow"]
    assert "deadlock" not in found
    to_h4, to_h5 = rates(as_suggested(weft, "pause-storm", status=1))
    assert to_h4 is None
    assert to_h5 > 0


def test_selective_repeat_resends_only_what_lossy_roce_lost(weft):
    back = as_it_is(weft, "lossy-roce")["totals"]
    assert back["retransmitted_packets"] > 2 * back["drops"]
    selective = as_suggested(weft, "lossy-roce")["totals"]
    assert selective["retransmitted_packets"] == pytest.approx(selective["drops"], rel=0.05)


def test_the_long_link_needs_its_round_trip_as_headroom(weft):
    # 200 us at 100 Gb/s, and three frames.
    assert re.search("2.51 MB .* 40 KB", findings(as_it_is(weft, "long-distance"))["headroom"])
    assert as_suggested(weft, "long-distance")["totals"]["drops"] == 0
