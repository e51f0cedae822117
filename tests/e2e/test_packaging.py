"""Installing, packaging and building elsewhere: each result must do the program's main job."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, UNTHINNED
from harness.lab import SCRIPTS
from harness.symbols import user_shares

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
        summary = perftop.json("--summary", *UNTHINNED, "--", workload("split"), 1000).summary
        assert user_shares(summary)["heavy"] == pytest.approx(75, abs=5)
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
    make(unpacked, "deb", env={"DEB_BUILD_OPTIONS": "noopt"})
    (package,) = unpacked.glob("build/perftop_*.deb")
    spawn.run("lintian", "--allow-root", "--fail-on", "error,warning", package)
    depends = spawn.run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libpfm4" in depends and "libcapstone" in depends
    assert "libiberty (= " in spawn.run("dpkg-deb", "--field", package, "Built-Using").stdout

    root = unpacked.parent / "root"
    spawn.run("dpkg-deb", "--extract", package, root)
    version = unpacked.name.removeprefix("perftop-")
    shutil.rmtree(unpacked)
    assert (root / "usr/share/man/man1/perftop.1.gz").exists()
    assert "common-licenses/LGPL-2.1" in (root / "usr/share/doc/perftop/copyright").read_text()
    assert version in spawn.run(root / "usr/bin/perftop", "--version").stdout
    check_main_job(root / "usr/bin/perftop")


@pytest.fixture
def relink(make, workdir):
    """Runs make on a copy of the objects under test, so that it has little to do but link."""
    built = Path(os.environ.get("PERFTOP", ROOT / "build/perftop")).resolve().parent
    if not (built / "flags").exists():
        pytest.skip("$PERFTOP is not in a build folder")
    copy = workdir / "build"
    shutil.copytree(built / "src", copy / "src")
    shutil.copytree(built / "ui", copy / "ui")
    (copy / "flags").touch()

    def run(*arguments):
        # --old-file keeps the objects, whichever flags made them.
        return make(ROOT, f"BUILD={copy}", f"--old-file={copy}/flags", *arguments)

    return run


@pytest.mark.root
def test_the_static_program_works_in_an_empty_root(relink, spawn, workdir, workload, tmux):
    if spawn.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("namespaces cannot be created here")
    relink(workdir / "build/static/perftop")
    notices = (workdir / "build/static/NOTICES").read_text()
    assert all(f"==== {name} " in notices for name in ("glibc", "elfutils", "libiberty", "ncurses"))
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices and "no licence text" not in notices

    for folder in ("proc", "sys", "dev"):
        (workdir / "root" / folder).mkdir(parents=True)
    shutil.copy(workdir / "build/static/perftop", workdir / "root")
    shutil.copy(workload("split", "-static"), workdir / "root/split")
    inside = ["unshare", "--mount", "sh", "-ec", """
        for folder in proc sys dev; do mount --rbind /$folder root/$folder; done
        exec chroot root /perftop "$@" """, "sh"]
    report = spawn.run(*inside, "--summary", "--format", "json", "-F", 9999, *UNTHINNED,
                       "--", "/split", 500)
    assert user_shares(json.loads(report.stdout))["heavy"] == pytest.approx(75, abs=5)
    assert "without libdebuginfod" in spawn.run(*inside, "--doctor").stdout
    tmux.start(*inside, "--", "/split", 0).wait_for("heavy")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0


def test_it_works_without_any_optional_library(relink, perftop, workdir, check_main_job):
    libraries = sorted(path.stem for path in (ROOT / "src/absent").glob("*.c"))
    assert "Built without" in relink(f"WITHOUT={' '.join(libraries)}").stdout
    check_main_job(workdir / "build/perftop")
    doctor = perftop.run("--doctor").stdout
    assert all(f"built without {library}, so" in doctor for library in libraries)
    assert "without libevent" in perftop.run("--listen", 0, "--", "true", status=125).stderr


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
