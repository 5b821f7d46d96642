"""Poisson flows and flows from files."""

import json

import pytest
from imported_fabrics import load, sample
from netns_fabrics import same_on_both, write
from processes import needs_root
from standing_fabrics import standing

TABLE = "from,to,size,start,priority\nh0,h4,100KB,0,\nh5,h1,2KiB,1.5us,0\n"
MATRIX = """Nodes 4
Connections 6
Triggers 3
0->2 id 1 start 0 size 200000 send_done_trigger 1 recv_done_trigger 2
1->3 id 2 start 0 size 100000 send_done_trigger 1 recv_done_trigger 2
3->0 id 3 trigger 1 size 50000 recv_done_trigger 3
2->1 id 4 trigger 2 size 50000
1->0 id 5 trigger 2 size 50000
2->3 id 6 trigger 3 size 50000
trigger id 1 barrier count 2
trigger id 2 multishot
trigger id 3 oneshot
"""


def listed(result):
    return [(row["from"], row["to"], row["bytes"], row["start_ns"]) for row in result["flows"]]


def file(path, **keys):
    return {"kind": "file", "path": str(path), **keys}


def test_paths_go_by_the_experiment_file_and_a_result_reruns_from_anywhere(weft):
    (weft.folder / "lab").mkdir()
    (weft.folder / "lab" / "flows.csv").write_text(TABLE)
    (weft.folder / "lab" / "sizes.txt").write_text("0 0\n20000 100\n")
    poisson = {"kind": "poisson", "duration": "5us", "start": "1ms"}
    workload = [
        file("flows.csv"),
        {**poisson, "sizes": "sizes.txt"},
        {**poisson, "sizes": [["1KB", 0], ["9KB", 100]]},
        {**poisson, "sizes": "10KB"},
    ]
    experiment = {"topology": {"kind": "leaf-spine"}, "workload": workload}
    (weft.folder / "lab" / "run.yaml").write_text(json.dumps(experiment))
    first = weft.json("run", "lab/run.yaml", "-o", "out")
    assert listed(first)[:2] == [("h0", "h4", 100_000, 0), ("h5", "h1", 2048, 1500)]
    assert any(port["node"] == "h5" and port["priority"] == 0 for port in first["ports"])
    assert weft.json("run", "out/experiment.yaml")["flows"] == first["flows"]
    # With a preset, a path goes by the working directory.
    assert listed(weft.run(file("out/flows.csv"))) == listed(first)


def test_a_result_replays_without_the_flows_whose_triggers_never_fired(weft):
    (weft.folder / "six.cm").write_text(MATRIX)
    faults = [{"node": host, "loss": 1} for host in ("h0", "h1")]
    weft.run(file("six.cm"), {"faults": faults}, "-o", "out", status=1)
    done = weft("run", "leaf-spine", f"--set=workload=[{file('out/flows.csv')}]", "--json")
    assert listed(json.loads(done.stdout)) == [("h0", "h2", 200_000, 0), ("h1", "h3", 100_000, 0)]
    assert "flows.csv:4: this flow never started, so it is left out, as are 3 more" in done.stderr


def test_a_sweep_finds_each_file_beside_its_experiment(weft):
    lab = weft.folder / "lab"
    lab.mkdir()
    (lab / "two.csv").write_text(TABLE)
    (lab / "six.cm").write_text(MATRIX)
    experiment = {"topology": {"kind": "leaf-spine"}, "workload": [file("two.csv")]}
    (lab / "run.yaml").write_text(json.dumps(experiment))
    weft("sweep", "lab/run.yaml", "--vary", "workload.0.path=two.csv,six.cm", "-o", "out")
    stored = weft.folder.glob("out/*/**/experiment.yaml")
    assert sorted(len(weft.json("run", path)["flows"]) for path in stored) == [2, 6]


