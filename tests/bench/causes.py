"""How often the leading reading names a planted cause, with no flags.

Each cause is tried with --summary, and by attaching the dashboard at 80x24, where it has 3 s.
"""

import contextlib
import itertools
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import servers
from benchmarks import Settings, workload

SCREEN_LIMIT_S = 3.0
SCREEN_LOOK_S = 0.15
FIRST_SCREEN_S = 0.3
SLEEPERS_PER_CPU = 4
CPUS = sorted(os.sched_getaffinity(0))
LAYOUT = "  {:<18}{:>10}{:>10}{:>10}{:>8}"

STORM = 'for ((i = 0; i < {0}; i++)); do a=$(basename "/a/c$i"); a=$(sed s/c/d/ <<<"$a"); done'
HOT_ROW = """BEGIN;
UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;
SELECT pg_sleep(0.002);
END;
"""

# The command for a run of about so many seconds. None stands for the server that is running.
Command = Callable[[float], list[str]] | None


@dataclass(frozen=True)
class Cause:
    name: str
    right: str  # a pattern for the reading
    command: Command
    seconds: float  # of a summary's run
    side_by_side: int
    rival: bool = False  # a second copy runs on the same CPU


def planted(name: str, case: str, per_second: int = 1) -> Command:
    program = str(Path(workload(name)).resolve())
    return lambda seconds: [program, case, f"{seconds * per_second:g}"]


def build() -> Command:
    """Quick files beside one slow one, made again and again."""
    for name, count in [("slow", 200), *((f"quick{i}", 10) for i in range(4))]:
        Path(f"{name}.c").write_text("".join(
            f"int f{i}(int a) {{ for (int i = 0; i < a; i++) a ^= a * {i} + i; return a; }}\n"
            for i in range(count)))
    Path("Makefile").write_text(
        "FILES := slow quick0 quick1 quick2 quick3\n"
        "all: $(foreach n,$(shell seq $(ROUNDS)),$(addsuffix .$n,$(FILES)))\n"
        ".DEFAULT:\n\t@cc -O2 -S $(basename $@).c -o /dev/null\n")
    folder = os.getcwd()
    return lambda seconds: ["make", "-j2", "-C", folder, f"ROUNDS={1 if seconds < 2 else 99}"]


