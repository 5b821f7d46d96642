"""Makes what Weft's image is built from, without a registry and without compiling a second time.

The two images stay in Docker between runs. `docker rmi` them to start afresh.
"""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import ROOT
from processes import HAS_NAMESPACES, succeeds

# Stands in for debian:12-slim.
BASE = "localhost/weft-test-base"
# The same with the build's packages, which install several times faster outside a container.
BUILDER = "localhost/weft-test-builder"

# The one part of build/ that .dockerignore lets through.
SEED = ROOT / "build/image-ccache"
LOCALE = ("LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")


def require_engine():
    if not HAS_NAMESPACES:
        pytest.skip("debootstrap needs root with privileges")
    if not (shutil.which("docker") and succeeds("docker", "version")):
        pytest.skip("no Docker engine answers")


def exists(image):
    return succeeds("docker", "image", "inspect", image)


def import_folder(root, image, variables=()):
    unwanted = ("var/cache/apt/*", "var/lib/apt/lists/*", "usr/share/doc", "usr/share/locale")
    pack = ["tar", "-c", "-C", root, *(f"--exclude=./{path}" for path in unwanted), "."]
    changes = ['--change=ENV {}="{}"'.format(*each.split("=", 1)) for each in variables]
    with subprocess.Popen(pack, stdout=subprocess.PIPE) as tar:
        subprocess.run(["docker", "import", *changes, "-", image], stdin=tar.stdout, check=True)
    assert tar.returncode == 0


def same_compilation():
    """ccache hashes the paths and the locale, so the builder must have this machine's."""
    # Python may have added LC_CTYPE to `os.environ`.
    variables = Path("/proc/self/environ").read_text().split("\0")
    locale = [each for each in variables if each.partition("=")[0] in LOCALE]
    return [f"SOURCE_DIR={ROOT}", f"CCACHE_DIR={SEED}", *locale]


def match_headers(root):
    """A security update on one side alone changes pthread.h, and then nothing hits the cache."""
    query = ("dpkg-query", f"--admindir={root}/var/lib/dpkg", "-W", "-f=${Package}\n")
    packages = subprocess.check_output(query, text=True).split()
    # It fails for those that this machine lacks, and lists the rest.
    listing = ("dpkg-query", "--listfiles", *packages)
    files = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
    for header in map(Path, files.splitlines()):
        if header.is_relative_to("/usr/include") and header.is_file() and not header.is_symlink():
            copy = root / header.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(header, copy)


def make_bases():
    if exists(BASE) and exists(BUILDER):
        return
    # A /tmp that is mounted nodev or noexec will not do.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        root = Path(folder) / "root"
        # Its mounts end with it, however it ends.
        debootstrap = ("unshare", "--mount", "debootstrap", "--variant=minbase")
        subprocess.run([*debootstrap, "bookworm", root], check=True)
        (root / "etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
        (root / "etc/apt/apt.conf.d/no-languages").write_text('Acquire::Languages "none";\n')
        (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        (root / "usr/sbin/policy-rc.d").chmod(0o755)
        import_folder(root, BASE)

        shutil.copy(ROOT / "scripts/setup.sh", root / "tmp")
        install = 'source /tmp/setup.sh && TMPDIR=/tmp install_missing "${BUILD_PACKAGES[@]}"'
        subprocess.run(["chroot", root, "bash", "-c", install], check=True)
        match_headers(root)
        import_folder(root, BUILDER, same_compilation())


@contextlib.contextmanager
def seeded_cache():
    cache = subprocess.check_output(["ccache", "--get-config", "cache_dir"], text=True).strip()
    shutil.copytree(cache, SEED, ignore=shutil.ignore_patterns("stats", "tmp"), dirs_exist_ok=True)
    try:
        yield
    finally:
        shutil.rmtree(SEED)
