"""Bad input, of every format and past every limit of a file, gets its file, line and fix."""

import gzip
import json
import random

import pytest
from chakra_traces import node, trace, varint

MIB = 1 << 20
STAR = "topology: {kind: star, hosts: 4}\n"


def with_workload(**item):
    return ["run", "star", f"--set=workload={json.dumps([item])}"]


def reader_of(kind, path):
    """The arguments with which `weft` reads `path` as a file of that kind."""
    return {
        "experiment": ["run", path],
        "flows": with_workload(kind="file", path=path),
        "sizes": with_workload(kind="poisson", sizes=path, load=0.5, duration="1ms"),
        "import": ["topo", "import", path],
        "trace": with_workload(kind="chakra", path=path),
    }[kind]


def refusal(weft, kind, path="input"):
    done = weft(*reader_of(kind, path), status=2)
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    return done.stderr.replace(f"{weft.folder}/", "")


def numbered(count, line):
    return "".join(line.format(index, index + 1) + "\n" for index in range(count))


# By name: the kind of file, its text, and the line, the cause and the fix of its refusal.
FAULTS = {
    "unknown key": ("experiment", STAR + "\n# note\nseeed: 1\n", 4, "seeed", "mean 'seed'"),
    "no unit": ("experiment", STAR + "switch:\r\n  latency: 5\r\n", 3, "no unit", "use ps, ns"),
    "open bracket": ("experiment", STAR + "nic: {mtu: 1024\nseed: 1\n", 2, "never", "add a }"),
    "huge count": ("experiment", "topology:\n  kind: star\n  hosts: 1e9\n", 3, "too high", "use "),
    "deep nesting": ("experiment", STAR + "a: " + "[" * 100_000, 2, "limit of 32", "brackets"),
    # Line n + 1 stands for about 9^n values, and 9^6 < 1,200,000 < 9^7.
    "alias bomb": (
        "experiment",
        "a0: &a0 x\n" + numbered(20, "a{1}: &a{1} [" + "*a{0}, " * 9 + "]"),
        8,
        "limit of 1200000",
        "use fewer",
    ),
    "long list": ("experiment", "- x\n" * 250_001, 250_001, "limit of 250000", "use fewer"),
    "bad size": ("flows", "Title\n\nto;from;size\nh0;h1;64M\n", 4, "power of", "64MB or 64MiB"),
    "unknown host": ("flows", "h0,h1,1MB\nh0,h99,1MB\n", 2, "'h99'", "the hosts are h0 to"),
    "many flows": ("flows", "h0,h1,1\n" * 1_000_001, 1_000_001, "1000000 flows", "split the file"),
    "many lines": ("flows", "\n" * 2_000_001, 2_000_001, "2000000 lines", "use a part"),
    "long line": ("flows", "h0,h1,1\n" + "," * 16_385, 2, "16384 bytes", "line ends"),
    "many columns": ("flows", "from,to,size" + ",x" * 254, 1, "256 columns", "remove"),
    "false count": ("flows", "99999999999\n0 1 3 100 9 2\n", 2, "end after 1", "mend the count"),
    "falling": ("sizes", "0 0\n10 60\n5 100\n", 3, "below the one before", "order the points"),
    "many points": ("sizes", "1 1\n" * 200_001, 200_001, "200000 points", "keep fewer"),
    "huge counts": ("import", "99999999999 1 1\n", 1, "count of nodes", "from 1 to 100000"),
    "huge hostlist": ("import", "\nSwitchName=s Nodes=n[1-99999999]", 2, "limit", "its ranges"),
    "many switches": (
        "import",
        numbered(100_001, "SwitchName=s{}"),
        100_001,
        "100000 nodes",
        "import a part",
    ),
    "many adapters": (
        "import",
        numbered(100_001, 'Ca 1 "H-{}"'),
        100_001,
        "100000 nodes",
        "import a part",
    ),
    "no format": ("import", "# note\nsome words\n", 2, "no format", "give the output of"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gets_its_file_line_and_fix(weft, name):
    kind, text, line, cause, fix = FAULTS[name]
    (weft.folder / "input").write_bytes(text.encode())
    message = refusal(weft, kind)
    assert message.startswith(f"input:{line}: ")
    assert cause in message
    assert fix in message[message.index("; ") :]


@pytest.mark.parametrize(
    ("kind", "limit"), [("experiment", 16), ("flows", 96), ("sizes", 96), ("import", 64)]
)
def test_a_file_past_its_size_is_refused_even_if_it_has_no_end(weft, kind, limit):
    with (weft.folder / "input").open("wb") as sparse:
        sparse.truncate(limit * MIB + 1)
    for path in ("input", "/dev/zero"):
        assert refusal(weft, kind, path).startswith(
            f"{path}: this is larger than the limit of {limit}MiB; "
        )


@pytest.mark.parametrize("kind", ["experiment", "flows", "sizes", "import", "trace"])
def test_a_folder_and_random_bytes_are_refused_by_name(weft, kind):
    (weft.folder / "folder").mkdir()
    (weft.folder / "input").write_bytes(random.Random(1).randbytes(100_000))
    for path in ("folder", "input"):
        message = refusal(weft, kind, path)
        assert path in message
        assert "; " in message


def test_a_trace_is_refused_at_its_first_damage_and_not_unpacked_further(weft):
    start = trace([node(1)])
    # Further on it is no gzip, which would be another message.
    packed = gzip.compress(start + varint(4 * MIB + 1) + bytes(8 * MIB))[:-100]
    (weft.folder / "input").write_bytes(packed)
    assert refusal(weft, "trace") == (
        f"input: it is damaged, or the node at byte {len(start)} is past the limit of 4MiB; "
        "copy it again\n"
    )


@pytest.mark.parametrize(
    ("command", "flag", "value", "fix"),
    [
        ("run", "--set", "nic.mtu=4K", "write 4KB or 4KiB"),
        ("run", "--set", "nic=" + "[" * 40, "check the brackets"),
        ("sweep", "--vary", "seed=1 2", "with commas"),
        ("sweep", "--vary", "seed=1..1e12", "take larger steps"),
    ],
)
def test_a_bad_argument_is_its_own_place(weft, command, flag, value, fix):
    message = weft(command, "star", flag, value, status=2).stderr
    assert message.startswith(f"{flag} {value}: ")
    assert fix in message
