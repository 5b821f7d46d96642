"""The command line: its output, its files and its refusals."""

import csv
import json
import re

import pytest
from conftest import timeless

EXPERIMENT = """\
topology:
  kind: leaf-spine
  link: {rate: 100Gbps, delay: 1us}
switch:
  ecn: {kmin: 20KB}
workload:
  - {kind: incast, to: h0, senders: 3, size: 200KB}
  - {kind: allreduce, algorithm: sharp, size: 64KiB}
"""


def test_a_result_has_the_promised_fields(weft):
    (weft.folder / "e.yaml").write_text(EXPERIMENT)
    result = weft.json("run", "e.yaml")
    promised = {
        "flows": "from to bytes start_ns fct_ns retransmitted_packets",
        "collectives": "operation requested_algorithm algorithm fallback ranks bytes time_ns "
        "algbw_GBps busbw_GBps wire_bytes wrong checksum",
        "ports": "node peer priority utilisation queue_p50_bytes queue_p99_bytes paused_ns "
        "ecn_marks drops",
    }
    for table, fields in promised.items():
        assert set(fields.split()) <= set(result[table][0])
    totals = "data_packets packet_hops drops pause_frames ecn_marks cnps retransmitted_packets"
    assert {*totals.split(), "max_queue_bytes"} <= set(result["totals"])
    assert {"weft_version", "simulated_ns", "wall_s"} <= set(result)
    assert [result[key] for key in ("version", "seed", "runtime", "findings")] == [1, 1, "sim", []]


def test_a_result_folder_reruns_and_keeps_what_it_held(weft):
    (weft.folder / "e.yaml").write_text(EXPERIMENT)
    first = weft.json(
        "run", "e.yaml", "--set", "overrides.leaf1.pfc=false", "--set", "seed=5", "-o", "out"
    )
    out = weft.folder / "out"
    assert json.loads((out / "result.json").read_text()) == first
    for table in ("flows", "collectives", "ports"):
        with (out / f"{table}.csv").open() as file:
            expected = [
                {k: "" if v is None else str(v) for k, v in row.items() if not isinstance(v, list)}
                for row in first[table]
            ]
            assert list(csv.DictReader(file)) == expected

    assert timeless(weft.json("run", "out/experiment.yaml", "-o", "out")) == timeless(first)
    assert json.loads((out / "earlier-1" / "result.json").read_text()) == first


def test_a_file_as_people_save_it_gives_the_same_result(weft):
    (weft.folder / "clean.yaml").write_text(EXPERIMENT)
    typed = (
        EXPERIMENT.replace("100Gbps", "100 Gb/s").replace("1us", "1 \u00b5s").replace("h0", "H0")
    )
    typed = typed.replace("kind: leaf-spine", "Kind: Leaf-Spine\n").replace("200KB", "2e5")
    (weft.folder / "typed.yaml").write_text(f"\ufeff# Title\n{typed}", newline="\r\n")
    assert timeless(weft.json("run", "typed.yaml")) == timeless(weft.json("run", "clean.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kmin: 20KB", "kmin: 800KB, kmax: 400KB", r"5: switch.ecn.kmin: .*800KB.*raise kmax"),
        ("ecn:", "enc:", r"5: .*did you mean 'ecn'"),
        ("ecn: {kmin: 20KB}", "buffer: 100KB", r"5: switch.buffer: .*headroom.*raise it"),
        (
            "ecn: {kmin: 20KB}",
            "buffer: 100KB\noverrides: {leaf0: {ecn: false}}",
            r"5: switch.buffer: 100KB",
        ),
        ("1us", "1", r"3: topology.link.delay: .*no unit"),
        ("to: h0", "to: h8", r"7: workload.0.to: .*h0 to h7"),
        ("senders: 3", "senders: 8", r"7: workload.0.senders: .*7 other hosts"),
        ("64KiB", "1001", r"8: workload.1.size: .*multiple of 4"),
        ("64KiB", "8, ranks: [h1, h1]", r"8: workload.1.ranks.1: .*twice"),
        ("switch:", "nic: {mtu: 1500}\nswitch:", r"4: nic.mtu: .*1024"),
        (
            "switch:",
            "faults: [{link: [h0, h1], loss: 1%}]\nswitch:",
            r"4: .*no link joins.*\[h0, leaf0\]",
        ),
        ("switch:", "overrides: {leaf9: {}}\nswitch:", r"4: overrides.leaf9: .*no node"),
        ("switch:", "seed:\u00a02\nswitch:", r"4: a no-break space .* follows 'seed:'"),
        ("switch:", "switch:\u00a0", r"4: a no-break space .* follows 'switch:'"),
        ("switch:", "switch\u00a0:", r"4: a no-break space .* next to the key"),
        ("kmin: 20KB", "kmin:\u00a020KB", r"5: a no-break space .* follows 'kmin:'"),
        ("  ecn:", "\u00a0\u00a0ecn:", r"5: a no-break space"),
        ("topology:", "```yaml\ntopology:", r"1: ``` is a Markdown fence"),
        ("64KiB}", "64KiB}\n```", r"9: ``` is a Markdown fence"),
        ("64KiB", "8, ranks: 4", r"8: workload.1.ranks: it takes a list of hosts"),
        ("200KB", "1,000", r"7: the comma in '1,000' ends the value"),
        ("1us", "1,5us", r"3: the comma in '1,5us' ends the value"),
        (
            "switch:",
            "faults: [{link: [h0, leaf0], speed: 10G}]\nswitch:",
            r"4: faults.0.speed: unknown key; use one of at, link, node, state, loss, rate",
        ),
        ("switch:", "version: 2\nnovelty: 1\nswitch:", r"4: .*upgrade"),
    ],
)
def test_bad_input_gets_file_line_and_fix(weft, old, new, message):
    (weft.folder / "bad.yaml").write_text(EXPERIMENT.replace(old, new))
    done = weft("run", "bad.yaml", "--json", "-o", "out", status=2)
    assert re.match(f"bad.yaml:{message}", done.stderr), done.stderr
    assert done.stdout == ""
    assert not (weft.folder / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run leafspine", "did you mean 'leaf-spine'"),
        ("run star --set nic.mtu=9000", "--set nic.mtu=9000"),
        ("run star --pcap swich0", "switch0"),
        ("run star --on cloud", "netns"),
        ("bench scatter star", "allreduce"),
        ("bench allreduce star -b 1M -e 1K", "-b 1M is above"),
        ("bench allreduce star -f 1", "factor above 1"),
        ("bench allreduce star -d flaot", "float"),
        ("topo show fat-tree --set topology.k=5", "even"),
        ("topo show leaf-spine --set topology.leaves=30000 --set topology.spines=30000", "limits"),
    ],
)
def test_bad_usage_is_named(weft, arguments, message):
    assert message in weft(*arguments.split(), status=2).stderr


