"""The benchmarks. Every tool samples at 999 Hz and refreshes once a second."""

import contextlib
import functools
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from processes import Tool, gated_target, running
from table import print_heading, print_row

HERE = Path(__file__).resolve().parent
SETTLE_S = 1.0
ATTACH_SETTLE_S = 0.4
KEY_LIMIT_MS = 50
SHORT_PROCESSES = 100_000

PERF_TOP = ["perf", "top", "-F", "999", "-d", "1"]
PERF_STAT_AND_RECORD = [["perf", "stat", "-I", "1000"],
                        ["perf", "record", "-F", "999", "-B", "-N", "--no-bpf-event"]]
MODES = ["-g", "--off-cpu"]

Way = TypeVar("Way")
Figure = TypeVar("Figure")


@dataclass(frozen=True)
class Settings:
    perftop: Path
    pairs: int
    window_s: int
    quick: bool
    runs: int

    def dashboard(self, *options: str) -> list[str]:
        return [str(self.perftop), "-F", "999", "-d", "1", *options]


@dataclass(frozen=True)
class Subject:
    """A target that runs for ever, and the name of its hot function."""

    command: list[str]
    symbol: str


@dataclass(frozen=True)
class Cost:
    first_symbols_s: float
    cpu_percent: float
    peak_mb: float


@functools.cache
def workload(name: str) -> str:
    [source] = HERE.parent.glob(f"workloads/*/{name}.c")
    subprocess.run(["cc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
                    source, "-o", name], check=True)
    return f"./{name}"


def one_thread() -> Subject:
    return Subject([workload("split"), "0"], "heavy")


def threads(count: int) -> Subject:
    return Subject([workload("many_threads"), str(count - 2), "1"], "busy_work")


def node() -> Subject:
    return Subject(["node", "--perf-basic-prof", str(HERE / "busy.js")], "hotScript")


def in_turns(rounds: int, ways: Sequence[Way],
             measure: Callable[[Way], Figure]) -> list[list[Figure]]:
    """Each way's figures. The order reverses every round, so that drift favours none."""
    figures: list[list[Figure]] = [[] for _ in ways]
    for turn in range(rounds):
        for index in sorted(range(len(ways)), reverse=turn % 2 == 1):
            figures[index].append(measure(ways[index]))
    return figures


def watch(settings: Settings, command: list[str], subject: Subject) -> Cost:
    with gated_target(subject.command) as target:
        target.release()
        with running([*command, "-p", str(target.pid)]) as tool:
            first_symbols_s = tool.seconds_until_shown(subject.symbol)
            # Half a refresh more, so that each second's edges fall between two of them.
            time.sleep(1.5 * SETTLE_S)
            used = [tool.cpu_seconds()]
            for _ in range(settings.window_s):
                time.sleep(1)
                used.append(tool.cpu_seconds())
            # The median leaves out a second in which a tool loads a symbol table.
            usual = statistics.median(after - before for before, after in zip(used, used[1:]))
            return Cost(first_symbols_s, 100 * usual, tool.megabytes("VmHWM"))


def print_costs(name: str, ours: list[Cost], theirs: list[Cost],
                limits: Sequence[float | None] = (None, None, None)) -> None:
    rows = (("time to first symbols", "s", "first_symbols_s"), ("own CPU", "%", "cpu_percent"),
            ("peak memory", "MB", "peak_mb"))
    for (title, unit, field), limit in zip(rows, limits):
        print_row(f"{name}: {title}", unit, [getattr(cost, field) for cost in ours],
                  [getattr(cost, field) for cost in theirs], limit)


def dashboard(settings: Settings) -> None:
    """Time to first symbols, own CPU and peak memory, beside perf top"""
    print_heading("The dashboard's own cost", "perftop", "perf top")
    # With --native-only, perftop names JavaScript as perf top does: from the map that node writes.
    for name, subject, options, cpu_limit in (
            ("1 thread", one_thread(), "", 3 / 4), ("2000 threads", threads(2000), "", 1 / 3),
            ("node", node(), "", 3 / 4), ("node --native-only", node(), "--native-only", 3 / 4)):
        ours, theirs = in_turns(settings.pairs, [settings.dashboard(*options.split()), PERF_TOP],
                                lambda command: watch(settings, command, subject))
        print_costs(name, ours, theirs, (1 / 4, cpu_limit, 1 / 3))


def elapsed_ms(command: list[str], watchers: list[list[str]]) -> float:
    """The time of the target's work, by its own clock, which leaves attaching out."""
    with gated_target(command) as target, contextlib.ExitStack() as stack:
        tools = [stack.enter_context(running([*watcher, "-p", str(target.pid)]))
                 for watcher in watchers]
        for tool in tools:
            tool.wait_until_attached()
        time.sleep(ATTACH_SETTLE_S)
        target.release()
        elapsed_ns = int(target.wait_for("elapsed_ns"))
        for tool in tools:
            tool.check_running()
    return elapsed_ns / 1e6


