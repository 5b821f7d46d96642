"""What users of other RoCE simulators report, one test for each."""

import pytest

CONTROLS = ["none", "dcqcn", "timely", "hpcc", "swift"]
RECOVERIES = ["go-back-n", "selective"]


def flow(size, **more):
    return {"kind": "flow", "from": "h0", "to": "h4", "size": size, **more}


def incast(size, **more):
    return {"kind": "incast", "to": "h0", "size": size, **more}


@pytest.mark.parametrize(
    "settings",
    [
        {"switch.buffer": "512KiB"},
        {"switch.buffer": "512KiB", "nic.mtu": 256},
        {"switch.buffer": "2MiB", "switch.pfc.alpha": 64},
        {"switch.buffer": "2MiB", "switch.latency": "5us"},
        {"switch.buffer": "16MiB", "topology.uplink": {"delay": "50us", "rate": "400Gbps"}},
        {"switch.buffer": "1MiB", "switch.routing": "spray", "nic.recovery": "selective"},
        {"switch.buffer": "1MiB", "nic.cc": "hpcc", "switch.pfc.xoff": "10KB"},
        {"switch.buffer": "1MiB", "switch.scheduling": "weighted"},
    ],
)
def test_nothing_is_dropped_under_pfc(weft, settings):
    # Traffic the other way makes the pause frames wait behind data.
    back = [flow("3MB") | {"to": to} for to in ("h1", "h4")]
    totals = weft.run([incast("3MB"), *back], {"nic.cc": "none"} | settings)["totals"]
    assert totals["pause_frames"] > 0
    assert totals["drops"] == 0


@pytest.mark.parametrize("recovery", RECOVERIES)
@pytest.mark.parametrize("loss", [0.001, 0.05, 0.2])
def test_no_loss_rate_hangs_a_run(weft, loss, recovery):
    faults = [{"link": ["leaf0", "h0"], "loss": loss}]
    settings = {"faults": faults, "nic.recovery": recovery, "nic.retries": 30}
    result = weft.run(incast("3MB", senders=5), settings)
    assert result["totals"]["link_drops"] > 0
    assert result["totals"]["data_packets"] == 5 * 733


@pytest.mark.parametrize("algorithm", ["ring", "sharp"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"pause": "forever"}, "pause-storm"), ({"state": "down"}, "link-down")],
)
def test_no_collective_stalls_in_silence(weft, algorithm, fault, cause):
    item = {"kind": "allreduce", "algorithm": algorithm, "size": "16MiB"}
    settings = {"faults": [{"at": "50us", "node": "h3", **fault}], "payload": "none"}
    result = weft.run(item, settings, status=1)
    findings = {one["kind"]: one["message"] for one in result["findings"]}
    assert "h3" in findings[cause]
    assert "waits for" in findings["stalled"]
    assert result["simulated_ns"] < 1e8


@pytest.mark.parametrize(
    ("item", "settings", "reason"),
    [
        (incast("1MB"), {"switch.pfc": False}, "PFC off"),
        (incast("1MB", priority=1), {}, "priority 1, which is not in switch.pfc.priorities"),
        (incast("1MB"), {"switch.dscp_map": [{"dscp": 26, "priority": 4}]}, "priority 4, which"),
        (incast("1MB"), {"topology.link.protocol": "infiniband"}, "credits"),
        # A ninth of the shared buffer, as alpha is 1/8.
        (incast("1MB"), {"switch.buffer": "90MB", "switch.pfc.headroom": 0}, "up to 10 MB"),
        (incast("1MB"), {"switch.pfc.xoff": "2MB"}, "up to 2 MB"),
    ],
)
def test_an_empty_pause_log_says_why(weft, item, settings, reason):
    result = weft.run(item, settings, "--out", "out", source="star")
    assert result["totals"]["pause_frames"] == 0
    assert reason in result["why_no_pauses"]
    assert result["why_no_pauses"] in weft("run", "out/experiment.yaml").stdout


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_neither_of_two_equal_senders_takes_every_loss(weft, seed):
    # Selective repeat resends once for each loss, so its counts show whose packets were dropped.
    lossy = {"nic.cc": "none", "switch.buffer": "256KiB", "switch.pfc": False}
    settings = lossy | {"nic.recovery": "selective", "seed": seed}
    result = weft.run(incast("10MB", senders=2), settings, source="star")
    fewer, more = sorted(one["retransmitted_packets"] for one in result["flows"])
    assert fewer > more / 3 > 100


@pytest.mark.parametrize("control", CONTROLS)
def test_a_fixed_seed_repeats(weft, control):
    def run(seed):
        settings = {
            "nic": {"cc": control, "recovery": "selective"},
            "switch.routing": "spray",
            "faults": [{"node": "spine0", "loss": 0.01, "corruption": 0.01}],
            "seed": seed,
        }
        item = {"kind": "poisson", "sizes": [["1KB", 0], ["300KB", 100]], "duration": "300us"}
        return weft.run(item, settings) | {"wall_s": None, "seed": None}

    assert run(7) == run(7) != run(8)


@pytest.mark.parametrize("recovery", RECOVERIES)
@pytest.mark.parametrize("control", CONTROLS)
def test_a_byte_more_than_the_mtu_arrives(weft, control, recovery):
    for mtu in 256, 4096:
        settings = {"nic": {"cc": control, "recovery": recovery, "mtu": mtu}}
        result = weft.run([flow(mtu + extra) for extra in (-1, 0, 1)], settings)
        assert result["totals"]["data_packets"] == 1 + 1 + 2