def table() -> list[Cause]:
    sleepy = SLEEPERS_PER_CPU * len(CPUS)
    busy = len(CPUS)
    split = str(Path(workload("split")).resolve())
    return [
        Cause("pipeline", "enrich limits the pipeline: it mostly sleeps in geo_lookup",
              planted("held_up", "queues"), 1.2, sleepy),
        Cause("lock_holder", "flusher holds table_lock while it sleeps in flush_table; worker",
              planted("held_up", "mutex"), 1.2, sleepy),
        Cause("hot_row", "wait for one another in ProcSleep", None, 1.2, 1),
        Cause("tiny_writes", "log_byte makes .* one-byte writes a second to tiny.log",
              planted("system_calls", "log_byte"), 1, busy),
        Cause("reopen", "load_config opens settings.conf .* times a second",
              planted("system_calls", "load_config"), 1, busy),
        Cause("spawn_storm", r"processes a second: (?=.*runs of sed)(?=.*runs of basename)",
              lambda seconds: ["bash", "-c", STORM.format(int(seconds**2 * 400))], 0.7, busy),
        Cause("slow_children", "waits for its child `sleep 0.4`",
              lambda seconds: ["sh", "-c", "sleep 0.4; " * round(seconds / 0.4) + ":"], 2, sleepy),
        Cause("leak",
              "memory grows by about (1[5-9]|2[0-3]) MiB a second, .*touched in keep_blocks",
              planted("growing", "leak", 1000), 3, sleepy // 2),
        Cause("rare_stall", r"stalls? of (up to )?(19|20)\d ms in backend_call \(sleep\), at",
              planted("look_alikes", "rare-stall", 1000), 1.5, sleepy),
        Cause("shared_cpu", r"waits for a CPU [456]\d% of the time, while other work",
              lambda _: [split, "0"], 0.7, busy, rival=True),
        Cause("make", "the slowest: `cc1 slow.c`", build(), 1, max(busy // 2, 1)),
    ]


@contextlib.contextmanager
def started(command: list[str], folder: str) -> Iterator[int]:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


class Trial:
    """The runs of one cause. Each returns the last reading that it saw."""

    def __init__(self, settings: Settings, cause: Cause, server: int) -> None:
        self._perftop = str(settings.perftop)
        self._cause = cause
        self._server = server
        self._free_cpus: queue.Queue[int] = queue.Queue()
        self._sessions = itertools.count()
        self.slowest_s = 0.0
        for cpu in CPUS:
            self._free_cpus.put(cpu)

    @contextlib.contextmanager
    def _prepared(self, seconds: float) -> Iterator[tuple[list[str], str]]:
        """Gives the command, which is empty for the server, and a folder to run it in."""
        with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.ExitStack() as stack:
            command = self._cause.command(seconds) if self._cause.command else []
            if self._cause.rival:
                cpu = self._free_cpus.get()
                stack.callback(self._free_cpus.put, cpu)
                command = ["taskset", "-c", str(cpu), *command]
                stack.enter_context(started(command, folder))
            yield command, folder

    def in_summary(self, _: int) -> str:
        seconds = self._cause.seconds
        with self._prepared(seconds) as (command, folder):
            limit = ["--duration", str(seconds)] if self._cause.rival or not command else []
            target = ["--", *command] if command else ["-p", str(self._server)]
            subprocess.run([self._perftop, "--summary", "--format", "json", "-o", "report.json",
                            *limit, *target], cwd=folder, capture_output=True, check=False,
                           start_new_session=True,
                           env={"PATH": os.environ["PATH"], "HOME": folder})
            reading = json.loads(Path(folder, "report.json").read_text())["reading"]
        return str(reading["text"]) if reading else ""

    def on_screen(self, _: int) -> str:
        with (self._prepared(2 * SCREEN_LIMIT_S) as (command, folder),
              started(command, folder) if command else contextlib.nullcontext(self._server) as pid):
            session = f"{self._cause.name}-{next(self._sessions)}"
            tmux("new-session", "-d", "-s", session, "-x", "80", "-y", "24", self._perftop, "-p",
                 str(pid))
            try:
                return self._watch(session)
            finally:
                tmux("kill-session", "-t", f"={session}")

    def _watch(self, session: str) -> str:
        began = time.monotonic()
        reading = ""
        time.sleep(FIRST_SCREEN_S)
        while (seconds := time.monotonic() - began) <= SCREEN_LIMIT_S:
            reading = reading_on(tmux("capture-pane", "-p", "-t", f"={session}:"))
            if re.search(self._cause.right, reading):
                self.slowest_s = max(self.slowest_s, seconds)
                break
            time.sleep(SCREEN_LOOK_S)
        return reading


def tmux(*arguments: str) -> str:
    return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", *arguments],
                          env={"PATH": os.environ["PATH"], "HOME": os.getcwd(), "LANG": "C.UTF-8"},
                          capture_output=True, text=True, check=False).stdout


def reading_on(screen: str) -> str:
    found = re.search(r"^ • (.*(\n  +\S.*)*)", screen, re.MULTILINE)
    return " ".join(found[1].split()) if found else ""


def try_cause(settings: Settings, cause: Cause) -> None:
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        server = 0
        if not cause.command:
            Path("hot_row.sql").write_text(HOT_ROW)
            load = ["-n", "-c", "8", "-f", "hot_row.sql"]
            server = stack.enter_context(servers.postgresql(load)).pid
        trial = Trial(settings, cause, server)
        pool = stack.enter_context(ThreadPoolExecutor(cause.side_by_side))
        ways = [list(pool.map(way, range(settings.runs)))
                for way in (trial.in_summary, trial.on_screen)]
    wrong = [[text for text in readings if not re.search(cause.right, text)] for readings in ways]
    print(LAYOUT.format(cause.name, *(f"{settings.runs - len(each)}/{settings.runs}"
                                      for each in wrong),
                        f"{trial.slowest_s:.1f} s", f"{time.monotonic() - began:.0f} s"))
    for way, texts in zip(("summary", "screen"), wrong, strict=True):
        for text, count in Counter(texts).most_common(3):
            print(f"      {way}, {count} of them: {text or 'no reading'}")
    print(end="", flush=True)


def causes(settings: Settings) -> None:
    """How many runs name each planted cause; CAUSES='leak make' picks some"""
    wanted = os.environ.get("CAUSES", "").split()
    print("\nRuns that lead with the right reading\n"
          + LAYOUT.format("", "summary", "screen", "slowest", "took"))
    # This session keeps the server alive between the others.
    tmux("new-session", "-d", "cat")
    try:
        for cause in table():
            if not wanted or cause.name in wanted:
                try_cause(settings, cause)
    finally:
        tmux("kill-server")