def slowdown(settings: Settings) -> None:
    """The target's slowdown: a CPU loop, pipe ping-pong, thread creation"""
    print_heading("The target's run time (perf: perf stat and perf record together)",
                  "first", "second")
    ways = [[], [settings.dashboard()], PERF_STAT_AND_RECORD,
            *([settings.dashboard(mode)] for mode in MODES)]
    # These runs are noisy, so there are more of them, and most of the shortest.
    for name, command, repeats, alone_limit, perf_limit in (
            ("CPU loop", [workload("steady_loop"), "400000000"], 7, 1.02, None),
            ("ping-pong", [workload("ping_pong"), "300000"], 2, None, 1.1),
            ("thread creation", [workload("create_threads"), "8000"], 7, None, 1.1)):
        alone, ours, theirs, *modes = in_turns(repeats * settings.pairs, ways,
                                               functools.partial(elapsed_ms, command))
        print_row(f"{name}: perftop, alone", "ms", ours, alone, alone_limit)
        print_row(f"{name}: perf, alone", "ms", theirs, alone)
        print_row(f"{name}: perftop, perf", "ms", ours, theirs, perf_limit)
        for mode, times in zip(MODES, modes):
            print_row(f"{name}: perftop {mode}, alone", "ms", times, alone)


def modes(settings: Settings) -> None:
    """What -g and --off-cpu add to perftop's own cost"""
    print_heading("The own cost of options, on one thread", "with", "without")
    commands = [settings.dashboard(), *(settings.dashboard(mode) for mode in MODES)]
    without, *others = in_turns(settings.pairs, commands,
                                lambda command: watch(settings, command, one_thread()))
    for mode, costs in zip(MODES, others):
        print_costs(mode, costs, without)


def scale(settings: Settings) -> None:
    """Growth from 500 to 5000 threads"""
    print_heading("Growth with the number of threads", "5000", "500")
    many, few = in_turns(settings.pairs, [threads(5000), threads(500)],
                         lambda subject: watch(settings, settings.dashboard(), subject))
    print_costs("threads", many, few, (10, 10, 10))


def latency(settings: Settings) -> None:
    """From a key to the screen's answer, at 5000 threads"""
    print_heading("A key's answer at 5000 threads", "perftop", "limit")
    subject = threads(5000)
    with gated_target(subject.command) as target:
        target.release()
        with running([*settings.dashboard(), "-p", str(target.pid)]) as tool:
            tool.seconds_until_shown(subject.symbol)
            time.sleep(SETTLE_S)
            for key, action in (("R", "reverse the sort"), ("t", "interval or total")):
                times = []
                for _ in range(8 * settings.pairs):
                    # Out of step with the refresh, so that some keys arrive during one.
                    time.sleep(0.13)
                    times.append(1000 * tool.seconds_to_answer(key))
                print_row(f"{action}: median", "ms", times, [KEY_LIMIT_MS] * len(times), 1)
                print_row(f"{action}: slowest", "ms", [max(times)], [KEY_LIMIT_MS], 1)


def lasting_descriptors(tool: Tool) -> int:
    """Less one for each of the kernel's files that perftop keeps open between ticks."""
    paths = tool.descriptors()
    return len(paths) - len({path for path in paths if path.startswith(("/proc/", "/sys/"))})


def churn(settings: Settings) -> None:
    """Memory and descriptors over 100,000 short processes"""
    print_heading(f"{SHORT_PROCESSES:,} short processes", "at the end", "earlier")
    with gated_target([workload("churn"), "0", str(SHORT_PROCESSES)]) as target:
        with running([*settings.dashboard(), "-p", str(target.pid)]) as tool:
            tool.wait_until_attached()
            time.sleep(SETTLE_S)
            descriptors = lasting_descriptors(tool)
            memory = [tool.megabytes("VmRSS")]
            finished = threading.Thread(target=target.wait_for, args=["done"], daemon=True)
            finished.start()
            target.release()
            while finished.is_alive():
                finished.join(0.2)
                memory.append(tool.megabytes("VmRSS"))
            time.sleep(3 * SETTLE_S)
            print_row("highest memory, against the first half", "MB",
                      [max(memory)], [max(memory[:len(memory) // 2])], 1.1)
            print_row("descriptors, against the start", "",
                      [lasting_descriptors(tool)], [descriptors], 1)


BENCHMARKS: dict[str, Callable[[Settings], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (dashboard, slowdown, modes, scale, latency, churn)
}
