"""How fast the machine is at the moment.

A virtual CPU that shares its core with other guests changes speed by a third from one tenth of a
second to the next, which hides a slowdown of a few percent. A small, fixed job that is timed in
between the target's own work changes speed with it.
"""

import os
import statistics
import time
from itertools import cycle

PAUSE_S = 0.004
WARM_UP_TRIPS = 8
TIMED_TRIPS = 30


def _pass_bytes(pipe: tuple[int, int], trips: int) -> int:
    """Returns the CPU time that it took."""
    began = time.thread_time_ns()
    for _ in range(trips):
        os.write(pipe[1], b".")
        os.read(pipe[0], 1)
    return time.thread_time_ns() - began


def mean_speed(seconds: float) -> float:
    """Over the next so many seconds and all CPUs, in a unit of its own."""
    cpus = os.sched_getaffinity(0)
    pipe = os.pipe()
    speeds = []
    end = time.monotonic() + seconds
    try:
        for cpu in cycle(cpus):
            os.sched_setaffinity(0, [cpu])
            time.sleep(PAUSE_S)
            _pass_bytes(pipe, WARM_UP_TRIPS)
            speeds.append(1 / max(_pass_bytes(pipe, TIMED_TRIPS), 1))
            if time.monotonic() > end:
                break
    finally:
        os.sched_setaffinity(0, cpus)
        for descriptor in pipe:
            os.close(descriptor)
    return statistics.fmean(speeds)
