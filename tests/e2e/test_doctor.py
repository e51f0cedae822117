"""--doctor, and the message for each way of being refused."""

import os
import resource
import shutil
from pathlib import Path

import pytest

from harness import users, wait_until

pytestmark = pytest.mark.quick

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


def finding(text, topic):
    return next(line for line in text.splitlines() if line.startswith(topic + " "))


@pytest.fixture
def nobody(workload):
    """A second user, beside root, who may use perf events."""
    if users.perf_denial(users.unprivileged(), workload("perf_probe")):
        pytest.skip("perf events are denied to ordinary users")
    return users.unprivileged()


@pytest.mark.both_users
def test_the_doctor_reports_this_machine(perftop, user):
    text = perftop.run("--doctor").stdout
    level = int(PARANOID.read_text())
    assert os.uname().release in finding(text, "Kernel")
    assert f" {level}: " in finding(text, "perf_event_paranoid")
    assert f"uid {user.uid}" in finding(text, "Capabilities")
    assert ("user mode only" in finding(text, "Kernel mode")) == (level > 1 and not user.is_root)


@pytest.mark.no_perf_events
def test_a_seccomp_filter_is_named_alike_everywhere(perftop, spawn, workload):
    def confined(*arguments, status):
        return spawn.run(workload("no_perf"), perftop.path, *arguments, status=status)

    cause = "a seccomp filter blocks perf_event_open"
    assert f"{cause}; start the container" in confined("--", "true", status=125).stderr
    assert cause in finding(confined("--doctor", status=None).stdout, "Perf events")
    assert f"[unavailable: {cause}]" in confined("--list", "task-clock", status=0).stdout


@pytest.mark.root
def test_another_users_process(perftop, spawn, nobody):
    target = spawn("sleep", 1000)
    result = perftop.run("-b", "-p", target.pid, user=nobody, status=125)
    assert f"process {target.pid} belongs to another user (uid 0); run perftop as" in result.stderr


@pytest.mark.root
def test_a_setuid_program(perftop, spawn, test_dir, nobody):
    program = Path(shutil.copy(shutil.which("cat"), test_dir / "cat"))
    os.chown(program, nobody.uid - 1, nobody.gid)
    program.chmod(0o4755)
    target = spawn(program, user=nobody)
    target.send("running\n")
    target.wait_for("running")
    if f"\t{nobody.uid - 1}\t" not in Path(f"/proc/{target.pid}/status").read_text():
        pytest.skip("setuid has no effect here")
    result = perftop.run("-b", "-p", target.pid, user=nobody, status=125)
    assert "is a setuid or setgid program" in result.stderr


def test_no_such_process(perftop):
    unused = int(Path("/proc/sys/kernel/pid_max").read_text()) - 1
    wait_until(lambda: not os.path.exists(f"/proc/{unused}"))
    assert "no such process" in perftop.run("-b", "-p", unused, status=125).stderr


def test_few_descriptors_are_named(perftop):
    limits = {resource.RLIMIT_NOFILE: 64}
    text = perftop.run("--doctor", limits=limits).stdout
    assert "limited  the hard limit is 64" in finding(text, "File descriptors")


@pytest.mark.unprivileged
def test_user_mode_figures_are_labelled(perftop):
    if int(PARANOID.read_text()) < 2:
        pytest.skip("kernel mode is allowed here")
    result = perftop.json("--summary", "-e", "task-clock,cs,faults,faults:k", "--", "true")
    events = result.summary["events"]
    assert [event["user_only"] for event in events[:3]] == [False, False, True]
    assert (events[3]["status"], events[3]["count"]) == ("denied", None)
    assert "user mode only" in result.stderr
