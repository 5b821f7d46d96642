"""The tables of a result folder: series, statistics and flow times, against arithmetic."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest
from conftest import ROOT
from processes import needs_root

# A byte takes 0.08 ns at 100 Gb/s, and a full packet carries 82 bytes of headers and framing.
BYTE_NS = 0.08
FRAME = 4096 + 58
STAR = {"topology": {"kind": "star", "hosts": 4}, "nic.cc": "none", "payload": "none"}
SERIES = ("port_series.csv", "fabric_series.csv", "flow_series.csv")
SUMS = ("wire_bytes", "paused_ns", "ecn_marks", "buffer_drops")
EVENTFUL = ROOT / "examples/allreduce-under-fire.yaml"
DEADLOCK = ROOT / "examples/pfc-deadlock.yaml"


def flow(size, sender="h0", to="h1", **more):
    return {"kind": "flow", "from": sender, "to": to, "size": size, **more}


def incast(size):
    return {"kind": "incast", "to": "h0", "senders": 2, "size": size}


def table(weft, name, folder="out"):
    def value(cell):
        try:
            return float(cell) if cell else None
        except ValueError:
            return cell

    with (weft.folder / folder / name).open(newline="") as file:
        return [{key: value(cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def lane(row):
    return row["node"], row["peer"], row["priority"]


def port_series(weft, folder="out"):
    found = defaultdict(list)
    for row in table(weft, "port_series.csv", folder):
        found[lane(row)].append(row)
    return found


def ports_of(result):
    return {lane(port): port for port in result["ports"]}


def test_a_lone_flow_fills_each_step_from_its_start_to_its_end(weft):
    weft.run(flow(1000 * 4096, start="100us"), STAR, "-o", "out")
    steps = port_series(weft)["h0", "switch0", 3]
    # It takes 1000 x 4178 x 0.08 ns = 334 us to leave, so 256 steps of 1 us are too few.
    assert [row["start_ns"] for row in steps] == [2000 * index for index in range(len(steps))]
    for row in steps:
        if row["end_ns"] <= 100_000 or row["start_ns"] >= 436_000:
            assert row["wire_bytes"] == 0
        elif row["end_ns"] <= 434_000:
            assert row["wire_bytes"] == pytest.approx(2000 / BYTE_NS, abs=2)
    delivered = table(weft, "flow_series.csv")
    assert sum(row["delivered_bytes"] for row in delivered) == 1000 * 4096
    # Two links of 1 us and two serialisations of 0.3 us pass before the first arrives.
    assert next(row["start_ns"] for row in delivered if row["delivered_bytes"]) == 102_000


def test_two_senders_into_one_link_build_a_triangle_of_queue(weft):
    result = weft.run(incast(500 * 4096), STAR | {"switch.pfc": False}, "-o", "out")
    # The queue gains a frame in each frame time while they send, and then loses one.
    frame_ns = 4178 * BYTE_NS
    top_ns = 1000 + 500 * frame_ns
    for row in port_series(weft)["switch0", "h0", 3]:
        nearest = min(max(top_ns, row["start_ns"]), row["end_ns"])
        frames = max(0, 500 - abs(nearest - top_ns) / frame_ns)
        assert row["queue_max_bytes"] == pytest.approx(frames * FRAME, abs=3 * FRAME)
    port = ports_of(result)["switch0", "h0", 3]
    assert port["queue_max_bytes"] == pytest.approx(500 * FRAME, rel=0.005)
    assert port["queue_mean_bytes"] == pytest.approx(250 * FRAME, rel=0.02)
    assert port["queue_p50_bytes"] == pytest.approx(250 * FRAME, rel=0.04)
    assert port["queue_p99_bytes"] == pytest.approx(495 * FRAME, rel=0.02)


@pytest.mark.parametrize("points", [2, 16, 256])
def test_a_short_peak_survives_a_run_a_million_times_as_long(weft, points):
    workload = [incast(10 * 4096), flow(1, start="7s")]
    result = weft.run(workload, STAR | {"statistics.points": points}, "-o", "out")
    steps = port_series(weft)["switch0", "h0", 3]
    assert points / 2 < len(steps) <= points
    assert steps[-1]["end_ns"] == result["simulated_ns"]
    # A first frame is 16 bytes longer, so only 9 of the 20 have begun to leave when the last comes.
    assert steps[0]["queue_max_bytes"] == 11 * FRAME
    assert steps[0]["wire_bytes"] == 20 * 4178 + 2 * 16
    assert not any(row["queue_max_bytes"] or row["wire_bytes"] for row in steps[1:])


def test_a_series_stays_bounded_when_a_job_ends_long_after_the_last_frame(weft):
    alone = {"kind": "allreduce", "ranks": ["h2"], "size": 4, "start": "1s"}
    result = weft.run([flow(1), alone], STAR, "-o", "out")
    assert result["simulated_ns"] >= 1e9
    assert 128 < len(table(weft, "fabric_series.csv")) <= 256


def test_series_add_up_to_the_statistics_and_recording_changes_nothing(weft):
    result = weft.json("run", EVENTFUL, "--set=payload=none", "-o", "out")
    assert result["totals"]["pause_frames"] > 0
    assert result["totals"]["ecn_marks"] > 0
    series = port_series(weft)
    for name, port in ports_of(result).items():
        for field in SUMS:
            assert sum(row[field] for row in series[name]) == pytest.approx(port[field]), name
        peak = max((row["queue_max_bytes"] for row in series[name]), default=0)
        assert peak == port["queue_max_bytes"], name
    fabric = table(weft, "fabric_series.csv")
    assert sum(row["ecn_marks"] for row in fabric) == result["totals"]["ecn_marks"]
    assert max(row["queue_max_bytes"] for row in fabric) == result["totals"]["max_queue_bytes"]

    unrecorded = weft.json(
        "run", EVENTFUL, "--set=payload=none", "--set=statistics.points=0", "-o", "out"
    )
    for part in ("flows", "collectives", "totals", "ports"):
        assert unrecorded[part] == result[part]
    for name in SERIES:
        assert not (weft.folder / "out" / name).exists()
        assert (weft.folder / "out/earlier-1" / name).exists()


def test_a_deadlock_is_recorded_finely_though_it_takes_long_to_prove(weft):
    result = weft.json("run", DEADLOCK, "-o", "out", status=1)
    stuck = [port for port in result["ports"] if port["stuck"]]
    assert {("s0", "s1"), ("s1", "s2"), ("s2", "s0")} <= {lane(port)[:2] for port in stuck}
    series = port_series(weft)
    for port in stuck:
        steps = series[lane(port)]
        assert len(steps) >= min(128, result["simulated_ns"] / 1000)
        assert steps[0]["paused_ns"] == 0
        assert steps[-1]["paused_ns"] == pytest.approx(steps[-1]["end_ns"] - steps[-1]["start_ns"])
        assert sum(row["paused_ns"] for row in steps) == pytest.approx(port["paused_ns"])


@pytest.mark.parametrize("points", [0, 256])
def test_statistics_leave_out_the_warm_up(weft, points):
    workload = [incast(100 * 4096), flow(1000 * 4096, "h3", "h0", start="200us")]
    settings = STAR | {"statistics": {"warm_up": "300.5us", "points": points}}
    result = weft.run(workload, settings)
    assert result["totals"]["max_queue_bytes"] == pytest.approx(101 * FRAME, abs=64)
    ports = ports_of(result)
    assert ports["h1", "switch0", 3]["wire_bytes"] == 0
    assert ports["switch0", "h0", 3]["queue_max_bytes"] <= FRAME + 16
    sending_ns = 200_000 + 1000 * 4178 * BYTE_NS - 300_500
    late = ports["h3", "switch0", 3]
    assert late["wire_bytes"] == pytest.approx(sending_ns / BYTE_NS, rel=1e-3)
    share = sending_ns / (result["simulated_ns"] - 300_500)
    assert late["utilisation"] == pytest.approx(share, rel=1e-3)


def test_slowdowns_by_size_are_numpys_percentiles(weft):
    (weft.folder / "sizes.txt").write_text("0 0\n2000 60\n100000 100\n")
    poisson = {"kind": "poisson", "sizes": "sizes.txt", "load": 0.7, "duration": "800us"}
    flows = weft.run(poisson, STAR, "-o", "out")["flows"]
    bins = table(weft, "slowdown.csv")
    assert len(bins) == 10
    assert sum(row["flows"] for row in bins) == len(flows)
    for row in bins:
        own = [one for one in flows if row["min_bytes"] <= one["bytes"] <= row["max_bytes"]]
        assert len(own) == row["flows"] >= 100
        slowdowns = [one["fct_ns"] / one["ideal_ns"] for one in own]
        assert [one["slowdown"] for one in own] == pytest.approx(slowdowns)
        found = [row[f"slowdown_{name}"] for name in ("p50", "p95", "p99", "max")]
        assert found == pytest.approx(np.percentile(slowdowns, [50, 95, 99, 100]))


def test_fct_txt_has_hpccs_columns_and_its_ids_of_hosts(weft):
    # As in an HPCC topology whose switch is node 0.
    links = [{"ends": [host, "s0"]} for host in ("h1", "h300")]
    topology = {"kind": "custom", "hosts": ["h1", "h300"], "switches": ["s0"], "links": links}
    workload = [flow(1000, "h1", "h300", start=start) for start in ("20us", "10us")]
    weft.run(workload, {"topology": topology}, "-o", "out")
    alone = int(2 * (1000 + 82 + 16 + 82 + 4) * BYTE_NS + 4 * 1000)
    assert (weft.folder / "out/fct.txt").read_text() == (
        f"0b000101 0b012c01 10001 100 1000 10000 {alone} {alone}\n"
        f"0b000101 0b012c01 10000 100 1000 20000 {alone} {alone}\n"
    )


def test_a_flow_whose_trigger_never_fires_has_no_start(weft):
    (weft.folder / "chain.cm").write_text(
        "Nodes 4\nConnections 2\nTriggers 1\n"
        "0->1 id 1 start 0 size 100000 send_done_trigger 1\n"
        "0->2 id 2 trigger 1 size 1000\ntrigger id 1 oneshot\n"
    )
    settings = STAR | {"faults": [{"link": ["h1", "switch0"], "loss": 1}]}
    result = weft.run({"kind": "file", "path": "chain.cm"}, settings, "-o", "out", status=1)
    for flows in (result["flows"], table(weft, "flows.csv")):
        assert [(one["start_ns"], one["fct_ns"]) for one in flows] == [(0, None), (None, None)]
    assert not (weft.folder / "out/fct.txt").exists()


def test_a_result_never_replaces_the_list_of_flows_that_it_came_from(weft):
    flows = weft.folder / "flows.csv"
    flows.write_text("from,to,bytes\nh0,h1,1000\n")
    done = weft(
        "run", "star", "--set=workload=[{kind: file, path: flows.csv}]", "-o", ".", status=2
    )
    assert "would replace flows.csv, which workload.0 reads" in done.stderr
    assert list(weft.folder.iterdir()) == [flows]
    assert flows.read_text() == "from,to,bytes\nh0,h1,1000\n"


def test_totals_count_corrupted_frames_and_watchdog_trips(weft):
    faults = [{"link": ["h0", "s0"], "corruption": 0.01}]
    flags = ("--set=switch.pfc.watchdog=true", f"--set=faults={json.dumps(faults)}")
    result = weft.json("run", DEADLOCK, *flags)
    for field in ("corrupted", "watchdog_trips"):
        assert result["totals"][field] == sum(port[field] for port in result["ports"]) > 0


@needs_root
@pytest.mark.parametrize(("source", "status"), [(EVENTFUL, 0), (DEADLOCK, 1)])
def test_lockstep_writes_the_simulations_tables(weft, source, status):
    for runtime in ("sim", "netns"):
        weft(
            "run",
            source,
            "--set=statistics.warm_up=20us",
            "--set=payload=none",
            "--on",
            runtime,
            "-o",
            runtime,
            status=status,
        )
    for name in (*SERIES, "ports.csv", "slowdown.csv"):
        assert table(weft, name, "netns") == table(weft, name, "sim") != []