def test_a_default_that_does_not_fit_is_blamed_on_no_line(weft):
    message = weft("run", "leaf-spine", "--set", "topology.link.delay=5ms", status=2).stderr
    assert message.startswith("preset leaf-spine: switch.buffer (not set, so the default): 32MiB")
    # Six ports each hold 10 ms at 12.5 GB/s, which is 715.3 MiB.
    assert "headroom takes 716MiB" in message


def test_a_workload_past_all_memory_is_refused_with_advice(weft):
    done = weft("bench", "allreduce", "fat-tree", "--set", "topology.k=16", "-e", "64G", status=3)
    assert "payload=none" in done.stderr


def test_bench_gives_the_times_of_single_runs(weft):
    flags = [
        "allreduce",
        "leaf-spine",
        "-b",
        "1K",
        "-e",
        "16K",
        "-f",
        "4",
        "-d",
        "half",
        "-o",
        "max",
    ]
    result = weft.json("bench", *flags, "--out", "out")
    rows = result["collectives"]
    assert [(row["bytes"], row["algorithm"]) for row in rows] == [
        (size, algorithm) for size in (1024, 4096, 16384) for algorithm in ("ring", "sharp")
    ]
    single = {
        "kind": "allreduce",
        "algorithm": "sharp",
        "size": "16KiB",
        "dtype": "float16",
        "op": "max",
    }
    assert weft.run(single)["collectives"] == rows[-1:]
    speedup = rows[-2]["time_ns"] / rows[-1]["time_ns"]
    assert result["speedups"][-1]["speedup"] == pytest.approx(speedup)
    assert (weft.folder / "out" / "collectives.csv").exists()

    table = weft("bench", *flags, "--set", "sharp.slots=77").stdout
    for setting in (
        "channels 2",
        "launch_time 0ns",
        "reduce_rate unlimited",
        "slots 77",
        "alu_rate",
    ):
        assert setting in table
    assert table.split()[-1] == f"{speedup:.2f}"


def test_bench_claims_no_speedup_for_a_fallback(weft):
    result = weft.json("bench", "allreduce", "star", "-e", "8", "--set", "sharp.groups=0")
    assert result["speedups"][0]["speedup"] is None
    assert result["findings"][0]["kind"] == "fallback"


def bench(*words):
    return ["bench", "allreduce", "leaf-spine", "--set", "payload=none", *words]


def test_bench_claims_no_speedup_for_one_rank(weft):
    result = weft.json("bench", "allreduce", "star", "-e", "8", "--set", "topology.hosts=1")
    assert result["speedups"][0]["speedup"] is None


