"""The JSON Schema and the settings reference, with another implementation as the schema's judge."""

import json

import jsonschema
import pytest
import yaml
from conftest import ROOT

SCHEMA = json.loads((ROOT / "docs/experiment.schema.json").read_text())
VALIDATOR = jsonschema.Draft201909Validator(SCHEMA)
FILES = [
    *ROOT.glob("examples/*.yaml"),
    *ROOT.glob("topologies/presets/*.yaml"),
    *ROOT.glob("tests/stored/**/*.yaml"),
]


@pytest.mark.parametrize(
    ("flag", "path"),
    [("--schema", "docs/experiment.schema.json"), ("--markdown", "docs/settings.md")],
)
def test_the_checked_in_files_are_current(weft, flag, path):
    is_current = weft("settings", flag).stdout == (ROOT / path).read_text()
    assert is_current, f"run: build/bin/weft settings {flag} >{path}"


def test_the_schema_is_one():
    jsonschema.Draft201909Validator.check_schema(SCHEMA)


def test_it_accepts_every_example_preset_and_stored_file():
    assert len(FILES) > 40
    for path in FILES:
        error = jsonschema.exceptions.best_match(
            VALIDATOR.iter_errors(yaml.safe_load(path.read_text()))
        )
        assert error is None, f"{path}: {error.json_path}: {error.message}"


@pytest.mark.parametrize(
    ("text", "is_good"),
    [
        ("switch: {pfc: off, ecn: {kmin: 100KB, pmax: 20%}, buffer: 4194304}", True),
        ("nic: {cc: hpcc, qps: 4}", True),
        ("nic: {cc: {rate_timer: 55us}}", True),
        ("switch: {latency: 0}", True),
        ("hosts: {default: builtin, h3: rxe}", True),
        ("workload: [barrier, {kind: incast, to: h0, from: h1, size: 1e6}]", True),
        ("swich: {}", False),
        ("seed: many", False),
        ("switch: {latency: 5}", False),
        ("switch: {routing: random}", False),
        ("switch: {ecn: {pmax: 2}}", False),
        ("nic: {cc: {kind: hpcc, rate_timer: 55us}}", False),
        ("nic: {qps: 0}", False),
        ("workload: [{from: h0, to: h1, size: 1MB}]", False),
        ("workload: [{kind: flow, from: h0, size: 1MB}]", False),
        ("workload: {kind: barrier}", False),
    ],
)
def test_it_agrees_with_weft(weft, text, is_good):
    text = f"topology: {{kind: leaf-spine}}\n{text}\n"
    assert VALIDATOR.is_valid(yaml.safe_load(text)) == is_good
    (weft.folder / "e.yaml").write_text(text)
    weft("run", "e.yaml", status=0 if is_good else 2)
