"""The dependency script, against stand-in package managers, and the check of includes."""

import shutil

import pytest

from harness import ROOT

pytestmark = pytest.mark.packaging

# For each manager: the program that it is asked through, and its name for libpfm4.
MANAGERS = {"apt-get": ("dpkg-query", "libpfm4-dev"), "dnf": ("rpm", "libpfm-devel"),
            "pacman": ("pacman", "libpfm")}


@pytest.fixture
def install_deps(spawn, workdir):
    """Runs the script with only the given stand-ins, and a few basic tools, on its PATH."""
    def run(stand_ins, *arguments, status=0):
        for tool in ("awk", "cat", "env", "grep"):
            (workdir / tool).symlink_to(shutil.which(tool))
        for name, body in stand_ins.items():
            (workdir / name).write_text(f"#!/bin/sh\n{body}\n")
            (workdir / name).chmod(0o755)
        return spawn.run(ROOT / "contrib/install-deps", *arguments, env={"PATH": workdir},
                         status=status)

    return run


def system(manager, missing, uid=0, offered=True):
    """Stand-ins that print what they are asked to install, and lack one package."""
    query = f'case "$* " in *" {missing} ") exit 1;; esac; echo installed; exit'
    stand_ins = {"id": f"echo {uid}", MANAGERS[manager][0]: query}
    offer = 'echo "Candidate: 1"; exit' if offered else "exit 1"
    stand_ins["apt-cache"] = offer
    stand_ins[manager] = f"""case $1 in -T) {query};; -Si|-q) {offer};; esac
                             echo "{manager} $*" """
    return stand_ins


@pytest.mark.parametrize("manager", MANAGERS)
def test_only_missing_packages_are_announced_and_installed(install_deps, manager):
    package = MANAGERS[manager][1]
    result = install_deps(system(manager, package))
    assert result.stderr == f"install-deps: installing with {manager}: {package}\n"
    command = result.stdout.splitlines()[-1].split()
    assert (command[0], command[-1]) == (manager, package)
    assert "gcc" not in command


@pytest.mark.parametrize("manager", MANAGERS)
def test_an_optional_package_that_is_not_offered_is_left_out(install_deps, manager):
    package = MANAGERS[manager][1]
    result = install_deps(system(manager, package, uid=1000, offered=False))
    assert result.stdout == "" and f"{manager} has no {package}" in result.stderr


def test_a_node_from_elsewhere_is_left_alone(install_deps):
    stand_ins = {**system("apt-get", "npm"), "npm": "", "node": ""}
    result = install_deps(stand_ins, "test")
    assert result.stdout + result.stderr == ""


def test_beside_gcc_multilib_the_lab_does_without_the_cross_gcc(install_deps):
    stand_ins = {**system("apt-get", "gcc-aarch64-linux-gnu"), "gcc": "echo 12"}
    packages = install_deps(stand_ins, "--list", "lab").stdout.split()
    assert "gcc-aarch64-linux-gnu" not in packages
    assert {"clang", "binutils-aarch64-linux-gnu", "libgcc-12-dev-arm64-cross"} <= set(packages)


def test_nothing_is_run_when_nothing_is_missing(install_deps):
    result = install_deps(system("apt-get", "nothing"), "build", "test", "lab", "lint")
    assert result.stdout + result.stderr == ""


def test_an_ordinary_user_installs_through_sudo(install_deps):
    result = install_deps({**system("dnf", "gcc", uid=1000), "sudo": 'echo "sudo $*"'})
    assert result.stdout.startswith("sudo dnf install")


def test_without_sudo_it_names_the_packages(install_deps):
    result = install_deps(system("dnf", "gcc", uid=1000), status=1)
    assert (result.stdout, result.stderr.split()[-1]) == ("", "gcc")


def test_an_unknown_group_is_refused(install_deps):
    assert "no such group: tset" in install_deps(system("dnf", "gcc"), "tset", status=1).stderr


@pytest.mark.parametrize("path, line, fault", [
    ("src/report/a.c", '#include "model/snapshot.h"', ""),
    ("src/app/a.c", '#include "ui/ui.h"', ""),
    ("src/model/a.c", '#include "kernel/kernel.h"', "model may not include kernel/kernel.h"),
    ("src/model/a.c", "#include <kernel/kernel.h>", "model may not include kernel/kernel.h"),
    ("ui/a.c", '#include "src/collect/session.h"', "ui may not include"),
    ("src/base/a.h", '#include "../app/a.h"', "with its layer first"),
    ("src/app/a.c", "#include <ncursesw/curses.h>", "only ui may use ncurses"),
    ("src/collect/a.c", "syscall(SYS_perf_event_open);", "only kernel may use"),
    ("src/extra/a.c", "", "not in any layer"),
])
def test_includes_must_point_one_way(spawn, workdir, path, line, fault):
    (workdir / path).parent.mkdir(parents=True)
    (workdir / path).write_text(f"{line}\n")
    assert fault in spawn.run(ROOT / "tests/lint/layers", status=1 if fault else 0).stderr
