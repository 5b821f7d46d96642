"""Debian's RDMA programs on weft0, against the arithmetic of the links."""

import gzip
import re
import shutil
from pathlib import Path

import pytest
from processes import needs_root
from pytest import approx
from standing_fabrics import STAR, standing
from verbs_programs import output_of, perftest_row, run_pair, run_rping, serving, started

pytestmark = needs_root

# A full packet has 4096 bytes of payload and 82 of overhead.
PAYLOAD = 4096 / 4178
SUITE = Path("/usr/share/doc/rdma-core/tests")


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    """h0 and h1 share a leaf, and h2 is two links farther."""
    shape = ("--set=topology.hosts_per_leaf=2", "--set=topology.spines=1")
    with standing(tmp_path_factory.mktemp("verbs"), "leaf-spine", *shape) as up:
        yield up


@pytest.fixture(scope="module")
def fast_fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("fast"), *STAR, "--set=topology.link.rate=400G") as up:
        yield up


def gbps(fabric, verb, server, *more):
    command = (f"ib_{verb}_bw", "--report_gbits", "-n", 300, *more)
    return perftest_row(run_pair(fabric, "h0", server, *command))[1]


@pytest.mark.parametrize("verb", ["write", "read", "send"])
def test_bandwidth_is_the_links(fabric, fast_fabric, verb):
    assert 0.99 < gbps(fabric, verb, "h2") / (100 * PAYLOAD) <= 1.001
    assert 0.98 < gbps(fast_fabric, verb, "h1") / (400 * PAYLOAD) <= 1.001


@pytest.mark.parametrize(("verb", "headers"), [("write", 16), ("send", 0)])
def test_latency_is_that_of_the_path(fabric, verb, headers):
    # Each link takes 1 us, and stores and forwards 1024 bytes with their headers at 100G.
    link_us = 1 + (1024 + 82 + headers) * 8 / 100e3
    for server, links in (("h1", 2), ("h2", 4)):
        output = run_pair(fabric, "h0", server, f"ib_{verb}_lat", "-s", 1024, "-n", 50)
        least, most, typical = perftest_row(output)[:3]
        assert [least, typical] == approx([links * link_us] * 2, abs=0.03)
        assert most < 1.1 * typical


def test_an_atomic_takes_a_round_trip(fabric):
    output = run_pair(fabric, "h0", "h2", "ib_atomic_lat", "-n", 20)
    assert perftest_row(output)[2] == approx(8, rel=0.02)


def gbps_side_by_side(fabric, messages, early, late):
    """Of two writers, each a client and its server. One starts 200 ms late by the wall clock."""
    command = ("ib_write_bw", "--report_gbits", "-n", messages)
    with (
        serving(fabric, early[1], *command) as first,
        serving(fabric, late[1], *command) as second,
        started(fabric, early[0], *first) as one,
        started(fabric, late[0], "sh", "-c", 'sleep .2; exec "$@"', "-", *second) as other,
    ):
        return [perftest_row(output_of(each))[1] for each in (one, other)]


def test_two_senders_share_a_receiver(tmp_path):
    """Each sends for 11 ms of fabric time."""
    with standing(tmp_path, "star", "--set=topology.hosts=3") as fabric:
        rates = gbps_side_by_side(fabric, 1000, ("h0", "h2"), ("h1", "h2"))
        assert rates == approx([50 * PAYLOAD] * 2, rel=0.2)
        assert fabric.count("ecn_marks") > 0
        assert sum(node["cnps"] for node in fabric.json("counters")["nodes"]) > 0