def test_hosts_may_be_numbered_in_floats_as_numpy_saves_them(weft):
    (weft.folder / "flows.txt").write_text("# dst src bytes start_us\n4.0e+00 1.0e+00 2.0e+03 1.5")
    assert listed(weft.run(file("flows.txt"))) == [("h1", "h4", 2000, 1500)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_what_a_spreadsheet_saves(weft, encoding):
    text = "Trial 7;;;\r\n;;;\r\nStart (µs);From;To;Size (KB)\r\n1,5;H0;4;2,5\r\n"
    (weft.folder / "flows.csv").write_bytes(text.encode(encoding))
    assert listed(weft.run(file("flows.csv", start="1us"))) == [("h0", "h4", 2500, 2500)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("h0,h99,1KB,0", "flows.csv:4: 'h99' is not in the fabric; the hosts are h0 to h7"),
        ("h0,leaf0,1KB,0", "flows.csv:4: 'leaf0' is a switch"),
        ("h3,3,1KB,0", "flows.csv:4: h3 would send to itself"),
    ],
)
def test_a_bad_row_gets_its_file_and_line(weft, row, message):
    (weft.folder / "flows.csv").write_text(TABLE + row)
    workload = f"--set=workload={json.dumps([file('flows.csv')])}"
    assert message in weft("run", "leaf-spine", workload, status=2).stderr


def test_a_missing_file_gets_the_line_of_its_key(weft):
    text = "topology: {kind: star, hosts: 2}\nworkload:\n- kind: file\n  path: no.csv"
    (weft.folder / "run.yaml").write_text(text)
    assert "run.yaml:4: workload.0.path: cannot read" in weft("run", "run.yaml", status=2).stderr


def test_hpccs_own_flows_run_on_its_own_topology(weft):
    load(weft, sample("hpcc/topology.txt"))
    # Its two flows of 200 MB, cut short. The count leaves out the 255 rows behind them.
    text = sample("hpcc/flow.txt").read_text().replace("200000000", "200000")
    (weft.folder / "flow.txt").write_text(text)
    result = weft.run(file("flow.txt"), source="fabric.yaml")
    assert listed(result) == [("h2", "h1", 200_000, 0), ("h3", "h1", 200_000, 0)]


def test_each_flow_of_htsims_serial_all_to_all_starts_as_the_one_before_ends(weft):
    text = sample("htsim/alltoall_serial_16n.cm").read_text().replace("2000000", "20000")
    (weft.folder / "serial.cm").write_text(text)
    flows = weft.run(file("serial.cm"), {"topology.hosts": 16}, source="star")["flows"]
    assert len({(flow["from"], flow["to"]) for flow in flows}) == len(flows) == 16 * 15
    for index, flow in enumerate(flows):
        before = flows[index - 1]
        ended = before["start_ns"] + before["fct_ns"] if index % 15 else 0
        assert flow["start_ns"] == pytest.approx(ended, abs=1e-6)


def test_websearch_traffic_carries_about_its_load(weft):
    item = {"kind": "poisson", "sizes": str(sample("hpcc/WebSearch_distribution.txt"))}
    settings = {"payload": "none", "topology.link.rate": "10G"}
    flows = weft.run({**item, "load": 0.3, "duration": "100ms"}, settings, source="star")["flows"]
    hosts = weft.json("topo", "show", "star")["hosts"]
    expected = hosts * 0.3 * 1.25e9 * 0.1 / 1_711_250
    assert len(flows) == pytest.approx(expected, abs=4 * expected**0.5)
    assert all(flow["fct_ns"] >= flow["bytes"] * 0.8 for flow in flows)


@needs_root
def test_lockstep_equals_the_simulation_with_triggers_and_poisson_flows(weft):
    (weft.folder / "chain.cm").write_text(MATRIX)
    experiment = {
        "topology": {"kind": "leaf-spine", "hosts_per_leaf": 2},
        "workload": [file("chain.cm"), {"kind": "poisson", "sizes": "8KB", "duration": "20us"}],
    }
    flows = same_on_both(weft, "run", write(weft, experiment))["flows"]
    assert flows[2]["start_ns"] > max(flows[0]["fct_ns"], flows[1]["fct_ns"])


@needs_root
def test_a_standing_fabric_runs_a_file_of_triggers_like_the_simulation(weft):
    lab = weft.folder / "lab"
    lab.mkdir()
    (lab / "chain.cm").write_text(MATRIX)
    experiment = {"topology": {"kind": "star", "hosts": 4}, "workload": [file("chain.cm")]}
    (lab / "run.yaml").write_text(json.dumps(experiment))
    with standing(weft.folder, "lab/run.yaml") as fabric:
        flows = fabric.json("run", "lab/run.yaml", "--on=standing")["flows"]
    assert flows == weft.json("run", "lab/run.yaml")["flows"]
