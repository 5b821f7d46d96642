"""libweft gives NumPy's results in the times of `weft run`, and an error wherever it might hang."""

import os
import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from libweft_ranks import BUILD, join, outputs_of, programs_on, together
from processes import eventually, needs_root
from standing_fabrics import ENDLESS, standing, workload
from weft import Op, Status, Type, WeftError

pytestmark = needs_root

# Across both leaves, and not in the order of the hosts.
HOSTS = ["h2", "h0", "h3", "h1"]
FABRIC = ("leaf-spine", "--set=topology.hosts_per_leaf=2")
RANKS = len(HOSTS)
ROOT_RANK = 2
REDUCING = ("allreduce", "reduce", "reducescatter")
MOVING = ("broadcast", "allgather", "alltoall")
EXAMPLE = ROOT / "examples" / "libweft"
ONES = np.ones(8, np.float32)


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with standing(tmp_path_factory.mktemp("libweft"), *FABRIC, "--metrics=none") as fabric:
        yield fabric


@pytest.fixture(scope="module")
def programs(fabric):
    with programs_on(fabric, *HOSTS) as started:
        yield started


def small_floats(exponent_bits, fraction_bits):
    """The value of each code of a float with IEEE 754's layout, taking none as NaN or infinite."""
    codes = np.arange(2 ** (1 + exponent_bits + fraction_bits))
    exponent = codes >> fraction_bits & 2**exponent_bits - 1
    significand = (exponent > 0) + codes % 2**fraction_bits / 2**fraction_bits
    sign = np.where(codes < len(codes) // 2, 1, -1)
    return sign * significand * 2.0 ** (np.maximum(exponent, 1) - 2 ** (exponent_bits - 1) + 1)


# NumPy lacks these.
TABLES = {
    Type.BFLOAT16: small_floats(8, 7),
    Type.FLOAT8_E4M3: small_floats(4, 3),
    Type.FLOAT8_E5M2: small_floats(5, 2),
}


def draw(dtype, count):
    """By rank. Integers wrap, and the floats are such that no order of operands rounds."""
    random = np.random.default_rng(dtype)
    if "INT" in dtype.name:
        limits = np.iinfo(dtype.name.lower())
        return random.integers(limits.min, limits.max, (RANKS, count), limits.dtype, endpoint=True)
    values = random.choice([-1, 1, 2], (RANKS, count))
    if dtype not in TABLES:
        return values.astype(dtype.name.lower())
    table = TABLES[dtype]
    codes = np.array([np.argmax(table == value) for value in (0, 1, 2, -1)])
    return codes[values].astype(np.min_scalar_type(len(table) - 1))


def values_of(stored, dtype):
    return TABLES[dtype][stored] if dtype in TABLES else stored


def reduction(inputs, op):
    ufunc = {Op.MIN: np.minimum, Op.MAX: np.maximum, Op.PROD: np.multiply}.get(op, np.add)
    result = ufunc.reduce(inputs, dtype=inputs.dtype)
    if op != Op.AVG:
        return result
    return (
        result / RANKS if inputs.dtype.kind == "f" else (result - np.fmod(result, RANKS)) // RANKS
    )


def expected(operation, inputs, op):
    """By rank; None where nothing is owed."""
    return {
        "allreduce": lambda: [reduction(inputs, op)] * RANKS,
        "reduce": lambda: [reduction(inputs, op) if r == ROOT_RANK else None for r in range(RANKS)],
        "reducescatter": lambda: np.split(reduction(inputs, op), RANKS),
        "broadcast": lambda: [inputs[ROOT_RANK]] * RANKS,
        "allgather": lambda: [inputs.ravel()] * RANKS,
        "alltoall": lambda: [part.ravel() for part in np.split(inputs, RANKS, axis=1)],
    }[operation]()


def check(programs, name, operation, count, dtype=Type.FLOAT32, op=Op.SUM):
    """Compares every rank's result with NumPy's, and returns the report."""
    inputs = draw(dtype, count * (RANKS if operation in ("reducescatter", "alltoall") else 1))
    wanted = expected(operation, values_of(inputs, dtype), op)
    rest = [op] * (operation in REDUCING) + [ROOT_RANK] * (operation in ("reduce", "broadcast"))

    def call_of(rank):
        send = 0 if operation == "broadcast" and rank != ROOT_RANK else inputs[rank]
        # One element more, which must stay as it is.
        recv = 0 if wanted[rank] is None else np.full(len(wanted[rank]) + 1, 7, inputs.dtype)
        return "call", name, operation, send, recv, count, dtype, *rest

    answers = together(programs, call_of)
    assert not isinstance(answers[0], WeftError), answers[0]
    for (found, report), want in zip(answers, wanted, strict=True):
        assert report == answers[0][1]
        if want is not None:
            np.testing.assert_array_equal(values_of(found[:-1], dtype), want, f"{operation} {op!r}")
            assert found[-1] == 7
    return answers[0][1]


def sum_of(name, count=8, dtype=Type.FLOAT32, op=Op.SUM, send=ONES):
    return "call", name, "allreduce", send, ONES, count, dtype, op


def assert_all_fail(answers, status, message):
    for answer in answers:
        assert isinstance(answer, WeftError), answer
        assert (answer.status, message in str(answer)) == (status, True), answer


@pytest.mark.parametrize("dtype", Type, ids=lambda dtype: dtype.name.lower())
def test_each_type_under_every_operator_and_in_every_operation(programs, dtype):
    join(programs, "types", ("ring", "in-network")[dtype % 2])
    # Over the types, each operator meets each operation. An odd count leaves blocks unaligned.
    for op in Op:
        check(programs, "types", REDUCING[(dtype + op) % 3], 1027, dtype, op)
    for operation in MOVING:
        check(programs, "types", operation, 1027, dtype)


@pytest.mark.parametrize(
    "algorithm", ["tree", "halving-doubling", "parameter-server", "sharp-fixed", "auto"]
)
def test_other_algorithms_add_real_numbers_in_place(programs, algorithm):
    join(programs, "real", algorithm)
    inputs = np.random.default_rng(1).normal(size=(RANKS, 5001)).astype(np.float32)
    answers = together(
        programs,
        lambda r: ("call", "real", "allreduce", inputs[r], slice(None), 5001, Type.FLOAT32),
    )
    for found, report in answers:
        np.testing.assert_allclose(found, inputs.sum(0, np.float64), atol=2e-6)
        assert report.algorithm == algorithm or algorithm == "auto"


def simulated(fabric, operation, algorithm, size, *settings):
    item = {"kind": operation, "ranks": HOSTS, "algorithm": algorithm, "size": size}
    item.pop({"alltoall": "algorithm", "barrier": "size"}.get(operation), None)
    if operation in ("reduce", "broadcast"):
        item["root"] = HOSTS[ROOT_RANK]
    return fabric.weft.json("run", *FABRIC, workload(item), *settings)["collectives"][0]


def assert_same(report, row):
    assert (report.time_ps, report.algorithm) == (round(row["time_ns"] * 1000), row["algorithm"])
    assert report.fallback == (row["fallback"] or "")


@pytest.mark.parametrize("algorithm", ["ring", "in-network"])
def test_the_times_are_those_of_weft_run(fabric, programs, algorithm):
    join(programs, "times", algorithm)
    for operation in REDUCING + MOVING:
        report = check(programs, "times", operation, 4001)
        in_blocks = operation in ("reducescatter", "allgather", "alltoall")
        assert report.size == (16008 * RANKS if in_blocks else 16004)
        assert_same(report, simulated(fabric, operation, algorithm, report.size))
    for report in together(programs, lambda _: ("barrier", "times")):
        assert_same(report, simulated(fabric, "barrier", algorithm, 0))


def test_a_fallback_is_reported_and_live_changes_count(fabric, programs):
    join(programs, "live", "hierarchical")
    report = check(programs, "live", "allreduce", 25_000)
    assert (report.algorithm, bool(report.fallback)) == ("ring", True)
    assert_same(report, simulated(fabric, "allreduce", "hierarchical", 100_000))
    try:
        fabric("link", "h0", "leaf0", "rate=10G")
        # A rank of a ring sends 2(n-1)/n of the tensor, here at 800 ps a byte.
        assert check(programs, "live", "allreduce", 25_000).time_ps > 150_000 * 800 > report.time_ps
        fabric("link", "h0", "leaf0", "down")
        assert_all_fail(together(programs, lambda _: sum_of("live")), Status.RUN_FAILED, "h0")
    finally:
        fabric("link", "h0", "leaf0", "up", "rate=100G")
    assert check(programs, "live", "allreduce", 25_000) == report


def test_one_rank_no_elements_and_overlapping_buffers(programs):
    join(programs[:1], "alone")
    found, report = programs[0](*sum_of("alone", send=ONES * 3))
    assert (list(found), report.time_ps) == ([3] * 8, 0)
    join(programs, "edges")
    assert check(programs, "edges", "allgather", 0).algorithm == "none"
    send = np.arange(4, dtype=np.int32)
    answers = together(
        programs, lambda _: ("call", "edges", "allreduce", send, slice(1, 4), 3, Type.INT32)
    )
    assert [list(found) for found, _ in answers] == [[0, 4, 8]] * RANKS


def test_communicators_take_turns_with_each_other_and_with_runs(fabric, programs):
    join(programs[:2], "pair")
    join(programs[2:], "pair")
    with fabric.background("run", *FABRIC, "--on=standing", workload(ENDLESS)):
        fabric.await_activity("lockstep")
        for rank, program in enumerate(programs):
            program.begin(*sum_of("pair", send=ONES * 10**rank))
    assert [program.answer()[0][0] for program in programs] == [11, 11, 1100, 1100]


@pytest.mark.parametrize(
    ("odd_call", "status", "message"),
    [
        (sum_of("odd", count=7), Status.MISMATCH, "rank 3 all-reduce of 7 float32"),
        (sum_of("odd", dtype=Type.INT32), Status.MISMATCH, "of 8 int32"),
        (sum_of("odd", op=Op.MAX), Status.MISMATCH, "with max"),
        (("barrier", "odd"), Status.MISMATCH, "rank 3 barrier"),
        (sum_of("odd", dtype=10), Status.INVALID_ARGUMENT, "on rank 3, the type"),
        (sum_of("odd", send=0), Status.INVALID_ARGUMENT, "`send` is null"),
        (sum_of("odd", count=2**28 + 1), Status.INVALID_ARGUMENT, "send it in parts"),
        (sum_of("odd", count=2**62), Status.INVALID_ARGUMENT, "send it in parts"),
        (("call", "odd", "broadcast", ONES, ONES, 8, 0, 4), Status.INVALID_ARGUMENT, "no root 4"),
    ],
    ids=["count", "type", "op", "operation", "no-type", "null", "large", "overflow", "root"],
)
def test_one_odd_call_fails_on_all_ranks_and_they_stay_in_step(programs, odd_call, status, message):
    join(programs, "odd")
    answers = together(programs, lambda rank: odd_call if rank == 3 else sum_of("odd"))
    assert_all_fail(answers, status, message)
    check(programs, "odd", "allreduce", 8)


def test_ranks_must_agree_on_a_known_algorithm(programs):
    join(programs, "odd")
    assert_all_fail([programs[1]("set_algorithm", "odd", "rung")], Status.INVALID_ARGUMENT, "ring")
    programs[1]("set_algorithm", "odd", "tree")
    assert_all_fail(together(programs, lambda _: sum_of("odd")), Status.MISMATCH, "by tree")


def test_bad_seats_are_refused(fabric, programs):
    for seat, message in [((2, 2, 0), "no rank 2"), ((0, 5, 0), "1 to 4"), ((0, 1, -1), "timeout")]:
        assert_all_fail([programs[0]("create", "bad", *seat)], Status.INVALID_ARGUMENT, message)
    pair = programs[:2]
    assert_all_fail(together(pair, lambda _: ("create", "bad", 0, 2, 0)), Status.MISMATCH, "rank 0")
    answers = together(pair, lambda rank: ("create", "bad", rank, 2 + rank, 0))
    assert_all_fail(answers, Status.MISMATCH, "must agree")
    with programs_on(fabric, HOSTS[0]) as (twin,):
        answers = together([programs[0], twin], lambda rank: ("create", "bad", rank, 2, 0))
    assert_all_fail(answers, Status.MISMATCH, "both on h2")


def test_a_rank_that_never_comes_is_named(programs):
    answer = programs[0]("create", "late", 0, 3, 0.1)
    assert_all_fail([answer], Status.TIMEOUT, "ranks 1, 2 did not join")
    # On a busy machine even the joining may take longer than this.
    eventually(lambda: not any(together(programs[:2], lambda r: ("create", "late", r, 2, 0.3))))
    for program in programs[:2]:
        assert_all_fail([program("barrier", "late")], Status.TIMEOUT, "rank 1 did not call")


@pytest.mark.parametrize("moment", ["idle", "running", "bad-address"])
def test_a_rank_that_ends_fails_the_others_and_spares_the_fabric(fabric, programs, moment):
    with programs_on(fabric, HOSTS[3]) as (victim,):
        join([*programs[:3], victim], "lost")
        tensor = np.ones(2**25 if moment == "running" else 8, np.int8)
        call = ("call", "lost", "allreduce", tensor, slice(None), len(tensor), Type.INT8)
        for program in programs[:3]:
            program.begin(*call)
        if moment == "bad-address":
            assert_all_fail([victim(*sum_of("lost", send=8))], Status.ABORTED, "buffer")
        elif moment == "idle":
            victim.process.kill()
        else:
            victim.begin(*call)
            fabric.await_activity("lockstep")
            victim.process.kill()
        answers = [program.answer() for program in programs[:3]]
    assert_all_fail(answers, Status.RANK_LOST, "rank 3 on h1")
    join(programs, "lost")
    check(programs, "lost", "allreduce", 8)


def test_ctrl_c_ends_a_wait_in_python(fabric, programs):
    def threads():
        return int(fabric.exec("h1", "ps", "-o", "nlwp=", "-p", process))

    with programs_on(fabric, "h1") as (impatient,):
        join([programs[0], impatient], "keys")
        process = impatient("process")
        eventually(lambda: threads() == 1)
        impatient.begin("barrier", "keys")
        eventually(lambda: threads() == 2)
        impatient.process.send_signal(signal.SIGINT)
        assert isinstance(impatient.answer(), KeyboardInterrupt)
        assert_all_fail([impatient("barrier", "keys")], Status.ABORTED, "aborted")


def test_without_a_fabric_the_error_says_so(fabric, tmp_path):
    for folder, message in [("", "weft exec"), (tmp_path, "cannot reach")]:
        with programs_on(fabric, "h0", WEFT_FABRIC=folder) as (program,):
            assert_all_fail([program("create", "none", 0, 1, 0)], Status.NO_FABRIC, message)


def output_of(*command, **variables):
    return subprocess.check_output(command, text=True, env=os.environ | variables)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


def test_the_library_exports_just_what_the_header_declares(installed):
    declared = re.findall(r"^\w.* (weft_\w+)\(", (installed / "include/weft.h").read_text(), re.M)
    exported = output_of("nm", "-D", "--defined-only", "-j", installed / "lib/libweft.so")
    assert sorted(exported.split()) == sorted(declared)


@pytest.mark.parametrize("place", ["installed", "build"])
@pytest.mark.parametrize("tool", ["pkg-config", "cmake"])
def test_the_c_example_builds_and_runs(fabric, installed, tmp_path, tool, place):
    prefix = installed if place == "installed" else BUILD
    program = tmp_path / "allreduce"
    if tool == "cmake":
        output_of(
            "cmake", "-S", EXAMPLE, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"
        )
        output_of("cmake", "--build", tmp_path)
    else:
        flags = output_of(
            tool, "--cflags", "--libs", "weft", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"
        )
        strict = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
        output_of("cc", *strict, EXAMPLE / "allreduce.c", "-o", program, *flags.split())
    output = outputs_of(fabric, HOSTS, program, LD_LIBRARY_PATH=prefix / "lib")[0]
    for line, algorithm in zip(output.splitlines(), ("ring", "sharp"), strict=True):
        time_us = simulated(fabric, "allreduce", algorithm, "1MiB")["time_ns"] / 1000
        assert line.split()[:3] == [algorithm, "sum", str(1 + 2 + 3 + 4)]
        assert float(line.split()[3]) == pytest.approx(time_us, abs=0.001)
