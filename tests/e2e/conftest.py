"""Fixtures of the end-to-end tests: `/usr/bin/python3 -m pytest tests/e2e -k NAME`.

The program under test is $PERFTOP, or else build/perftop; build it first. A sanitizer's report
fails the test that caused it.

    @pytest.mark.both_users
    def test_split(perftop, workload):
        summary = perftop.json("--summary", "--", workload("split"), 1000).summary
        assert summary.symbol("heavy")["self_percent"] == pytest.approx(75, abs=4)

    perftop    runs the program                       harness/perftop.py, harness/report.py
    workload   compiles tests/workloads/*/NAME.c      harness/workloads.py
    spawn      starts a process that the test ends    harness/processes.py
    tmux       a terminal: keys in, screen out        harness/tmux.py
    lab        a guest with hardware counters         harness/lab.py
    task_clock what a CPU time may read as            harness/accounting.py
    workdir    an empty directory: the working directory and HOME of all that the test starts
    user       who all of the above run as            harness/users.py

`user` is whoever runs the tests, unless the test is marked `root`, `unprivileged` or
`both_users`; pytest.ini lists the markers. Use `workdir`, since an unprivileged user cannot reach
`tmp_path`. The `harness` package exports ROOT, UNTHINNED, wait_until and the report classes.
"""

import os
import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from harness import ROOT, users
from harness.accounting import TaskClock
from harness.lab import Lab, why_unavailable
from harness.perftop import Perftop, sanitizer_environment
from harness.processes import Spawner
from harness.tmux import Tmux
from harness.workloads import Workloads


def pytest_configure():
    os.environ["PATH"] += f"{os.pathsep}{ROOT}/build/tools"
    # No tool that a test runs may fetch debug files.
    os.environ.pop("DEBUGINFOD_URLS", None)
    # A run that is terminated still ends the processes that it started. And those must not
    # inherit the signals that a run in the background or under nohup ignores.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
            if signal.getsignal(number) == signal.SIG_IGN:
                signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc):
    for marker, kinds in (("both_users", ["root", "unprivileged"]), ("root", ["root"]),
                          ("unprivileged", ["unprivileged"])):
        if metafunc.definition.get_closest_marker(marker) and "user" in metafunc.fixturenames:
            metafunc.parametrize("user", kinds, indirect=True)
            return


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "lab" in item.fixturenames:
            item.add_marker(pytest.mark.lab)
        if "tmux" in item.fixturenames:
            item.add_marker(pytest.mark.threaded)


@pytest.fixture(scope="session")
def public_dir():
    """A directory that every user can read, which the checkout may not be."""
    with tempfile.TemporaryDirectory(prefix="perftop-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def binary(public_dir):
    """The path of the program under test."""
    built = Path(os.environ.get("PERFTOP", ROOT / "build/perftop"))
    if not built.is_file():
        pytest.fail(f"{built} is missing; run make", pytrace=False)
    return Path(shutil.copy(built, public_dir / "perftop"))


@pytest.fixture(scope="session")
def workload(public_dir):
    return Workloads(public_dir)


@pytest.fixture
def user(request):
    kind = getattr(request, "param", None)
    if kind == "root" and os.geteuid() != 0:
        pytest.skip("needs root")
    return users.unprivileged() if kind == "unprivileged" else users.current()


@pytest.fixture
def test_dir(public_dir):
    path = Path(tempfile.mkdtemp(dir=public_dir))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def workdir(test_dir, user):
    return user.make_directory(test_dir / "work")


@pytest.fixture
def spawn(test_dir, workdir, user):
    logs = user.make_directory(test_dir / "sanitizer")
    spawner = Spawner(user, workdir, sanitizer_environment(logs))
    yield spawner
    spawner.end_all()
    reports = [log.read_text(errors="replace") for log in logs.iterdir()]
    if any("SUMMARY:" in report or "runtime error" in report for report in reports):
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def perftop(request, binary, spawn, user, workload):
    if not request.node.get_closest_marker("no_perf_events"):
        denial = users.perf_denial(user, workload("perf_probe"))
        if denial:
            pytest.skip(f"perf events are denied to uid {user.uid}: {denial}")
    return Perftop(binary, spawn)


@pytest.fixture
def task_clock():
    return TaskClock()


def skip_unless_in_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture
def tmux(spawn, user, test_dir):
    if not shutil.which("tmux"):
        skip_unless_in_ci("needs tmux")
    terminal = Tmux(spawn, user.make_directory(test_dir / "tmux"))
    yield terminal
    terminal.close()


@pytest.fixture
def lab(test_dir):
    if reason := why_unavailable():
        skip_unless_in_ci(reason)
    return Lab(test_dir / "job")
