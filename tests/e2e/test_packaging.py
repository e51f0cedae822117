"""Installing, packaging and building elsewhere: each result must do the program's main job."""

import os
import shutil
import subprocess
import tarfile

import pytest

from harness import ROOT
from harness.lab import SCRIPTS

pytestmark = pytest.mark.packaging

INSTALLED = {"bin/perftop", "include/perftop.h", "share/man/man1/perftop.1",
             "share/bash-completion/completions/perftop", "share/zsh/site-functions/_perftop",
             "share/fish/vendor_completions.d/perftop.fish", "share/doc/perftop/README.md"}
BUILD_TIMEOUT_S = 1800
QUICK_BUILD = ["CFLAGS=-O0", "CPPFLAGS=", "WERROR=1"]


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def make(spawn):
    def run(directory, *arguments, **options):
        return spawn.run("make", "-s", "-C", directory, f"-j{os.cpu_count()}", *arguments,
                         timeout=BUILD_TIMEOUT_S, **options)

    return run


@pytest.fixture
def unpacked(make, workdir):
    """The source tree as `make dist` ships it."""
    make(ROOT, "dist", f"BUILD={workdir}")
    (archive,) = workdir.glob("perftop-*.tar.gz")
    subprocess.run(["tar", "-xf", archive, "-C", workdir], check=True)
    return workdir / archive.name.removesuffix(".tar.gz")


@pytest.fixture
def check_main_job(perftop, workload, tmux):
    def check(path):
        perftop.path = path
        summary = perftop.json("--summary", "--", workload("split"), 1000).summary
        assert summary.symbol("heavy")["self_percent"] == pytest.approx(75, abs=5)
        tmux.start(path, "--", workload("split"), 0).wait_for("heavy")
        tmux.keys("q")
        assert tmux.wait_for_exit() == 0

    return check


def test_a_clone_builds_with_clang_installs_and_uninstalls(make, spawn, workdir, check_main_job):
    need("git", "clang")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    (workdir / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    spawn.run("git", "clone", "-q", ROOT.as_uri(), "clone")
    stage = workdir / "a stage"
    settings = ["CC=clang", *QUICK_BUILD, "PREFIX=/opt/tools", f"DESTDIR={stage}"]

    make(workdir / "clone", "install", *settings)
    installed = files_under(stage / "opt/tools")
    assert installed >= INSTALLED
    assert {f"share/doc/perftop/docs/{page}" for page in files_under(workdir / "clone/docs")} \
        <= installed
    assert len(files_under(stage)) == len(installed)
    assert spawn.run("git", "-C", "clone", "status", "--porcelain").stdout == ""

    make(workdir / "clone", "clean")
    check_main_job(stage / "opt/tools/bin/perftop")
    make(workdir / "clone", "uninstall", *settings)
    assert files_under(stage) == set()


def test_the_debian_package_passes_lintian_and_works(make, spawn, unpacked, check_main_job):
    need("dh", "lintian")
    make(unpacked, "deb")
    (package,) = unpacked.glob("build/perftop_*.deb")
    spawn.run("lintian", "--allow-root", "--fail-on", "error,warning", package)
    depends = spawn.run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libpfm4" in depends and "libcapstone" in depends

    root = unpacked.parent / "root"
    spawn.run("dpkg-deb", "--extract", package, root)
    version = unpacked.name.removeprefix("perftop-")
    shutil.rmtree(unpacked)
    assert (root / "usr/share/man/man1/perftop.1.gz").exists()
    assert version in spawn.run(root / "usr/bin/perftop", "--version").stdout
    check_main_job(root / "usr/bin/perftop")


def test_clang_builds_for_arm64(lab):
    need("clang")
    subprocess.run([SCRIPTS / "run", "--make", "BUILD=build/lab-clang", *QUICK_BUILD,
                    f"CC={SCRIPTS}/cc --clang"], check=True)
    shutil.copy(ROOT / "build/lab-clang/perftop", lab.directory)
    loop = lab.workload("exact_loop")
    summary = lab.run(f"./perftop --format json --summary -- {loop} 200000000", shift=1).summary
    assert summary["metrics"]["ipc"] == pytest.approx(0.5, abs=0.02)


def test_the_source_archive_is_reproducible(make, workdir):
    archives = []
    for name in ("first", "second"):
        make(ROOT, "dist", f"BUILD={workdir / name}")
        archives += (workdir / name).glob("*.tar.gz")
    assert archives[0].read_bytes() == archives[1].read_bytes()
    with tarfile.open(archives[0]) as archive:
        assert not [name for name in archive.getnames() if name.endswith((".o", ".pyc"))]


def test_make_names_missing_libraries(make, unpacked, workdir):
    result = make(unpacked, status=2, env={"PKG_CONFIG_LIBDIR": workdir})
    assert all(word in result.stderr for word in ("ncursesw", "libdw", "contrib/install-deps"))
    assert not list(unpacked.rglob("*.o"))


def test_make_rebuilds_only_when_the_flags_change(make, unpacked):
    def built_at(flags):
        make(unpacked, "build/src/base/vec.o", f"CFLAGS={flags}")
        return (unpacked / "build/src/base/vec.o").stat().st_mtime_ns

    first = built_at("-O1")
    assert built_at("-O1") == first
    assert built_at("-O2") != first
