"""What earlier releases stored still opens, and gives what it gave.

Nothing under tests/stored is ever edited, unless a result there is shown to be wrong.
"""

import csv
import json

import pytest
from conftest import ROOT

VERSIONS = sorted((ROOT / "tests/stored").iterdir())
each_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)

# These tell of the program or the machine, or are prose.
FREE = {"weft_version", "wall_s", "message", "why_no_pauses", "note"}


def assert_holds(new, old, where="result"):
    """A later release may add fields."""
    if isinstance(old, dict):
        for key in old.keys() - FREE:
            assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert new == old, where


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@each_version
@pytest.mark.parametrize("source", ["experiment.yaml", "result/experiment.yaml"])
def test_a_stored_experiment_gives_the_stored_result(weft, stored, source):
    result = weft.json("run", stored / source, "-o", "out")
    assert_holds(result, json.loads((stored / "result/result.json").read_text()))
    tables = list(stored.glob("result/*.csv"))
    assert tables
    for path in tables:
        assert_holds(table(weft.folder / "out" / path.name), table(path), path.name)


@each_version
def test_no_key_has_gone(weft, stored):
    keys = {row["key"] for row in weft.json("settings")}
    assert set((stored / "keys.txt").read_text().split()) - keys == set()


def test_the_present_format_is_stored(weft):
    assert f"v{weft.json('run', 'star')['version']}" in [path.name for path in VERSIONS]
