"""Ordinary traffic on a standing fabric, and the commands that enter, break and watch it."""

import json
import os
import pty
import re
import signal
import subprocess
import urllib.request

import pytest
from processes import PATIENCE_S, eventually, needs_root
from prometheus_client.parser import text_string_to_metric_families
from standing_fabrics import standing, workload

pytestmark = needs_root

# Each datagram has a source port of its own, so ECMP spreads them.
SPRAY = "for i in {1..64}; do echo >/dev/udp/h4/9; done"


@pytest.fixture(scope="module")
def shared_fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("traffic"), "leaf-spine") as fabric:
        yield fabric


@pytest.fixture
def fabric(shared_fabric):
    shared_fabric("counters", "--clear")
    return shared_fabric


def ping(fabric, count, *options, status=0):
    command = ("ping", "-c", count, "-i", "0.01", "-W", "2", *options, "h4")
    return fabric.exec("h0", *command, status=status)


def scrape(fabric):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    address = fabric.json("status")["metrics"]
    assert address.startswith("127.0.0.1:")
    with opener.open(f"http://{address}/metrics", timeout=PATIENCE_S) as response:
        return list(text_string_to_metric_families(response.read().decode()))


def total(families, name, **labels):
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_hosts_and_switches_answer_ping_by_name(fabric):
    assert "3 received" in ping(fabric, 3)
    assert "from spine1 (10.0.0.12)" in fabric.exec("h0", "ping", "-c1", "spine1")


def test_traceroute_passes_leaf_spine_leaf(fabric):
    lines = fabric.exec("h0", "traceroute", "-q1", "-N1", "h4").splitlines()[1:]
    assert re.fullmatch("leaf0 spine[01] leaf1 h4", " ".join(line.split()[1] for line in lines))


def test_iperf3_moves_its_bytes_over_the_fabric(fabric):
    with fabric.background("exec", "h4", "--", "iperf3", "-s", "-1", "--forceflush") as server:
        assert any(b"listening" in line for line in server.stdout)
        report = json.loads(fabric.exec("h0", "iperf3", "-c", "h4", "-n", "16M", "--json"))
    received = report["end"]["sum_received"]["bytes"]
    assert 0 < received < fabric.count("wire_bytes", node="leaf1", peer="h4")


def test_traffic_leaves_a_dead_spine_link_and_returns_to_it(fabric):
    def spines_used():
        fabric("counters", "--clear")
        fabric.exec("h0", "bash", "-c", SPRAY)
        eventually(lambda: fabric.count("packets", node="leaf1", peer="h4") >= 64)
        rows = fabric.json("counters", "leaf0")["ports"]
        return {row["peer"] for row in rows if row["peer"].startswith("spine")}

    def traced_spines():
        return set(re.findall(r"spine\d", fabric.exec("h0", "traceroute", "-w1", "-q10", "h4")))

    assert spines_used() == {"spine0", "spine1"}
    fabric("link", "leaf0", "spine0", "down")
    assert fabric.json("status")["links_down"] == [["leaf0", "spine0"]]
    eventually(lambda: traced_spines() == {"spine1"})
    assert spines_used() == {"spine1"}
    assert fabric.json("link", "spine0", "leaf0", "up")["changes"] == []
    eventually(lambda: "spine0" in traced_spines())
    assert spines_used() == {"spine0", "spine1"}


def test_what_a_link_loses_counts_in_the_senders_row(fabric):
    ping(fabric, 1)
    fabric("link", "leaf1", "h4", "loss=100%")
    assert " 0 received" in ping(fabric, 5, status=1)
    fabric("link", "leaf1", "h4", "loss=0")
    assert fabric.count("drops", node="leaf1", peer="h4") >= 5
    assert fabric.count("drops", node="leaf1", peer="spine0") == 0
    assert "3 received" in ping(fabric, 3)


