"""A Python program under perftop and under py-spy, both at 999 Hz."""

import contextlib
import os
import shutil
import time
from dataclasses import dataclass

from benchmarks import ATTACH_SETTLE_S, HERE, Settings, in_turns
from processes import BenchError, gated_target, running
from table import print_heading, print_row

TARGET = ["/usr/bin/python3", str(HERE.parent / "workloads/runtimes/python_cases.py"), "fixed", "1"]
ROUNDS_IN_A_PAIR = 3


@dataclass(frozen=True)
class Run:
    elapsed_ms: float
    cpu_percent: float


def watch(command: list[str]) -> Run:
    """The target's work by its own clock, and the tool's CPU time meanwhile."""
    with gated_target(TARGET) as target, contextlib.ExitStack() as stack:
        tools = [stack.enter_context(running([*command, "-p", str(target.pid)]))] if command else []
        time.sleep(2 * ATTACH_SETTLE_S * len(tools))
        before = sum(tool.cpu_seconds() for tool in tools)
        target.release()
        elapsed_ns = int(target.wait_for("elapsed_ns"))
        used = sum(tool.cpu_seconds() for tool in tools) - before
    return Run(elapsed_ns / 1e6, 100 * used * 1e9 / elapsed_ns)


def python(settings: Settings) -> None:
    """A Python program's slowdown and the tool's own CPU, beside py-spy"""
    py_spy = os.environ.get("PY_SPY") or shutil.which("py-spy")
    if not py_spy:
        raise BenchError("it needs py-spy, from conda-forge or PyPI, on the PATH or in $PY_SPY")
    print_heading("A Python program (py-spy: record --nonblocking)", "first", "second")
    ways: list[list[str]] = [
        [], settings.dashboard(),
        [py_spy, "record", "--nonblocking", "-r", "999", "-f", "raw", "-o", "py-spy.txt"]]
    alone, ours, theirs = in_turns(ROUNDS_IN_A_PAIR * settings.pairs, ways, watch)
    times = [[run.elapsed_ms for run in runs] for runs in (alone, ours, theirs)]
    print_row("run time: perftop, alone", "ms", times[1], times[0], 1.03)
    print_row("run time: py-spy, alone", "ms", times[2], times[0])
    print_row("own CPU: perftop, py-spy", "%", [run.cpu_percent for run in ours],
              [run.cpu_percent for run in theirs], 1 / 2)
