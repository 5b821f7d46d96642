"""A fabric on the real Docker engine gives the simulation's result, and leaves nothing behind.

WEFT_TEST_IMAGE names an image of this Weft to use, in place of building one. It needs RXE=yes.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import urllib.request
from pathlib import Path

import docker_images
import pytest
import yaml
from conftest import ROOT, Weft, timeless
from docker_fabrics import V1, V2, Project, containers, fresh_name, inspect, remains, run, running
from manual import ON_DOCKER, blocks_of
from processes import PATIENCE_S, eventually, succeeds
from verbs_programs import perftest_row

IMAGE = os.environ.get("WEFT_TEST_IMAGE", "localhost/weft-test")
RXE_IMAGE = os.environ.get("WEFT_TEST_IMAGE", "localhost/weft-test-rxe")
BUILD_PATIENCE_S = 3600
UNDER_FIRE = "examples/allreduce-under-fire.yaml"
STAR = ("star", "--set=topology.hosts=2")
ENDLESS = "--set=workload=[{kind: flow, from: h0, to: h1, size: 1000GB}]"


def require(compose):
    if not (shutil.which(compose[0]) and succeeds(*compose, "version")):
        pytest.skip(f"there is no `{' '.join(compose)}`; scripts/test installs it")


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """All that the image is built from, but no image."""
    docker_images.require_engine()
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as cleanup:
        if (compose := ROOT / "build/tools/compose/bin/docker-compose").exists():
            plugins = tmp_path_factory.mktemp("docker") / "cli-plugins"
            plugins.mkdir()
            (plugins / compose.name).symlink_to(compose)
            patch.setenv("DOCKER_CONFIG", str(plugins.parent))
        require(V2)
        patch.setenv("WEFT_IMAGE", IMAGE)
        patch.setenv("WEFT_RXE_IMAGE", RXE_IMAGE)
        if "WEFT_TEST_IMAGE" not in os.environ:
            docker_images.make_bases()
            cleanup.enter_context(docker_images.seeded_cache())
            patch.setenv("WEFT_BASE_IMAGE", docker_images.BASE)
            patch.setenv("WEFT_BUILD_IMAGE", docker_images.BUILDER)
            run("docker", "rmi", "--force", IMAGE, RXE_IMAGE, status=None)
        yield


@pytest.fixture(scope="module")
def image(engine):
    if not docker_images.exists(IMAGE):
        run(*V2, "build", cwd=ROOT / "containers", timeout=BUILD_PATIENCE_S)


@pytest.fixture
def name(weft, image):
    with fresh_name(weft) as fresh:
        yield fresh


@pytest.fixture(scope="module", params=[(V1, "af_packet"), (V2, "memif")], ids=["v1", "v2-memif"])
def fabric(request, image, tmp_path_factory):
    compose, ports = request.param
    require(compose)
    weft = Weft(tmp_path_factory.mktemp("fabric"))
    with fresh_name(weft) as fresh:
        project = Project(weft, compose, fresh, "leaf-spine", f"--set=ports={ports}")
        project.up()
        yield project
        project("down", "--volumes")
        assert remains(fresh) == []


def result_of(weft, *arguments):
    return timeless(weft(*arguments, "--json").stdout)


def simulated_under_fire(weft):
    result = result_of(weft, "run", ROOT / UNDER_FIRE)
    for counter in ("pause_frames", "ecn_marks", "drops", "retransmitted_packets"):
        assert result["totals"][counter] > 0, counter
    return result


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("leaf-spine", "compose.yaml"),
        (ROOT / "examples/soft-roce.yaml", "compose.rxe.yaml"),
        ("rail-only", "compose.rail-only.yaml"),
    ],
    ids=["default", "rxe", "rail-only"],
)
def test_the_checked_in_file_is_the_generators(weft, source, file):
    assert weft("compose", source).stdout == (ROOT / "containers" / file).read_text()


def test_the_file_grows_in_step_with_the_nodes(weft):
    def size(leaves):
        return len(weft("compose", "leaf-spine", f"--set=topology.leaves={leaves}").stdout)

    assert size(32) < 4 * size(8)


def follow(page, heading):
    """Runs the commands for Docker that stand under a heading, as one script."""
    assert not containers("weft"), "this test needs the name weft; take that fabric down"
    blocks = [each for each in blocks_of(page) if (each.heading, each.place) == (heading, "docker")]
    script = "".join(each.commands for each in blocks)
    try:
        output = run("bash", "-ec", script, cwd=ROOT, timeout=BUILD_PATIENCE_S)
        assert not containers("weft")
    finally:
        run(*V2, "down", "--volumes", "--remove-orphans", cwd=ROOT)
    return output


def test_the_readme_works_as_typed_and_builds_the_image(engine):
    output = follow(*ON_DOCKER["readme"])
    assert "allreduce over 8 ranks" in output
    assert " 0% packet loss" in output


def test_the_walk_through_of_a_fabric_works_as_typed(image):
    output = follow(*ON_DOCKER["fabric"])
    assert perftest_row(output)[1] == pytest.approx(100 * 4096 / 4178, rel=0.01)
    assert re.findall(r"^ 2 +(\S+)", output, re.MULTILINE)[-1] == "spine1"
    assert "7 of 7 flows finished" in output
    assert "Fabric lab is ready" in output


def test_the_walk_through_reaches_soft_roce_with_compose_alone(engine):
    output = follow(*ON_DOCKER["rxe"])
    assert re.search(r"hca_id:\s+rxe0", output)
    assert "PORT_ACTIVE" in output
    assert float(re.search(r"^ 65536 +100 +\S+ +(\S+)", output, re.MULTILINE)[1]) > 0


def test_the_rail_only_file_gives_the_simulations_times_and_survives_a_dead_nic(weft, image):
    output = follow("docs/docker.md", "Rail-only")
    sweep = ("allreduce", "rail-only", "-b", "256K", "-e", "256K")
    table = weft("bench", *sweep, "--algorithms", "hierarchical,hierarchical-sharp").stdout
    (row,) = (line for line in table.splitlines() if line.startswith(" "))
    assert row in output.splitlines()
    assert output.count(" 0% packet loss") == 2


def test_exec_reaches_the_rxe_host_of_a_mixed_fabric(weft, name):
    mixed = (*STAR, "--set=hosts={default: builtin, h1: rxe}", "--set=ports=memif", "--slowdown=1")
    weft("up", *mixed, "--on", "docker", "--name", name)
    on_h1 = (weft.path, "exec", "--name", name, "h1", "--")
    script = "hostname; ls /sys/class/infiniband; cat; exit 7"
    assert run(*on_h1, "sh", "-c", script, input="x", status=7) == "h1\nrxe0\nx"
    assert run(*on_h1, "no-such-program", status=127) == ""
    with running(*on_h1, "sh", "-c", "trap 'exit 9' INT; echo; sleep 1000") as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE_S) == 9
    with running(*on_h1, "sh", "-c", "echo $$; exec sleep 1000") as process:
        is_alive = (*on_h1, "test", "-d", f"/proc/{int(process.stdout.readline())}")
        assert succeeds(*is_alive)
    eventually(lambda: not succeeds(*is_alive))

    (container,) = containers(name, "weft.node=h1")
    run("docker", "exec", container, "ping", "-c1", "-w30", "h0")
    assert "h1" in run("docker", "exec", container, "weft", "status")
    settings = inspect(container)[0]["HostConfig"]
    added = {each.removeprefix("CAP_") for each in settings["CapAdd"]}
    assert (settings["Privileged"], added) == (False, {"NET_RAW"})


def test_compose_1_reads_the_checked_in_file_from_either_folder(engine):
    require(V1)
    for folder in (ROOT, ROOT / "containers"):
        services = yaml.safe_load(run(*V1, "config", cwd=folder))["services"]
        assert len(services) == 1 + 8 + 4
        assert services["control"]["build"]["context"] == str(ROOT)


def test_rdma_programs_find_the_device_under_compose(fabric):
    assert "hca_id:\tweft0" in fabric.exec("h0", "ibv_devinfo")
    pingpong = "ibv_rc_pingpong -g 0 -n 10 --chk"
    rping = "rping -a 10.0.0.5 -C 3 -V"
    servers = f"{pingpong} && {rping} -s"
    # Each client is turned away until its server listens.
    clients = f"until {pingpong} h4; do sleep .1; done; until {rping} -c -v; do sleep .1; done"
    with running(*fabric.command, "exec", "-T", "h4", "sh", "-c", servers):
        output = fabric.exec("h0", "sh", "-c", clients)
    assert f"{2 * 10 * 4096} bytes in" in output
    assert "ping data: rdma-ping-2:" in output


def test_a_program_in_the_containers_finds_libweft_and_the_fabric(weft, fabric):
    build, program = weft.path.parents[1], weft.folder / "allreduce"
    source = ROOT / "examples/libweft/allreduce.c"
    run("cc", source, "-o", program, f"-I{build}/include", f"-L{build}/lib", "-lweft")
    for host in ("h0", "h4"):
        run("docker", "cp", program, fabric("ps", "-q", host).strip() + ":/allreduce")
    with running(*fabric.command, "exec", "-T", "h4", "/allreduce", 1, 2):
        output = fabric.exec("h0", "/allreduce", 0, 2)
    assert re.findall(r"(\w+) +sum 3 ", output) == ["ring", "sharp"]


def test_runs_on_a_standing_fabric_match_the_simulation(weft, fabric):
    expected = simulated_under_fire(weft)
    standing = ("--on", "standing", "--name", fabric.name)
    assert result_of(weft, "run", ROOT / UNDER_FIRE, *standing) == expected
    for service in ("control", "h3"):
        output = fabric.exec(service, "weft", "run", UNDER_FIRE, "--on", "standing", "--json")
        assert timeless(output) == expected


def test_ordinary_tools_work_between_hosts(weft, fabric):
    assert " 0% packet loss" in fabric.exec("h0", "ping", "-c1", "-w30", "h4")
    trace = fabric.exec("h0", "traceroute", "-q1", "-N1", "-w30", "h4")
    assert re.fullmatch("leaf0 spine[01] leaf1 h4", " ".join(re.findall(r"\n +\d +(\S+)", trace)))

    on = (weft.path, "exec", "--name", fabric.name)
    sniff = ("tcpdump", "-n", "-c1", "-i", "fabric0", "tcp")
    with (
        running(*on, "h4", "--", "iperf3", "--server", "--one-off", "--forceflush") as server,
        running(*on, "h4", "--", *sniff) as sniffer,
    ):
        assert any("listening" in line for line in server.stdout)
        assert any("listening" in line for line in sniffer.stderr)
        report = json.loads(fabric.exec("h0", "iperf3", "--client=h4", "--time=1", "--json"))
        assert report["end"]["sum_received"]["bytes"] > 0
        assert "IP 10.0.0.1." in sniffer.communicate(timeout=PATIENCE_S)[0]


def test_exec_passes_on_input_status_and_signals(weft, fabric):
    on_h1 = (weft.path, "exec", "--name", fabric.name, "h1", "--")
    assert run(*on_h1, "sh", "-c", "hostname; cat; exit 7", input="x", status=7) == "h1\nx"
    assert run(*on_h1, "no-such-program", status=127) == ""
    with running(*on_h1, "sh", "-c", "trap 'exit 9' INT; echo; sleep 1000") as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE_S) == 9


def test_containers_are_confined_healthy_and_measured_on_loopback(fabric):
    for each in inspect(*containers(fabric.name)):
        settings = each["HostConfig"]
        assert (settings["Privileged"], settings["CapDrop"]) == (False, ["ALL"])
        added = {each.removeprefix("CAP_") for each in settings["CapAdd"] or []}
        assert added <= {"NET_ADMIN", "NET_RAW", "SETGID"}
    control = containers(fabric.name, "weft.role=control")
    eventually(lambda: inspect(*control)[0]["State"]["Health"]["Status"] == "healthy")
    ((published,),) = inspect(*control)[0]["NetworkSettings"]["Ports"].values()
    assert published["HostIp"] == "127.0.0.1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{published['HostPort']}/metrics") as page:
        assert 'node="leaf0"' in page.read().decode()


def test_a_killed_container_ends_a_run_and_can_come_back(weft, fabric):
    standing = ("--on", "standing", "--name", fabric.name)
    with running(weft.path, "run", "leaf-spine", ENDLESS, *standing) as process:
        eventually(lambda: weft.json("status", "--name", fabric.name)["activity"] == "lockstep")
        fabric("kill", "spine1")
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 3
    assert "spine1" in errors
    fabric.up()
    assert result_of(weft, "run", ROOT / UNDER_FIRE, *standing) == simulated_under_fire(weft)


@pytest.mark.parametrize("ports", ["af_packet", "memif"])
def test_a_run_on_docker_matches_the_simulation(weft, image, ports):
    result = result_of(weft, "run", ROOT / UNDER_FIRE, f"--set=ports={ports}", "--on", "docker")
    assert result == simulated_under_fire(weft)


def test_32_hosts_and_6_switches_finish_an_all_reduce(weft, image):
    shape = ("--set=topology.leaves=4", "--set=topology.hosts_per_leaf=8")
    sweep = ("bench", "allreduce", "leaf-spine", *shape, "-b", "256K", "-e", "256K")
    result = result_of(weft, *sweep, "--on", "docker")
    assert [(each["ranks"], each["wrong"]) for each in result["collectives"]] == [(32, 0)] * 2
    assert result == result_of(weft, *sweep)


@pytest.mark.parametrize("compose", [V1, V2], ids=["v1", "v2"])
def test_odd_names_survive_ctrl_c_and_a_restart(weft, name, compose):
    require(compose)
    hosts = ["control", "No.1"]
    links = [{"ends": [host, "1e3"]} for host in hosts]
    topology = {"kind": "custom", "hosts": hosts, "switches": ["1e3"], "links": links}
    (weft.folder / "odd.yaml").write_text(json.dumps({"topology": topology}))
    project = Project(weft, compose, name, "odd.yaml")
    ping = ("control-node", "ping", "-c1", "-w30", "No.1")
    with running(*project.command, "up") as process:
        eventually(project.is_ready)
        project.exec(*ping)
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=PATIENCE_S)
    assert not any(each["State"]["Running"] for each in inspect(*containers(name)))
    project.up()
    project.exec(*ping)


def test_after_everything_is_killed_down_leaves_nothing_and_up_works(weft, name):
    up = ("up", *STAR, "--on", "docker", "--name", name)
    weft(*up)
    for each in inspect(*containers(name)):
        os.kill(each["State"]["Pid"], signal.SIGKILL)
    weft("down", "--name", name)
    assert remains(name) == []
    assert not Path("/run/weft", name).exists()
    weft(*up)
    weft("exec", "--name", name, "h0", "--", "ping", "-c1", "-w30", "h1")


def fabric_of(process):
    """The name of a run's own fabric, from the command of the child that guards it."""
    assert process.poll() is None, process.stderr.read()
    children = run("pgrep", "--list-full", "--parent", process.pid, status=None)
    return next(iter(re.findall(r"\brun-[0-9a-f]{8}\b", children)), None)


