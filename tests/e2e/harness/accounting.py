"""The kernel's own accounts of a process, which owe nothing to perf events: truth from outside.

    before = usage_of_threads(pid)         # by tid; usage_of_process(pid) includes exited threads
    assert milliseconds(summary.count("task-clock")) == task_clock(600)    # a fixture
"""

import ctypes
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from . import wait_until

TICK_MS = 1000 / os.sysconf("SC_CLK_TCK")
# A workload starts up, and looks at its CPU clock only between rounds of work.
OVERSHOOT_MS = 15


def descriptors(pid):
    """Its open descriptors, less one for each file of the kernel's that it keeps between ticks."""
    folder = Path(f"/proc/{pid}/fd")
    names = [os.path.realpath(fd) for fd in folder.iterdir()]
    kept = {name for name in names
            if name.startswith(("/proc/", "/sys/")) and os.path.isfile(name)}
    return len(names) - len(kept)


def milliseconds(nanoseconds):
    return nanoseconds / 1e6


@dataclass(eq=False)
class Between:
    """Equal to any number in a closed range, as pytest.approx is."""

    low: float
    high: float

    def __eq__(self, number):
        return self.low <= number <= self.high


def _stolen_ms():
    """The time of all CPUs that has gone to interrupts and to the hypervisor."""
    irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[6:9])
    return (irq + softirq + steal) * TICK_MS


class TaskClock:
    """What task-clock may read, in ms, for work that took so much by the thread's CPU clock.

    task-clock runs for as long as a thread is on a CPU. The CPU clock leaves out what a hypervisor
    steals meanwhile, and on some kernels interrupts, so the most that they can differ by is what
    the machine has lost in those ways since the test began.
    """

    def __init__(self):
        self._stolen_before = _stolen_ms()

    def stolen_ms(self):
        return _stolen_ms() - self._stolen_before + TICK_MS

    def __call__(self, cpu_ms):
        return Between(0.98 * cpu_ms, cpu_ms + OVERSHOOT_MS + self.stolen_ms())


@dataclass
class Usage:
    cpu_ms: float
    faults: int
    switches: int = 0
    queued_ms: float = 0

    def __sub__(self, earlier):
        return Usage(*(now - then for now, then in zip(vars(self).values(),
                                                       vars(earlier).values())))


def _stat(directory):
    """The fields of `stat` from the state onwards."""
    return (directory / "stat").read_text().rpartition(")")[2].split()


def _faults(directory):
    fields = _stat(directory)
    return int(fields[7]) + int(fields[9])


def _threads(pid):
    return Path(f"/proc/{pid}/task").iterdir()


def usage_of_process(pid):
    """Its CPU time and faults, with those of its exited threads."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return Usage(milliseconds(time.clock_gettime_ns(clock.value)), _faults(Path(f"/proc/{pid}")))


def usage_of_threads(pid):
    def usage(thread):
        running_ns, queued_ns, _ = map(int, (thread / "schedstat").read_text().split())
        switches = re.findall(r"ctxt_switches:\s*(\d+)", (thread / "status").read_text())
        return Usage(milliseconds(running_ns), _faults(thread), sum(map(int, switches)),
                     milliseconds(queued_ns))

    return {int(thread.name): usage(thread) for thread in _threads(pid)}


def wait_until_asleep(pid):
    """A workload announces its gate a moment before it blocks there."""
    def asleep():
        try:
            return all(_stat(thread)[0] == "S" for thread in _threads(pid))
        except (FileNotFoundError, ProcessLookupError):
            return False

    wait_until(asleep, f"every thread of {pid} to sleep")
