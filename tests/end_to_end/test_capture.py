"""Captures, judged by tshark and Scapy."""

import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

WORKLOAD = [
    {"kind": "incast", "to": "h0", "senders": 7, "size": 150_001},
    {"kind": "allreduce", "algorithm": "sharp", "size": 20_002, "dtype": "float16"},
    {"kind": "allreduce", "algorithm": "ring", "size": 20_004},
]
SETTINGS = {
    "switch": {"buffer": "512KiB", "ecn": {"kmin": "10KB", "kmax": "50KB"}},
    "faults": [{"link": ["h1", "leaf0"], "loss": 0.05}],
}


def frames(path):
    with path.open("rb") as file:
        return [data for data, _ in RawPcapReader(file)]


def tshark(path, *arguments):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    done = subprocess.run(
        ["tshark", "-r", path, "-o", "ip.check_checksum:TRUE", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.splitlines()


def test_tshark_decodes_every_frame_and_counts_what_weft_counts(weft):
    result = weft.run(WORKLOAD, SETTINGS, "--pcap", "leaf0", "-o", "out")
    path = weft.folder / "out" / "leaf0.pcapng"
    assert tshark(path, "-Y", "_ws.malformed || _ws.expert.severity >= error") == []
    assert tshark(path, "-Y", "!infiniband && !macc") == []
    opcodes = Counter(tshark(path, "-T", "fields", "-e", "infiniband.bth.opcode"))
    # Send with immediate; write first, middle, last, and with immediate; ACK; CNP.
    assert {"5", "6", "7", "8", "11", "17", "129"} <= set(opcodes)

    lanes = [port for port in result["ports"] if port["node"] == "leaf0"]
    sent = "frame.packet_flags_direction == 2"
    assert len(tshark(path, "-Y", f"{sent} && infiniband")) == sum(p["packets"] for p in lanes)
    pauses = tshark(path, "-Y", f"{sent} && macc.cbfc.pause_time.c3 == 65535")
    assert len(pauses) == sum(p["pauses_sent"] for p in lanes) > 0


@pytest.mark.parametrize("payload", ["real", "none"])
def test_scapy_computes_the_same_icrcs(weft, payload):
    weft.run(WORKLOAD, {**SETTINGS, "payload": payload}, "--pcap", "h0")
    marked = checked = 0
    for data in frames(weft.folder / "h0.pcapng"):
        packet = Ether(data)
        if BTH not in packet:
            continue
        packet[BTH].icrc = None
        assert bytes(packet) == data
        checked += 1
        marked += packet[IP].tos & 3 == 3
    assert checked > 7 * 37
    assert marked > 0


def test_numpy_gets_the_result_from_the_operands_on_the_wire(weft):
    weft.run(
        {"kind": "allreduce", "algorithm": "sharp", "size": 4096, "dtype": "float16"},
        {},
        "--pcap",
        "leaf0,leaf1",
    )
    tensors = {}
    for data in frames(weft.folder / "leaf0.pcapng") + frames(weft.folder / "leaf1.pcapng"):
        if len(data) > 4096:
            ip = Ether(data)[IP]
            tensors[ip.src, ip.dst] = np.frombuffer(data[-4100:-4], np.float16)

    def level(operands):
        return sum(one.astype(np.float32) for one in operands).astype(np.float16)

    # Hosts are 10.0.0.1 to 10.0.0.8, and the leaves come next.
    leaves = [
        level(tensors[f"10.0.0.{4 * leaf + host + 1}", f"10.0.0.{9 + leaf}"] for host in range(4))
        for leaf in range(2)
    ]
    assert np.array_equal(tensors["10.0.0.10", "10.0.0.8"], level(leaves))
