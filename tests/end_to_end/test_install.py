"""Weft works from an installation, from its Debian package, and without its sources."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import docker_images
import pytest
from conftest import ROOT, Weft, timeless
from docker_fabrics import run
from processes import needs_root

BUILD_PATIENCE_S = 3600
MAIN_JOB = ("bench", "allreduce", "leaf-spine", "-b", "16", "-e", "1M", "-f", "16")
VERSION = re.search(r"project\(weft VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
BUILD = Weft(ROOT).path.parents[1]
AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It has moved since it was installed, to a path with a space."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my tools")


@pytest.fixture
def installed(prefix, tmp_path):
    weft = Weft(tmp_path)
    weft.path = prefix / "bin/weft"
    return weft


@pytest.mark.parametrize("program", ["weft", "weft-switchd", "weft-hostagent"])
def test_each_program_gives_its_version(prefix, program):
    assert run(prefix / "bin" / program, "--version") == f"{program} {VERSION}\n"


def test_examples_presets_and_the_manual_come_along(installed, prefix):
    share = prefix / "share"
    assert installed.json("run", share / "weft/examples/victim-flow.yaml")["findings"]
    for preset in installed.json("topo", "list"):
        assert (share / f"weft/presets/{preset['name']}.yaml").exists()
    assert (
        installed("settings", "--schema").stdout
        == (share / "weft/experiment.schema.json").read_text()
    )
    assert (share / "doc/weft/docs/experiments.md").exists()
    script = (share / "weft/examples/numerics.py", "--servers=1", "--algorithms=ring")
    assert "| `ring` |" in run(*script, env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"})


def test_the_python_package_finds_the_library(prefix):
    code = "import weft.library as l; print(l.load()._name)"
    path = run(
        sys.executable, "-c", code, env={"PYTHONPATH": str(prefix / "lib/python3/dist-packages")}
    )
    assert (prefix / "lib/libweft.so.0").samefile(path.strip())


@needs_root
def test_it_finds_its_daemons_and_names_its_own_way_to_a_guest(installed):
    assert timeless(installed.json(*MAIN_JOB, "--on=netns")) == timeless(installed.json(*MAIN_JOB))
    (rxe,) = (each for each in installed.json("doctor")["checks"] if each["name"] == "rxe")
    assert rxe["ok"] or "weft-guest" in rxe["fix"]


def test_the_manual_page_is_clean_and_has_every_command_and_option(installed, prefix):
    source = gzip.decompress((prefix / "share/man/man1/weft.1.gz").read_bytes()).decode()
    groff = ("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=1000n")
    page = subprocess.run(groff, input=source, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    commands = re.findall(r"^  ([a-z]+) ", installed("--help").stdout, re.MULTILINE)
    assert len(commands) > 15
    for command in commands:
        assert f"   weft {command}" in page.stdout
        for option in re.findall(r"[ ,](--[a-z_-]+)", installed(command, "--help").stdout):
            assert option == "--help" or option in page.stdout


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("weft s", {"settings", "sweep", "status", "set", "serve"}),
        ("weft topo m", {"matrix"}),
        ("weft run leaf", {"leaf-spine", "leafy.yaml"}),
        ("weft run --on sim --json fat", {"fat-tree"}),
        ("weft run star --on ", {"sim", "netns", "docker", "standing"}),
        ("weft run star --on=s", {"sim", "standing"}),
        ("weft run star --thr", {"--threads"}),
        ("weft run star --set switch.ecn.km", {"switch.ecn.kmin", "switch.ecn.kmax"}),
        ("weft sweep star --vary nic.cc=h", {"hpcc"}),
        ("weft bench all", {"allreduce", "allgather", "alltoall"}),
        ("weft bench allreduce star --algorithms ring,tr", {"ring,tree"}),
        ("weft nonsense ", set()),
    ],
)
def test_bash_completes(installed, prefix, line, offers):
    (installed.folder / "leafy.yaml").touch()
    script = """source "$0"; COMP_LINE=$2; COMP_POINT=${#2}
        _weft "$1" "${2##*[ =]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/weft"
    output = run("bash", "-c", script, completion, installed.path, line, cwd=installed.folder)
    assert set(output.split()) == offers


def in_container(image, script, *mounts):
    docker_images.require_engine()
    docker_images.make_bases()
    volumes = [f"--volume={source}:{target}" for source, target in mounts]
    command = ("docker", "run", "--rm", *volumes, image, "bash", "-ec", script)
    return run(*command, timeout=BUILD_PATIENCE_S)


def test_the_package_installs_on_bare_debian_and_serves_a_user_without_root(weft):
    docker_images.require_engine()
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", weft.folder, cwd=weft.folder)
    script = f"""
        {{ apt-get update; apt-get install -y --no-install-recommends /packages/weft_*.deb; }} >&2
        ldd /usr/lib/weft/bin/* | grep "not found" && exit 1
        ldconfig -p | grep -q libweft.so.0
        {AS_NOBODY} weft {" ".join(MAIN_JOB)} --json | tr -d '\\n'; echo
        {AS_NOBODY} weft {" ".join(MAIN_JOB)} --on netns 2>&1 || echo "status $?"
        {AS_NOBODY} weft up star 2>&1 || echo "status $?"
        mkdir /usr/lib/weft/guest && touch /usr/lib/weft/guest/vmlinux
        dpkg --remove weft >&2
        test ! -e /usr/lib/weft
    """
    lines = in_container(docker_images.BASE, script, (weft.folder, "/packages")).splitlines()
    assert timeless(lines[0]) == timeless(weft.json(*MAIN_JOB))
    assert "needs root" in lines[1] and "--on sim" in lines[1]
    assert "root" in lines[3]
    assert lines[2::2] == ["status 3"] * 2


def test_a_clone_runs_the_demo_and_installs_and_can_then_go(weft):
    docker_images.require_engine()
    # Of the files as they are, whether or not they are committed.
    origin, clone = weft.folder / "origin", weft.folder / "clone"
    shutil.copytree(ROOT, origin, ignore=lambda at, _: ["build", ".git"] if at == str(ROOT) else [])
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (("init",), ("add", "."), ("commit", "--message=all")):
        run(*git, *words)
    run("git", "clone", origin.as_uri(), clone)
    script = f"""
        cd {shlex.quote(str(ROOT))}
        export CCACHE_DIR=/ccache CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp
        scripts/demo >/tmp/demo
        grep -c float32 /tmp/demo
        scripts/install >&2
        find . -mindepth 1 -delete
        cd /
        {AS_NOBODY} weft {" ".join(MAIN_JOB)} --json
    """
    cache = run("ccache", "--get-config", "cache_dir").strip()
    output = in_container(docker_images.BUILDER, script, (clone, ROOT), (cache, "/ccache:ro"))
    sizes, _, result = output.partition("\n")
    # From 16 B to 64 MiB, by fours.
    assert int(sizes) == 12
    assert list(clone.iterdir()) == []
    assert timeless(json.loads(result)) == timeless(weft.json(*MAIN_JOB))
