"""The README and the walk-throughs work as typed, and show what their commands print."""

import os
import re
import subprocess

import pytest
from conftest import ROOT
from manual import ON_DOCKER, PAGES, blocks_of
from netns_fabrics import run_program
from processes import needs_root

DOCS = ["README.md", "CONTRIBUTING.md", *(f"docs/{each.name}" for each in ROOT.glob("docs/*.md"))]


def follow(weft, page, place):
    """In one folder, where a YAML block whose first line names a file is saved as that."""
    (weft.folder / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{weft.path.parent}:{os.environ['PATH']}"}
    for block in blocks_of(page):
        if name := re.match(r"# (\S+\.yaml)\n", block.text):
            (weft.folder / name[1]).write_text(block.text)
        if not block.commands or block.place != place:
            continue
        # The tests that get here with `sudo` are root already.
        script = f'set -eo pipefail; sudo() {{ "$@"; }}\n{block.commands}'
        done = run_program("bash", "-c", script, cwd=weft.folder, env=environment)
        assert done.returncode == 0, block.commands + done.stdout + done.stderr
        if block.language == "console":
            assert re.fullmatch(block.output, done.stdout), block.text + done.stdout


def pages_with(place):
    return [
        page
        for page in PAGES
        if any(one.commands and one.place == place for one in blocks_of(page))
    ]


@pytest.mark.parametrize("page", pages_with("user"))
def test_commands_without_privileges(weft, page):
    follow(weft, page, "user")


@needs_root
@pytest.mark.parametrize("page", pages_with("root"))
def test_commands_for_root(weft, page):
    assert weft.json("status", "--name", "weft", status=3)["ready"] is False
    try:
        follow(weft, page, "root")
    finally:
        weft("down", "--name", "weft")


def test_every_other_command_has_a_test_elsewhere():
    assert len(PAGES) == 1 + 3
    blocks = [(page, block) for page in PAGES for block in blocks_of(page)]
    assert {block.language for _, block in blocks} <= {"sh", "console", "yaml", "text"}
    on_docker = {(page, block.heading) for page, block in blocks if block.place == "docker"}
    assert on_docker == set(ON_DOCKER.values())
    set_up = "".join(block.commands for _, block in blocks if block.place == "checkout")
    # test_install.py runs the first and the last, and the second is what runs this.
    assert re.findall(r"^[^#\n]*\w", set_up, re.MULTILINE) == [
        "scripts/demo",
        "scripts/test",
        "scripts/install",
    ]


def test_the_readme_shows_what_the_demo_prints(weft):
    command = re.search(r"weft (bench [^)]*)", (ROOT / "scripts" / "demo").read_text())[1]
    assert weft(*command.split()).stdout in (ROOT / "README.md").read_text()


def test_the_examples_for_contributors_compile():
    examples = [each.text for each in blocks_of("CONTRIBUTING.md") if each.language == "cpp"]
    assert len(examples) == 4
    source = "".join(examples).replace("#pragma once", "")
    compiler = ("g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}", "-xc++", "-")
    subprocess.run(compiler, input=source, text=True, check=True)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(DOCS))
def test_links_and_paths_lead_somewhere(page):
    source = ROOT / page
    text = source.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = source.parent / path if path else source
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    named = re.findall(r"(?<![\w/])(?:examples|docs|scripts|bench)/[\w./-]*\w", text)
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in DOCS[1:] if f"]({page})" not in readme] == []