def test_a_sender_at_line_rate_lets_its_hosts_tcp_through(fabric):
    rates = gbps_side_by_side(fabric, 300, ("h0", "h1"), ("h0", "h2"))
    assert rates == approx([50 * PAYLOAD] * 2, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "size", "more"),
    [
        ("rc", 10000, ("--events", "--new_send")),
        ("uc", 10000, ()),
        ("ud", 2048, ()),
        ("srq", 4096, ()),
    ],
)
def test_pingpong(fabric, kind, size, more):
    program = (f"ibv_{kind}_pingpong", "-g", 0, "-s", size, "-n", 32, "--chk", *more)
    before = fabric.count("wire_bytes", node="spine0")
    output = run_pair(fabric, "h0", "h2", *program)
    assert f"{2 * 32 * size} bytes in" in output
    assert "invalid data" not in output
    assert fabric.count("wire_bytes", node="spine0") - before > 2 * 32 * size


def test_rping_validates_what_it_reads_and_writes(fabric):
    assert run_rping(fabric, "h0", "h2", "10.0.0.3") == list(range(5))


def test_the_device_has_the_hosts_address_and_rate(fast_fabric):
    output = fast_fabric.exec("h1", "ibv_devinfo", "-v")
    for line in ("hca_id:\tweft0", "PORT_ACTIVE", "::ffff:10.0.0.2, RoCE v2", "4X", "100.0 Gbps"):
        assert line in output


def test_on_the_wall_clock_the_times_are_the_machines(fabric):
    command = ("env", "WEFT_CLOCK=wall", "ibv_rc_pingpong", "-g", 0, "-n", 20)
    assert "163840 bytes in" in run_pair(fabric, "h0", "h2", *command)
    refusal = fabric("exec", "h0", "--", "env", "WEFT_CLOCK=sun", "ibv_devinfo", status=255).stderr
    assert "set it to fabric or wall" in refusal


def test_a_gpu_sends_at_the_rate_of_the_way_that_it_takes(tmp_path):
    rails = "{kind: rail-only, servers: 2, rails: 2, link: {rate: 100G}, scale_up: {rate: 400G}}"
    with standing(tmp_path, "star", f"--set=topology={rails}") as fabric:
        assert gbps(fabric, "write", "h2") == approx(100 * PAYLOAD, rel=0.02)
        # The scale-up network's packets carry 256 bytes behind 16.
        assert gbps(fabric, "write", "h1") == approx(400 * 256 / 272, rel=0.02)


def test_programs_talk_to_soft_roce(tmp_path):
    mixed = (*STAR, "--set=hosts={default: builtin, h1: rxe}", "--slowdown=1")
    with standing(tmp_path, *mixed) as fabric:
        for kind in ("rc", "uc", "ud"):
            program = (f"ibv_{kind}_pingpong", "-g", 1, "-s", 2048, "-n", 10, "--chk", "--events")
            assert f"{2 * 10 * 2048} bytes in" in run_pair(fabric, "h0", "h1", *program)
        assert run_rping(fabric, "h0", "h1", "10.0.0.2") == list(range(5))
        assert run_rping(fabric, "h1", "h0", "10.0.0.1") == list(range(5))


@pytest.mark.skipif(not SUITE.is_dir(), reason="needs the tests in python3-pyverbs")
def test_rdma_cores_own_suite_passes(fabric):
    copy = shutil.copytree(SUITE, fabric.weft.folder / "tests")
    for packed in copy.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    # The suite finds the device's interface in sysfs, and `exec` has a mount namespace of its own.
    script = (
        "mount -t tmpfs none /sys/class && mkdir -p /sys/class/infiniband/weft0/device/net/fabric0"
        " && /usr/bin/python3 tests/run_tests.py -v"
    )
    report = fabric("exec", "h0", "--", "sh", "-c", script).stderr
    passed = set(re.findall(r"^(\w+) \(tests.*(?:\n(?!test_).*)?\.\.\. ok$", report, re.MULTILINE))
    advertised = """test_atomic_cmp_and_swap test_cq_events_rc test_create_ah test_mr_rereg_access
        test_qp_ex_rc_rdma_read test_qp_ex_ud_send test_query_gid_ex test_rc_traffic_cq_ex
        test_rdmacm_async_udp_traffic test_rdmacm_sync_traffic test_resize_cq"""
    assert passed >= set(advertised.split())