def is_running_a_workload(weft, name):
    status = run(weft.path, "status", "--name", name, "--json", status=None)
    return status and json.loads(status).get("activity") == "lockstep"


@pytest.mark.parametrize("moment", ["starting", "running"])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_a_signal_to_a_run_on_docker_leaves_nothing(weft, image, moment, sent):
    with running(weft.path, "run", *STAR, ENDLESS, "--on", "docker") as process:
        name = eventually(lambda: fabric_of(process))
        eventually(lambda: remains(name))
        if moment == "running":
            eventually(lambda: is_running_a_workload(weft, name))
        os.killpg(process.pid, sent)
        assert process.wait(PATIENCE_S) in (128 + sent, -sent)
    eventually(lambda: not succeeds("pgrep", "--full", name))
    assert remains(name) == []


def test_up_builds_a_missing_image_or_says_how(weft, name, monkeypatch):
    missing = f"localhost/weft-{name}"
    up = ("up", *STAR, "--on", "docker", "--name", name)
    monkeypatch.setenv("WEFT_IMAGE", missing)
    monkeypatch.setenv("WEFT_SOURCE", str(weft.folder))
    assert f"docker build -f containers/Dockerfile -t {missing} ." in weft(*up, status=3).stderr
    (weft.folder / "containers").mkdir()
    (weft.folder / "containers/Dockerfile").write_text(f"FROM {IMAGE}\n")
    try:
        weft(*up)
        assert {each["Config"]["Image"] for each in inspect(*containers(name))} == {missing}
    finally:
        run("docker", "rmi", "--force", missing, status=None)


def test_without_docker_it_says_what_to_install(weft, monkeypatch):
    monkeypatch.setenv("PATH", str(weft.folder))
    assert "docker.io" in weft("run", ROOT / UNDER_FIRE, "--on", "docker", status=3).stderr
