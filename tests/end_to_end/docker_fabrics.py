"""Drives Docker and Compose as a user would, and sees what they hold of a fabric."""

import contextlib
import json
import subprocess
import uuid

from processes import PATIENCE_S, eventually, succeeds

V1 = ("docker-compose",)
V2 = ("docker", "compose")


def run(*command, status=0, timeout=PATIENCE_S, **options):
    """Returns the standard output. A `status` of None allows any."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    words = list(map(str, command))
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def running(*command):
    """In a process group of its own, as under a shell."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = list(map(str, command))
    with subprocess.Popen(words, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def containers(name, *labels):
    filters = [f"--filter=label={label}" for label in (f"weft.fabric={name}", *labels)]
    return run("docker", "ps", "--all", "--quiet", *filters).split()


def inspect(*ids):
    return json.loads(run("docker", "inspect", *ids))


def remains(name):
    """Found by Compose's names, so that a missing label cannot hide anything."""
    listings = (
        ("ps", "--all", "--format={{.Names}}"),
        ("volume", "ls", "--format={{.Name}}"),
        ("network", "ls", "--format={{.Name}}"),
    )
    prefixes = (f"{project_of(name)}-", f"{project_of(name)}_")
    names = [each for listing in listings for each in run("docker", *listing).split()]
    return [each for each in names if each.startswith(prefixes)]


def project_of(name):
    return f"weft-{name}"


@contextlib.contextmanager
def fresh_name(weft):
    name = f"test-{uuid.uuid4().hex[:8]}"
    try:
        yield name
    finally:
        run(weft.path, "down", "--name", name, status=None)


class Project:
    """What `weft compose` prints, in the hands of one version of Compose."""

    def __init__(self, weft, compose, name, *arguments):
        self.name = name
        path = weft.folder / f"{name}.yaml"
        path.write_text(weft("compose", *arguments, "--name", name).stdout)
        self.command = (*compose, "--project-name", project_of(name), "--file", path)

    def __call__(self, *arguments, **options):
        return run(*self.command, *arguments, **options)

    def exec(self, service, *command, **options):
        return self("exec", "-T", service, *command, **options)

    def is_ready(self):
        control = containers(self.name, "weft.role=control")
        return control and succeeds("docker", "exec", *control, "weft", "status")

    def up(self):
        self("up", "--detach")
        eventually(self.is_ready)
