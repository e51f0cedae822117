"""Measuring one region: --start-paused, SIGUSR1 and SIGUSR2, --control and perftop.h."""

import os
import select
import signal
import subprocess

import pytest

from harness import PATIENCE_S, ROOT

# Touches as many fresh pages as each line of its input says.
TOUCH = """
import mmap, sys
print("ready", flush=True)
for line in sys.stdin:
    size = int(line) * mmap.PAGESIZE
    with mmap.mmap(-1, size) as memory:
        for offset in range(0, size, mmap.PAGESIZE):
            memory[offset] = 1
    print("touched", flush=True)
"""


@pytest.fixture
def target(spawn):
    process = spawn("/usr/bin/python3", "-c", TOUCH)
    process.wait_for("ready")
    return process


def touch(target, pages):
    target.send(f"{pages}\n")
    target.wait_for("touched")


@pytest.fixture(params=["fd", "fifo"])
def controlled(request, perftop, target, workdir):
    """A paused perftop, and a function that sends it a command and returns the answer."""
    for name in ("ctl", "ack"):
        os.mkfifo(workdir / name)
    control, ack = fds = [os.open(workdir / name, os.O_RDWR) for name in ("ctl", "ack")]
    spec, shared = (f"fd:{control},{ack}", fds) if request.param == "fd" else ("fifo:ctl,ack", [])
    watcher = perftop.start("--format", "json", "--summary", "--start-paused", "--control", spec,
                            "-p", target.pid, pass_fds=shared)

    def ask(command):
        os.write(control, command)
        assert select.select([ack], [], [], PATIENCE_S)[0], watcher.stderr_text
        return os.read(ack, 100)

    yield watcher, ask
    for fd in fds:
        os.close(fd)


@pytest.mark.quick
def test_perfs_protocol_brackets_a_region(controlled, target):
    watcher, ask = controlled
    assert ask(b"nonsense\nping\n") == b"ack\n\0"
    for enable, disable in ((b"enable\n", b"disable\n"), (b"enable\n\0", b"disable")):
        touch(target, 5000)
        assert ask(enable) == b"ack\n\0"
        touch(target, 1000)
        assert ask(disable) == b"ack\n\0"
    assert ask(b"enable cycles\n") == b"ack\n\0"
    touch(target, 5000)
    assert ask(b"stop\n") == b"ack\n\0"
    result = watcher.finish()
    assert result.summary.count("page-faults") == pytest.approx(2000, abs=30)
    assert "had no effect" in result.stderr


def test_signals_start_and_stop(controlled, target):
    watcher, ask = controlled
    ask(b"ping\n")
    for number, pages in ((signal.SIGUSR1, 1000), (signal.SIGUSR2, 5000)):
        watcher.send_signal(number)
        ask(b"ping\n")
        ask(b"ping\n")
        touch(target, pages)
    watcher.terminate()
    assert watcher.finish().summary.count("page-faults") == pytest.approx(1000, abs=30)


@pytest.mark.parametrize("spec, wanted", [("fd:3", "not open"), ("fd:x", "bad descriptor"),
                                          ("fifo:absent", "mkfifo"), ("fifo:/", "not a FIFO"),
                                          ("3,4", "fd:CTL")])
def test_a_bad_channel_is_refused(perftop, spec, wanted):
    assert wanted in perftop.run("--control", spec, "true", status=125).stderr


@pytest.mark.quick
@pytest.mark.both_users
def test_the_header_brackets_a_region(perftop, workload):
    result = perftop.json("--start-paused", "--", workload("region"), 3000)
    assert "acknowledged 2" in result.stderr
    assert result.summary.count("page-faults") == pytest.approx(3000, abs=10)


def test_the_header_does_nothing_without_perftop(perftop, spawn, workload):
    region = workload("region")
    assert spawn.run(region).stdout == "acknowledged 0\n"
    assert spawn.run(region, env={"PERFTOP_CONTROL": "1:1"}).stdout == "acknowledged 0\n"
    assert "acknowledged 0" in perftop.run("--", region).stderr


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11",
                                      "gcc -xc -DPERFTOP_DISABLE"])
def test_the_header_is_clean_c_and_cpp(compiler):
    source = '#include "perftop.h"\nint main(void) { return perftop_start() + perftop_stop(); }\n'
    done = subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Wconversion",
                           "-fsyntax-only", "-I", ROOT / "contrib", "-"], input=source, text=True,
                          capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_bracketed_loop_is_exact(lab):
    region = lab.workload("region")
    result = lab.run(f"perftop --format json --summary --start-paused -- {region} 0 100000000")
    assert result.summary.count("instructions") == pytest.approx(100e6, rel=0.01)


@pytest.mark.both_users
def test_kernel_time_outside_a_region_is_not_its_own(perftop, workload):
    summary = perftop.json("--summary", "--start-paused", "-e", "user_time,system_time", "--",
                           workload("region", "-DPAGES_OUTSIDE=100000"), 0, 200000000).summary
    user, system = summary.count("user_time"), summary.count("system_time")
    if summary["sampling"]["user_only"]:
        assert (user, system) == (None, None)
        assert any("partly paused" in notice for notice in summary["notices"])
    else:
        assert user > 4 * system
