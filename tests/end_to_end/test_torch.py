"""PyTorch's backend "weft" agrees with Gloo, and trains a model through the switches."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from libweft_ranks import PYTHON_VARIABLES, outputs_of
from processes import PATIENCE_S, needs_root
from standing_fabrics import standing, workload

FABRIC = ("leaf-spine", "--set=topology.hosts_per_leaf=2")

pytestmark = [
    needs_root,
    pytest.mark.skipif(
        importlib.util.find_spec("torch") is None,
        reason="there is no PyTorch; scripts/test installs it",
    ),
]


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("torch"), *FABRIC, "--metrics=none") as fabric:
        yield fabric


def test_the_collectives_agree_with_gloo(fabric, tmp_path):
    command = (sys.executable, Path(__file__).with_name("torch_rank.py"), tmp_path / "store")
    variables = {"WEFT_ALGORITHM": "in-network", "GLOO_SOCKET_IFNAME": "fabric0"}
    assert outputs_of(fabric, ["h0", "h1", "h2"], *command, **variables) == ["all agree\n"] * 3


def test_the_example_trains_as_on_gloo_in_the_time_of_its_all_reduces(fabric):
    steps = 5
    hosts = ["h0", "h1", "h2", "h3"]
    command = [sys.executable, ROOT / "examples/ddp.py", "--weft", fabric.weft.path]
    command += ["--name", fabric.name, f"--steps={steps}", "--hosts", *hosts]
    output = subprocess.check_output(
        command, text=True, env=os.environ | PYTHON_VARIABLES, timeout=PATIENCE_S
    )
    rows = [list(map(float, line.split()[1:])) for line in output.splitlines()[1 : steps + 1]]
    for gloo, *ours in rows:
        assert ours == pytest.approx([gloo] * 2, rel=1e-5)
    assert rows[-1][0] < rows[0][0] / 2
    assert sum(tree["reduced_chunks"] for tree in fabric.json("counters")["trees"]) > 0

    gradients = 4 * (65 * 256 + 257 * 256 + 257)
    for asked, ran in (("ring", "ring"), ("in-network", "sharp")):
        item = {"kind": "allreduce", "algorithm": asked, "size": gradients}
        time_us = (
            fabric.weft.json("run", *FABRIC, workload(item))["collectives"][0]["time_ns"] / 1e3
        )
        printed = float(re.search(rf"{asked} +([\d.]+) us  \(ran as {ran}\)", output)[1])
        # DDP also broadcasts the order of its buckets once: two small messages across four hops.
        assert 2 * 4 < printed - steps * time_us < 2 * 12
