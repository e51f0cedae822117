"""Opening a large perf.data file with DWARF stacks, beside perf report."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import Settings, in_turns, workload
from processes import BenchError
from table import print_heading, print_row

LARGE_MB = 500
SMALL_MB = 125
STACK_DEPTH = 20


@dataclass(frozen=True)
class Opening:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def environment() -> dict[str, str]:
    """perf's cache goes in the scratch folder, and neither tool downloads anything."""
    return {"PATH": os.environ["PATH"], "HOME": os.getcwd()}


def record(megabytes: int) -> Path:
    """With perf's default copies of 8 KiB. It ends the workload once the file is large enough."""
    path = Path(f"{megabytes}.data")
    subprocess.run(["perf", "record", "--no-bpf-event", "-e", "cpu-clock", "-F", "20000",
                    "--call-graph", "dwarf", "-m", "8M", "--max-size", f"{megabytes}M", "-o", path,
                    "--", workload("callers"), "recursion", "120000", str(STACK_DEPTH)],
                   env=environment(), capture_output=True, check=False)
    if not path.exists() or path.stat().st_size < megabytes << 20:
        raise BenchError(f"perf record did not write {megabytes} MB")
    return path


def open_with(command: list[str]) -> Opening:
    with open("report", "w+") as report:
        start = time.monotonic()
        with subprocess.Popen(command, env=environment(), stdout=report,
                              stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        report.seek(0)
        if status or "recurse" not in report.read():
            raise BenchError(f"{' '.join(command)} did not show the workload's callers")
    return Opening(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_openings(values: list[Opening], baselines: list[Opening], time_limit: float,
                   memory_limit: float) -> None:
    print_row("time", "s", [each.seconds for each in values],
              [each.seconds for each in baselines], time_limit)
    print_row("CPU time", "s", [each.cpu_seconds for each in values],
              [each.cpu_seconds for each in baselines])
    print_row("peak memory", "MB", [each.peak_mb for each in values],
              [each.peak_mb for each in baselines], memory_limit)


def import_perf_data(settings: Settings) -> None:
    """Time and memory to open 500 MB of perf.data, and their growth with the file"""
    large, small = record(LARGE_MB), record(SMALL_MB)
    growth = large.stat().st_size / small.stat().st_size
    ours_small, ours, theirs = in_turns(settings.pairs, [
        [str(settings.perftop), "--summary", str(small)],
        [str(settings.perftop), "--summary", str(large)],
        ["perf", "report", "--stdio", "--no-inline", "-i", str(large)]], open_with)
    print_heading(f"perf.data of {large.stat().st_size >> 20} MB with DWARF stacks", "perftop",
                  "perf report")
    print_openings(ours, theirs, 1 / 3, 1 / 4)
    print_heading("The same, beside a smaller file", f"{large.stat().st_size >> 20} MB",
                  f"{small.stat().st_size >> 20} MB")
    print_openings(ours, ours_small, growth, growth)
    large.unlink()
    small.unlink()


BENCHMARKS: dict[str, Callable[[Settings], None]] = {"import": import_perf_data}