def test_bench_marks_times_that_are_timeouts(weft):
    flags = bench("-b", "8M", "-e", "8M", "--set", "faults=[{link: [h3,leaf0], loss: 0.03}]")
    result = weft.json(*flags)
    row = next(line for line in weft(*flags).stdout.splitlines() if not line.startswith("#"))
    for run in result["runs"]:
        totals = run["totals"]
        assert f"{run['algorithm']}: {totals['timeouts']} timeouts, {totals['drops']} drops" in row
    assert result["speedups"][0]["timeouts"] == sum(r["totals"]["timeouts"] for r in result["runs"])
    timeouts = [finding for finding in result["findings"] if finding["kind"] == "timeouts"]
    for finding, algorithm in zip(timeouts, ["ring", "sharp"], strict=True):
        pattern = rf"\[{algorithm} 8MiB\] .*largely .*nic.timeout \(4ms\).*seed"
        assert re.match(pattern, finding["message"])


def test_bench_marks_congestion(weft):
    # Four rings, each paced at 25 Gb/s, share two such uplinks.
    settings = ["topology.uplink.rate=25G", "collectives.channels=4", "switch.pfc.xoff=200KB"]
    flags = bench("-b", "16M", "-e", "16M", *(f"--set={one}" for one in settings))
    assert re.search(r"! ring: \d+ pauses, \d+ marks\n", weft(*flags).stdout)


def test_bench_tells_a_finding_once_for_all_sizes(weft):
    result = weft.json(*bench("-e", "1K", "--set", "sharp.groups=0"))
    (finding,) = result["findings"]
    assert re.fullmatch(r"\[sharp 8B\] .* 7 more sizes, up to 1KiB\.", finding["message"])
    assert [len(run["findings"]) for run in result["runs"]] == [0, 1] * 8


def test_bench_names_the_settings_that_are_not_at_their_defaults(weft):
    (weft.folder / "e.yaml").write_text(
        "topology: {kind: star, hosts: 4}\n"
        "nic: {qps: 3, mtu: 1024, cc: none}\nswitch: {latency: 300ns}\n"
        "collectives: {slice: 8KiB, start_jitter: 2us}\n"
        "faults: [{at: 1s, link: [h0, switch0], state: down}]\n"
    )
    expected = {
        "nic.qps": 3,
        "rings": 6,
        "collectives.slice": "8KiB",
        "collectives.start_jitter": "2us",
        "nic.mtu": "1KiB",
        "nic.cc": "none",
        "switch.latency": "300ns",
    }
    fault = "{at: 1s, link: [h0, switch0], state: down}"
    flags = ["bench", "allreduce", "e.yaml", "-e", "8", "--set", "seed=4"]
    usual = weft.json("bench", "allreduce", "star", "-e", "8")["settings"]
    assert len(usual) == 6
    more = {"faults": [fault], "set": ["seed=4"]}
    assert weft.json(*flags)["settings"] == {**usual, **expected, **more}
    table = weft(*flags).stdout
    for words in [*(f"{key} {value}" for key, value in expected.items()), fault, "seed=4"]:
        assert words in table
    tuned = weft.json(*bench("-e", "8", "--set", "nic.cc.rate_timer=77us"))["settings"]
    assert {key: tuned[key] for key in tuned if "cc" in key} == {"nic.cc.rate_timer": "77us"}


@pytest.mark.parametrize("step", [("-f", "4"), ("-i", "3K")])
def test_a_bench_folder_holds_all_that_repeats_the_sweep(weft, step):
    flags = ["-b", "1K", "-e", "8K", *step, "-d", "half", "--algorithms", "sharp,ring"]
    first = weft.json(*bench(*flags, "--set", "sharp.slots=1", "--out", "out"))
    assert "workload: []" in (weft.folder / "out" / "experiment.yaml").read_text()
    sweep = json.loads((weft.folder / "out" / "result.json").read_text())["sweep"]
    again = [f"--{flag}={value}" for flag, value in sweep.items()]
    second = weft.json("bench", "allreduce", "out/experiment.yaml", *again)
    assert second["collectives"] == first["collectives"]


def test_topo_show_counts_the_default_fabric(weft):
    expected = {
        "hosts": 8,
        "servers": 8,
        "switches": 4,
        "scale_up_switches": 0,
        "links": 12,
        "diameter": 4,
        "oversubscription": 2,
        "bisection_gbps": 200,
        "transceivers": 24,
        "cost_usd": 16 * 694 + 24 * 199,
    }
    assert expected.items() <= weft.json("topo", "show", "leaf-spine").items()


def test_bench_sweeps_an_all_to_all(weft):
    rows = weft.json("bench", "alltoall_perf", "star", "-b", "8", "-e", "8K", "-f", "32")
    assert [(row["operation"], row["bytes"], row["wrong"]) for row in rows["collectives"]] == [
        ("alltoall", size, 0) for size in (8, 256, 8192)
    ]
    assert "no algorithm" in weft("bench", "alltoall", "star", "--algorithms=ring", status=2).stderr