def test_a_slow_link_takes_its_time_to_send(fabric):
    fabric("link", "h0", "leaf0", "rate=1Mbps", "up")
    least_ms = float(re.search(r"= ([\d.]+)/", ping(fabric, 1, "-s", "1250"))[1])
    assert fabric.json("link", "h0", "leaf0", "rate=100G")["changes"] == []
    # 10,000 bits each way.
    assert least_ms >= 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("link", "h0", "h1", "down"), "no link joins h0 and h1"),
        (("link", "h0", "leaf0", "sideways"), "use down, up"),
        (("link", "h0", "leaf0", "down", "up"), "contradicts"),
        (("link", "h0", "leaf0", "loss=2"), "use 0 to 1"),
        (("link", "h0", "leaf0", "rate=400G"), "not made faster"),
        (("set", "switch.ecn.kmim=1KB"), "did you mean"),
        (("set", "switch.ecn.pmax=0.5", "switch.ecn.kmin=9MB"), "kmax"),
        (("set", "leaf0"), "not a setting"),
        (("counters", "laef0"), "did you mean 'leaf0'"),
        (("exec", "h0"), "the command is missing"),
        (("up", "star"), "is up already"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(fabric, arguments, message):
    assert message in fabric(*arguments, status=2).stderr
    assert fabric.json("status")["changes"] == []


def test_exec_has_the_nodes_identity_and_passes_on_streams_and_status(fabric):
    script = 'hostname; ls /sys/class/net | grep fabric; echo "$1"; cat; echo oops >&2; exit 7'
    with fabric.background("exec", "h3", "--", "sh", "-c", script, "sh", "[a,b]") as process:
        assert process.communicate(b"in\n") == (b"h3\nfabric0\n[a,b]\nin\n", b"oops\n")
        assert process.returncode == 7
    assert "no-such" in fabric("exec", "h3", "--", "no-such", status=127).stderr


def test_exec_passes_on_signals(fabric):
    with fabric.background("exec", "h0", "--", "sh", "-c", "echo; exec sleep 600") as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(PATIENCE_S) == 128 + signal.SIGTERM


def test_tshark_decodes_a_capture_that_ctrl_c_ended(fabric):
    with fabric.background("capture", "leaf0", "-w", "leaf0.pcapng") as capture:
        assert b"Capturing" in capture.stderr.readline()
        ping(fabric, 3)
        capture.send_signal(signal.SIGINT)
        assert capture.wait(PATIENCE_S) == 0
    pings = 'icmp.type in {0, 8} && frame.interface_name == "leaf0:h0" && !_ws.malformed'
    command = ["tshark", "-r", "leaf0.pcapng", "-Y", pings, "-Tfields", "-e", "ip.src"]
    sources = subprocess.check_output(command, cwd=fabric.weft.folder, text=True).split()
    assert sorted(sources) == ["10.0.0.1"] * 3 + ["10.0.0.5"] * 3


def test_a_capture_streams_to_a_pipe_until_that_closes_and_never_to_a_terminal(fabric):
    with fabric.background("capture", "h7") as capture:
        assert capture.stdout.read(4) == bytes.fromhex("0a0d0d0a")
        capture.stdout.close()
        assert capture.wait(PATIENCE_S) == 0
    master, terminal = pty.openpty()
    assert (
        "not for a terminal" in fabric("capture", "h7", "-w", os.ttyname(terminal), status=2).stderr
    )
    os.close(master)
    os.close(terminal)
    fabric("capture", "h7", "-w", "h7.pcapng", "--seconds", "0.01")


def test_metrics_count_a_run_and_ignore_clearing(fabric):
    before = scrape(fabric)
    item = {"kind": "allreduce", "algorithm": "sharp", "size": "64KiB"}
    result = fabric.json("run", "leaf-spine", "--on=standing", workload(item))
    assert {"leaf0", "leaf1"} <= {
        row["node"] for row in fabric.json("counters", "--clear")["trees"]
    }
    assert fabric.count("packets", priority=3) == 0
    after = scrape(fabric)

    def rise(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    rows = [row for row in result["ports"] if row["priority"] == 3]
    assert rows
    for row in rows:
        lane = {"node": row["node"], "peer": row["peer"], "priority": "3"}
        assert rise("weft_port_packets_total", **lane) == row["packets"]
        assert rise("weft_port_wire_bytes_total", **lane) == row["wire_bytes"]
    assert rise("weft_tree_operand_bytes_total", node="leaf1") >= 4 * 65536
    assert total(after, "weft_node_up") == 12
    types = {family.name: family.type for family in after}
    assert (types["weft_port_packets"], types["weft_port_queue_bytes"]) == ("counter", "gauge")


def test_ordinary_traffic_crosses_servers_and_goes_round_a_dead_nic(tmp_path):
    shape = ("--set=topology.servers=2", "--set=topology.rails=3")
    with standing(tmp_path, "rail-only", *shape) as fabric:
        # Several times the credits of a scale-up link.
        assert " 0% packet loss" in ping(fabric, 150, "-s", "4000")
        assert fabric.count("packets", node="h0", peer="rail0", priority=0) >= 150
        fabric("link", "h0", "rail0", "down")
        fabric("counters", "--clear")
        assert " 0% packet loss" in ping(fabric, 3)
        assert fabric.count("packets", node="h0", peer="s0-nvswitch", priority=0) >= 3
        job = workload({"kind": "allreduce", "algorithm": "hierarchical", "size": "1MB"})
        result = fabric.json("run", "rail-only", *shape, job, "--on", "standing")
        assert result["collectives"][0]["wrong"] == result["totals"]["drops"] == 0
        assert " 0% packet loss" in ping(fabric, 3)
